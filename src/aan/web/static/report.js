// The report: which range or day is shown, and when to read it again.

import { dayCards, overviewCards } from "./cards.js";
import { METRICS, hideTip, tip } from "./charts.js";
import { choose, chosen } from "./choices.js";
import { draw, h } from "./dom.js";
import { iconButton } from "./icons.js";
import { blank, menu } from "./overlays.js";
import { coalesced, get, post } from "./service.js";
import { _, day } from "./words.js";

/** Milliseconds between looks at the agents' histories. A push comes far more often than that. */
const REST = 20_000;

export function report(frame) {
  const [head, cards] = [h("div.day-head"), h("div.cards")];
  const scroller = h("div.scroller", { tabindex: 0, role: "region", "aria-label": _("Report"), onscroll: () => scrolled() }, cards);
  const scope = { include_agents: false, host: "" };
  let [date, data, shown, updatedAt] = ["", null, "", -Infinity];

  const days = () => chosen("days", 7);
  const scrolled = () => scroller.querySelector("[data-key]:focus-visible") || hideTip();

  async function update() {
    let furthest = 0;
    const watch = setInterval(async () => {
      const done = await get("usage-progress").then((share) => share ?? furthest, () => null);
      if (data || done === null) return;
      furthest = done;
      draw(cards, [done], () => blank("chart", _("Reading your agents' history"), h("p", _("Only the first time takes long.")),
        h("progress", { value: done, "aria-label": _("Reading your agents' history") })));
    }, 400);
    try {
      await post("usage-update");
      updatedAt = performance.now();
    } finally {
      clearInterval(watch);
    }
  }

  const asking = () => JSON.stringify([date, days(), scope]);

  const refresh = coalesced(async () => {
    const due = performance.now() - updatedAt > REST && !(document.hidden && data);
    if (due) await update();
    const asked = asking();
    if (!due && asked === shown) return;
    const answer = await (date ? get("day", { ...scope, date }) : get("report", { ...scope, days: days() }));
    if (asked !== asking()) return;
    if (answer.date !== data?.date) scroller.scrollTop = 0;
    [data, shown] = [answer, asked];
    render();
  });

  function segments(label, name, otherwise, options) {
    const pick = (value) => () => (choose(name, value), render(), frame.refresh());
    return h("div.segments", { role: "group", "aria-label": label }, options.map(([value, text]) =>
      h("button", { "aria-pressed": chosen(name, otherwise) === value, "data-key": `${name}-${value}`, onclick: pick(value) }, text)));
  }

  function options({ currentTarget }) {
    const change = (fields) => () => (Object.assign(scope, fields), frame.refresh());
    const save = (format, ending) => async () => {
      const href = URL.createObjectURL(new Blob([await get("export", { ...scope, days: days(), format })]));
      h("a", { href, download: `aan-${data.range.since}-${data.range.until}.${ending}` }).click();
      URL.revokeObjectURL(href);
    };
    const { hosts } = frame.summary;
    menu(currentTarget, _("Report options"), [
      { label: _("Count agent-started sessions"), on: scope.include_agents, run: change({ include_agents: !scope.include_agents }) },
      hosts.length > 1 && [null, ...["", ...hosts].map((host) => ({ label: host || _("All hosts"), checked: scope.host === host, run: change({ host }) }))],
      null,
      { label: _("Save as CSV"), run: save("csv", "csv") },
      { label: _("Save as Markdown"), run: save("markdown", "md") },
    ]);
  }

  const step = (by) => () => date && (location.hash = `report/${new Date(Date.parse(date) + by * 86400_000).toISOString().slice(0, 10)}`);

  function render() {
    const metric = chosen("metric", "tokens");
    head.hidden = !data.date;
    draw(head, [data.date], () => data.date && [
      h("a.button", { href: "#report" }, _("Overview")),
      h("h2", day(data.date, { dateStyle: "full" })),
      iconButton("back", _("The day before"), step(-1)),
      iconButton("next", _("The day after"), step(1)),
    ]);
    draw(cards, [data, metric, days(), scope], () => {
      hideTip();
      if (data.date) return dayCards(data, METRICS[metric]);
      return overviewCards(data, METRICS[metric], h("div.controls",
        segments(_("Range"), "days", 7, [[7, _("7 days")], [30, _("30 days")], [182, _("26 weeks")]]),
        segments(_("Measure"), "metric", "tokens", [["tokens", _("Tokens")], ["cost", _("Cost")]]),
        iconButton("more", _("Report options"), options, { "aria-haspopup": "menu", "data-active": scope.include_agents || Boolean(scope.host) })));
    });
  }

  head.hidden = true;
  return {
    element: h("div.section", head, scroller, tip),
    refresh,
    enter(detail) {
      date = detail ?? "";
      hideTip();
    },
    keys: { Escape: () => (tip.hidden ? date && (location.hash = "report") : hideTip()), "[": step(-1), "]": step(1) },
  };
}

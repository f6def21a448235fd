// How one session looks in the list.

import { draw, h } from "./dom.js";
import { avatar, icon, iconButton } from "./icons.js";
import { copyable, prose } from "./overlays.js";
import { _, agentName, brief, folderName, moment, ngettext, now, words } from "./words.js";

const LOOKS = {
  waiting: ["amber", "question"],
  blocked: ["amber", "stopped"],
  failed: ["red", "warning"],
  finished: ["green", "done"],
  completed: ["green", "done"],
  running: ["blue", "running"],
  interrupted: ["grey", "stopped"],
  cancelled: ["grey", "stopped"],
  exited: ["grey", "stopped"],
};

export const titleOf = (row) => row.title || folderName(row.project) || row.session_id;

export function status(row) {
  const [tone, mark] = LOOKS[row.state] ?? ["grey", "ring"];
  const asked = tone === "amber" && words.needs[row.need];
  const locked = asked && ["permission", "login"].includes(row.need);
  return h("span.status", { "data-tone": tone }, icon(locked ? "lock" : mark), asked || words.states[row.state]);
}

/** Keeps the ages on screen true. */
export function tick(root) {
  for (const element of root.querySelectorAll("[data-since]")) {
    const text = brief(now() - element.dataset.since);
    if (element.textContent !== text) element.textContent = text;
  }
}

function body(row, here, act) {
  const since = ((row.unread || row.open_requests) && row.attention_at) || row.activity_at;
  const tags = [
    row.open_requests > 1 && h("span.tag", ngettext("{n} request", "{n} requests", row.open_requests)),
    row.snoozed_until && h("span.tag", { title: _("Snoozed until {time}", { time: moment(row.snoozed_until) }) }, _("Snoozed")),
    row.stale && h("span.tag", { title: _("Its source has stopped reporting, so this may be out of date.") }, _("Stale")),
    row.origin === "agent" && h("span.tag", _("By an agent")),
  ];
  const place = [folderName(row.project), row.host !== here && `@${row.host}`].filter(Boolean).join(" ");
  return h(
    "button.go",
    { "data-key": "go", onclick: (event) => act.click(row, event) },
    row.unread && h("span.unseen", _("Unread")),
    h("span.headline", h("span.title", { title: row.title, dir: "auto" }, titleOf(row)), tags),
    h(
      "span.facts",
      h("span.state", { title: row.detail }, status(row), row.detail && h("span.detail", row.detail)),
      h("span.where", { title: row.project }, agentName(row.source), place && [" · ", h("span.project", place)]),
    ),
    h("time.age", { "data-since": since, datetime: new Date(since * 1000).toISOString() }, brief(now() - since)),
  );
}

function note(row, refusal, act) {
  return h(
    "div.refusal",
    { role: "alert" },
    h("p", h("strong", _("Could not go there.")), " ", prose(refusal.message)),
    iconButton("close", _("Dismiss"), () => act.dismiss(row)),
    refusal.command && copyable(refusal.command),
  );
}

export function paint(element, row, { here, current, tabbable, selected, busy, refusal }, act) {
  draw(element, [row, here, refusal], () => [
    h(
      "div.line",
      { oncontextmenu: (event) => (event.preventDefault(), act.menu(row)) },
      h(
        "label.pick",
        avatar(row.source),
        h("input", {
          type: "checkbox",
          "data-key": "pick",
          "aria-label": _("Select {title}", { title: titleOf(row) }),
          onclick: (event) => act.select(row, event.shiftKey),
        }),
      ),
      body(row, here, act),
      h(
        "div.tools",
        row.unread && iconButton("check", _("Mark as read"), () => act.read([row])),
        iconButton("clock", _("Snooze"), () => act.snooze(row), { "aria-haspopup": "menu" }),
        iconButton("more", _("More actions"), () => act.menu(row), { "aria-haspopup": "menu" }),
      ),
    ),
    refusal && note(row, refusal, act),
  ]);
  for (const [name, on] of Object.entries({ unread: row.unread, current, selected, busy })) element.classList.toggle(name, on);
  element.querySelector("input").checked = selected;
  for (const control of element.querySelectorAll(".line :is(button, input)")) control.tabIndex = tabbable ? 0 : -1;
}

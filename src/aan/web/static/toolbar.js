// Above the list: the views, the search and the filters.

import { choose } from "./choices.js";
import { draw, h } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { menu } from "./overlays.js";
import { _, agentName, number, words } from "./words.js";

/** `change(fields)` changes the query. `leave()` moves from the search field to the first row. */
export function toolbar(query, frame, change, leave) {
  const views = h("div.segments", { role: "group", "aria-label": _("View") });
  const chips = h("div.chips");
  const field = h("input", {
    type: "search",
    placeholder: _("Search"),
    "aria-label": _("Search"),
    spellcheck: "false",
    maxlength: 200,
    // While an input method is composing, the field holds pinyin, and Enter and Esc are the method's own.
    oninput: (event) => event.isComposing || change({ search: field.value }),
    oncompositionend: () => change({ search: field.value }),
    onkeydown(event) {
      if (event.isComposing || !["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
      event.preventDefault();
      field.blur();
      if (event.key === "Escape") change({ search: "" });
      else leave();
    },
  });
  const button = iconButton("filter", _("Filter"), filter, { "aria-haspopup": "menu" });

  function showAgents(on) {
    choose("agents", on);
    change({ include_agents: on });
  }

  function filter() {
    const options = (name, every, values, label) =>
      ["", ...values].map((value) => ({
        label: value ? label(value) : every,
        checked: query[name] === value,
        run: () => change({ [name]: value }),
      }));
    const { sources, hosts } = frame.summary;
    menu(button, _("Filter"), [
      options("source", _("All agents"), sources, agentName),
      hosts.length > 1 && [null, ...options("host", _("All hosts"), hosts, String)],
      null,
      { label: _("Show agent-started sessions"), on: query.include_agents, run: () => showAgents(!query.include_agents) },
    ]);
  }

  function render() {
    if (document.activeElement !== field) field.value = query.search;
    const counts = query.include_agents ? frame.summary.with_agents : frame.summary;
    draw(views, [query.view, counts.pending, counts.running], () =>
      Object.entries(words.views).map(([view, label]) =>
        h("button", { "aria-pressed": view === query.view, "data-key": view, onclick: () => change({ view }) },
          label, counts[view] > 0 && h("span.count", number(counts[view]))),
      ),
    );
    const chip = (label, onclick) => h("button.chip", { onclick, "aria-label": _("Remove the filter: {name}", { name: label }) }, label, icon("close"));
    draw(chips, [query.source, query.host, query.include_agents], () => [
      query.source && chip(agentName(query.source), () => change({ source: "" })),
      query.host && chip(`@${query.host}`, () => change({ host: "" })),
      query.include_agents && chip(_("With agent-started sessions"), () => showAgents(false)),
    ]);
  }

  // In a narrow window the field folds away. Were that on blur, the rows would move in the middle of a click.
  const box = h("label.search", icon("search"), field);
  const fold = () => box.classList.toggle("open", document.activeElement === field || field.value !== "");
  field.addEventListener("focus", fold);
  for (const name of ["click", "keyup"]) addEventListener(name, fold);

  const element = h("div.toolbar", views, box, button, chips);
  return { element, render, filter, focus: () => (field.focus(), field.select()) };
}

// The inbox: which sessions are listed, which one is current, and which are selected.

import { openMenu, openSnooze } from "./actions.js";
import { chosen } from "./choices.js";
import { draw, h } from "./dom.js";
import { launcher } from "./launcher.js";
import { attempt, blank, prose, toast } from "./overlays.js";
import { paint, tick } from "./row.js";
import { coalesced, get, post } from "./service.js";
import { toolbar } from "./toolbar.js";
import { openWhy } from "./why.js";
import { windowed } from "./windowed.js";
import { _, ngettext } from "./words.js";

const PAGE = 100;

/** `frame.summary` is the latest summary, and `frame.refresh()` asks for everything on screen again. */
export function inbox(frame) {
  const query = { view: "pending", search: "", source: "", host: "", include_agents: chosen("agents", false) };
  /** The revision that each selected row had on screen when it was selected. Later news is not read. */
  const selected = new Map();
  const refusals = new Map();
  const busy = new Set();
  let [rows, next, total, listed, current, lastPicked] = [[], null, 0, "", null, null];
  let wanted = { fresh: true, rows: 0 };
  /** A push reloads the rows only a page past the viewport, unless this many are needed. */
  let held = 0;
  /** The row that the pointer is down on. A browser drops the click if what was pressed is replaced. */
  let pressed = null;

  const scroller = h("div.scroller");
  const [head, empty] = [h("div.list-head"), h("div")];
  const bar = toolbar(query, frame, search, () => attempt(load).then(() => move(0)));
  const starter = launcher();
  const view = windowed(scroller, _("Sessions"), paintRow, () => next && more(rows.length + 2 * PAGE));
  scroller.append(view.list, empty);

  const load = coalesced(async () => {
    const [asked, want] = [JSON.stringify(query), wanted];
    const same = asked === listed;
    wanted = { fresh: false, rows: 0 };
    const append = same && !want.fresh;
    if (append && !(next && want.rows > rows.length)) return;
    const reach = same ? Math.max(want.rows, held, view.lastVisible() + PAGE, (view.index(current) ?? 0) + 1) : PAGE;
    const page = await get("sessions", { ...query, ...(append ? { after: next, limit: want.rows - rows.length } : { limit: reach }) });
    if (asked !== JSON.stringify(query)) return;
    const place = view.index(current);
    const moved = new Set(page.sessions.map((row) => row.id));
    rows = append ? [...rows.filter((row) => !moved.has(row.id)), ...page.sessions] : page.sessions;
    [next, total, listed] = [page.next, page.total, asked];
    if (!same) {
      [scroller.scrollTop, current] = [0, null];
      view.show([]);
    }
    const hadFocus = view.list.contains(document.activeElement);
    view.show(rows);
    if (!next) for (const id of selected.keys()) if (view.index(id) === undefined) selected.delete(id);
    if (current && view.index(current) === undefined) current = rows[Math.min(place, rows.length - 1)]?.id;
    render();
    if (hadFocus && !view.list.contains(document.activeElement)) focusCurrent();
  });

  function refresh() {
    wanted.fresh = true;
    return load();
  }

  function more(count) {
    wanted.rows = Math.max(wanted.rows, count);
    return attempt(load);
  }

  async function withEveryRow(action) {
    const asked = JSON.stringify(query);
    if (next) await more((held = total));
    held = 0;
    if (asked === JSON.stringify(query) && asked === listed) action();
  }

  function search(changes) {
    Object.assign(query, changes);
    selected.clear();
    refusals.clear();
    bar.render();
    frame.refresh();
  }

  function paintRow(element, row, index) {
    const tabbable = view.element(current) ? row.id === current : element === view.list.firstChild;
    const marks = { current: row.id === current, selected: selected.has(row.id), busy: busy.has(row.id) };
    if (element !== pressed) paint(element, row, { here: frame.summary.host, tabbable, refusal: refusals.get(row.id), ...marks }, act);
    element.ariaPosInSet = index + 1;
    element.ariaSetSize = total;
  }

  function render() {
    view.render();
    view.list.hidden = head.hidden = !rows.length;
    view.list.classList.toggle("selecting", selected.size > 0);
    draw(head, [selected.size, total], heading);
    draw(empty, [rows.length > 0, listed, frame.summary.running, frame.summary.sources], () => listed && !rows.length && nothing());
  }

  function heading() {
    const box = h("input", { type: "checkbox", "data-key": "all", "aria-label": _("Select all"), onclick: selectAll });
    box.checked = selected.size >= total;
    box.indeterminate = selected.size > 0 && !box.checked;
    const count = selected.size ? _("{n} selected", { n: selected.size }) : ngettext("{n} session", "{n} sessions", total);
    return [
      h("label", box, h("span", count)),
      selected.size > 0 && h("button.button.primary", { "data-key": "read", onclick: readSelected }, _("Mark as read")),
    ];
  }

  function nothing() {
    const { running, sources } = frame.summary;
    const link = (label, onclick) => h("button.button", { onclick }, label);
    if (query.search || query.source || query.host) {
      return blank("search", _("Nothing matches"), h("p", _("Search looks at the title, project, agent, host and id.")),
        query.view !== "all" && link(_("Search all sessions"), () => search({ view: "all" })),
        link(_("Clear search and filters"), () => search({ search: "", source: "", host: "" })));
    }
    if (!sources.length) {
      return blank("codex", _("No sessions yet"),
        h("p", prose(_("Start an agent in any terminal, and it appears here. If it does not, run `aan doctor`."))));
    }
    if (query.view === "running") return blank("ring", _("Nothing is running"), h("p", _("A session is listed here while its turn is under way.")));
    if (query.view === "all") return blank("codex", _("No sessions of your own"), h("p", _("Those that agents started are hidden. The filter menu shows them.")));
    return blank("check", _("Nothing needs you"), h("p", _("A session appears here when it asks for something, finishes or fails.")),
      running > 0 && link(ngettext("{n} session is in progress", "{n} sessions are in progress", running), () => search({ view: "running" })));
  }

  const focusCurrent = () => view.element(current)?.querySelector(".go").focus({ preventScroll: true });

  function move(index) {
    if (!rows.length) return;
    current = rows[Math.max(0, Math.min(index, rows.length - 1))].id;
    view.reveal(current);
    focusCurrent();
  }

  function selectAll() {
    const add = () => {
      for (const row of rows) if (!selected.has(row.id)) selected.set(row.id, row.revision);
      render();
    };
    if (selected.size) {
      selected.clear();
      render();
    } else {
      add();
      if (next) withEveryRow(() => selected.size && add());
    }
  }

  function read(seen) {
    return attempt(async () => {
      const { unread } = await post("read", { seen });
      for (const [id] of seen) [selected, refusals].forEach((marks) => marks.delete(id));
      if (unread) toast(ngettext("{n} session has news since you looked, and stays unread.", "{n} sessions have news since you looked, and stay unread.", unread));
      else if (seen.length > 1) toast(_("Marked {n} as read", { n: seen.length }));
      await frame.refresh();
    });
  }

  const readSelected = () => read([...selected]);

  /** A place, not an element: news may replace the row's buttons before one menu leads to another. */
  function anchor(row) {
    if (!view.inSight(row.id)) view.reveal(row.id);
    current = row.id;
    render();
    return view.element(row.id).querySelector(".tools").getBoundingClientRect();
  }

  const act = {
    click: (row, event) => (event.shiftKey || event.ctrlKey || event.metaKey ? act.select(row, event.shiftKey) : act.go(row)),
    async go(row) {
      if (busy.has(row.id)) return;
      busy.add(row.id);
      refusals.delete(row.id);
      render();
      const jump = await attempt(() => post("open", { id: row.id, revision: row.revision }));
      busy.delete(row.id);
      if (jump?.outcome === "refused") refusals.set(row.id, jump);
      else if (jump) toast(jump.message);
      render();
      if (refusals.has(row.id) && view.element(row.id)) view.reveal(row.id);
    },
    select(row, range = false) {
      const ends = [view.index(row.id), view.index(range && lastPicked) ?? view.index(row.id)];
      const on = !selected.has(row.id);
      for (const each of rows.slice(Math.min(...ends), Math.max(...ends) + 1)) {
        if (!on) selected.delete(each.id);
        else if (!selected.has(each.id)) selected.set(each.id, each.revision);
      }
      current = lastPicked = row.id;
      render();
    },
    read: (some) => read(some.map((row) => [row.id, row.revision])),
    snooze: (row) => openSnooze(anchor(row), row),
    menu: (row) => openMenu(anchor(row), row, frame.summary, act),
    why: openWhy,
    dismiss(row) {
      refusals.delete(row.id);
      render();
      focusCurrent();
    },
  };

  const onCurrent = (action) => () => current && action(rows[view.index(current)]);
  /** News can move the current row out of sight. It is then shown first, as nobody has seen that news. */
  const onSeen = (action) => onCurrent((row) => (view.inSight(row.id) ? action(row) : move(view.index(row.id))));
  const step = (by) => () => move(current ? view.index(current) + by : 0);
  const keys = {
    j: step(1),
    ArrowDown: step(1),
    k: step(-1),
    ArrowUp: step(-1),
    Home: () => move(0),
    End: () => withEveryRow(() => move(rows.length)),
    Enter: onCurrent(act.go),
    x: onSeen(act.select),
    a: selectAll,
    e: () => (selected.size ? readSelected() : onSeen((row) => act.read([row]))()),
    s: onCurrent(act.snooze),
    w: onCurrent(act.why),
    ".": onCurrent(act.menu),
    "/": bar.focus,
    f: bar.filter,
    n: starter.open,
    Escape() {
      if (!selected.size && !refusals.size && query.search) search({ search: "" });
      selected.clear();
      refusals.clear();
      render();
    },
  };

  // Enter on a focused row is the button's own click, so the keys must mean that same row.
  view.list.addEventListener("focusin", (event) => {
    const { id } = event.target.closest(".row").dataset;
    if (id === current) return;
    current = id;
    render();
  });
  view.list.addEventListener("pointerdown", (event) => (pressed = event.button ? null : event.target.closest(".row")));
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => pressed && ((pressed = null), setTimeout(render)));
  // A dialog cannot give the focus back to a button that news has replaced.
  addEventListener("close", () => document.activeElement.matches("body, dialog:not([open]) *") && focusCurrent(), true);
  setInterval(() => document.hidden || tick(view.list), 1000);

  return {
    element: h("div.section", bar.element, head, scroller, starter.element),
    keys,
    search,
    refresh,
    summarise() {
      bar.render();
      render();
    },
    enter: starter.refresh,
  };
}

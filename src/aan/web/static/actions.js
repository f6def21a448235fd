// The menus of a row.

import { menu, toast } from "./overlays.js";
import { post } from "./service.js";
import { _, folderName, moment } from "./words.js";

/** Menu items for how long to snooze or pause. */
export const lengths = (run) =>
  [[_("For 15 minutes"), 900], [_("For 1 hour"), 3600], [_("For 4 hours"), 14400], [_("For 1 day"), 86400]]
    .map(([label, seconds]) => ({ label, run: () => run(seconds) }));

export function openSnooze(anchor, row) {
  const snooze = async (seconds) => {
    const { until } = await post("snooze", { id: row.id, seconds });
    toast(until ? _("Snoozed until {time}", { time: moment(until) }) : _("The snooze has ended"));
  };
  menu(anchor, _("Snooze"), [
    _("Hold its alerts"),
    lengths(snooze),
    row.snoozed_until && [null, { label: _("End the snooze"), run: () => snooze(0) }],
  ]);
}

export function openMenu(anchor, row, summary, act) {
  const origins = (folder) => () => {
    const item = (label, origin) => ({
      label,
      async run() {
        await post("origin", { id: row.id, origin, folder });
        toast(origin === "agent" ? _("Saved. Agent-started sessions do not alert; the filter menu shows them.") : _("Saved"));
      },
    });
    const heading = folder ? _("Sessions in {folder} are started by", { folder: folderName(row.project) }) : _("This session was started by");
    menu(anchor, heading, [heading, item(_("Me"), "user"), item(_("An agent"), "agent"), null, item(_("Decide from the evidence"), null)]);
  };
  const copy = async () => {
    await navigator.clipboard.writeText(row.id);
    toast(_("Copied"));
  };
  menu(anchor, _("More actions"), [
    { label: _("Go to session"), hint: "↵", run: () => act.go(row) },
    row.unread && { label: _("Mark as read"), hint: "e", run: () => act.read([row]) },
    { label: _("Snooze…"), hint: "s", run: () => openSnooze(anchor, row) },
    { label: _("Why this state?"), hint: "w", run: () => act.why(row) },
    null,
    { label: _("Origin of this session…"), run: origins(false) },
    row.project && row.host === summary.host && { label: _("Origin for its folder…"), run: origins(true) },
    null,
    { label: _("Copy its id"), run: copy },
  ]);
}

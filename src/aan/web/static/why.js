// The sheet that explains a session's state and its alerts.

import { h } from "./dom.js";
import { attempt, prose, sheet } from "./overlays.js";
import { status, titleOf } from "./row.js";
import { get } from "./service.js";
import { _, agentName, moment } from "./words.js";

function log(title, entries) {
  const line = ({ at, text, via }) => h("li", h("time", moment(at, { second: "2-digit" })), h("p", prose(text), " ", via && h("span.tag", via)));
  return entries.length > 0 && [h("h3", title), h("ol.log", entries.map(line))];
}

export const openWhy = (row) =>
  attempt(async () => {
    const why = await get("why", { id: row.id });
    const origin = why.origin === "agent" ? _("Started by an agent: {reason}.", { reason: why.origin_reason }) : _("Started by you: {reason}.", { reason: why.origin_reason });
    sheet(titleOf(row),
      h("p", status({ ...row, state: why.state })),
      h("p.quiet", [agentName(row.source), row.project, row.id].filter(Boolean).join(" · ")),
      log(_("Evidence"), why.evidence),
      log(_("Alerts"), why.decisions),
      log(_("Deliveries"), why.deliveries),
      why.notes.map((note) => h("p", prose(note))),
      why.next_look_at && h("p", _("Its alerts are looked at again at {time}.", { time: moment(why.next_look_at) })),
      h("h3", _("Origin")),
      h("p", prose(origin)));
  });

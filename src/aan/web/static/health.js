// Health: sources, channels, dead deliveries, other machines, workflow requests and replies.

import { card } from "./cards.js";
import { draw, h } from "./dom.js";
import { avatar, icon } from "./icons.js";
import { attempt, prose, toast } from "./overlays.js";
import { coalesced, get, post } from "./service.js";
import { _, agentName, ago, moment, ngettext, words } from "./words.js";

const MARKS = { green: "done", amber: "warning", red: "warning", grey: "ring" };
const state = (tone, text) => h("span.status", { "data-tone": tone }, icon(MARKS[tone]), text);
const detail = (text) => text && h("p.quiet", prose(text));
const entry = (lead, lines, ...ends) => h("li.entry", lead, h("div", lines), ends);
const listing = (title, aside, items, none) =>
  (items.length || none) && card("", title, items.length > 0 && aside, items.length ? h("ul.entries", items) : h("p.quiet", prose(none)));

const channelName = (name) =>
  ({ desktop: _("Desktop"), email: _("Email"), push: _("Phone and chat"), stdout: _("The service's output") })[name] ?? name;

function button(label, key, action) {
  async function onclick({ currentTarget }) {
    if (currentTarget.ariaDisabled) return;
    currentTarget.ariaDisabled = true;
    await attempt(action);
    currentTarget.ariaDisabled = null;
  }
  return h("button.button", { "data-key": key, onclick }, label);
}

function source([name, how]) {
  const [tone, text] = {
    observer: ["green", _("Observer installed")],
    files: ["green", _("Read from its files")],
    ignored: ["grey", _("Ignored")],
    missing: ["amber", _("No observer")],
  }[how];
  const fix = how === "missing" && _("Requests can be missed or late. Run `aan setup {agent}`.", { agent: name });
  return entry(avatar(name), [h("p.name", agentName(name)), h("p", state(tone, text)), detail(fix)]);
}

function channel({ name, waiting, latest }) {
  const last = !latest ? state("grey", _("Nothing sent lately"))
    : latest.last_error ? state(latest.state === "dead" ? "red" : "amber", latest.last_error)
    : latest.state === "accepted" ? state("green", _("Accepted {when}", { when: moment(latest.created_at) }))
    : state("grey", _("Sending"));
  const test = () => post("test-channel", { channel: name }).then(() => toast(_("The channel accepted a test notice")));
  return entry(null, [h("p.name", channelName(name)), h("p", last), detail(waiting && ngettext("{n} notice is waiting", "{n} notices are waiting", waiting))],
    button(_("Send a test"), `test-${name}`, test));
}

async function retry(ids) {
  const { retried } = await post("retry", { ids });
  toast(ngettext("{n} delivery is queued again", "{n} deliveries are queued again", retried));
}

const dead = (row) =>
  entry(null, [
    h("p.name", [channelName(row.channel), row.title].filter(Boolean).join(" · ")),
    h("p", state("red", row.last_error)),
    detail(`${moment(row.created_at)} · ${ngettext("{n} attempt", "{n} attempts", row.attempts)}`),
  ], button(_("Retry"), `retry-${row.id}`, () => retry([row.id])));

function remote({ name, kind, hosts, problem, state: is }) {
  const [tone, text] = { connected: ["green", _("Connected")], unreachable: ["red", _("Unreachable")] }[is] ?? ["grey", _("Connecting")];
  const reach = hosts.length > 1 && _("{reachable} of {n} hosts reachable", { reachable: hosts.filter((host) => host.reachable).length, n: hosts.length });
  return entry(null, [h("p.name", name), detail([kind.toUpperCase(), reach].filter(Boolean).join(" · ")), detail(problem)], state(tone, text));
}

const request = (task) => ({ request_id, summary, action, action_url, opened_at }) =>
  entry(null, [
    h("p", summary || request_id),
    h("p.quiet", `${task.task_id} · ${ago(opened_at)}`),
    action && h("ol.steps", action.steps.map((step) => h("li", step))),
    /^https?:\/\//.test(action_url) && h("p", h("a.link", { href: action_url, target: "_blank", rel: "noopener noreferrer" }, action_url)),
  ], h("span.tag", { "data-tone": "amber" }, words.needs[action?.kind] ?? words.states[task.status]), task.stale && h("span.tag", _("Stale")));

const reply = ({ task_id, request_id, body, received_at }) =>
  h("li",
    h("div.entry", h("div", h("p.quiet", `${task_id} · ${request_id} · ${moment(received_at)}`)), h("span.tag", { "data-tone": "amber" }, _("Unverified"))),
    h("blockquote.quote", { dir: "auto" }, body));

function cards(report, sources) {
  const amiss = report.troubles + Object.values(sources).filter((how) => how === "missing").length;
  const requests = report.tasks.flatMap((task) => task.pending_requests.map(request(task)));
  return [
    h("p.verdict", { "data-tone": amiss ? "amber" : "green" }, icon(amiss ? "warning" : "done"),
      amiss ? ngettext("{n} thing needs a look", "{n} things need a look", amiss) : _("No problem has been reported")),
    listing(_("Problems"), null, report.problems.map(({ part, since, problem }) =>
      entry(null, [h("p", state("red", part)), h("p", prose(problem)), detail(_("Since {time}", { time: moment(since) }))]))),
    listing(_("Dead deliveries"), report.dead.length > 1 && button(_("Retry all"), "retry", () => retry(null)), report.dead.map(dead)),
    h("div.sources",
      listing(_("Sources"), null, Object.entries(sources).map(source), _("No agent was found on this machine. Install one, then run `aan setup`."))),
    listing(_("Channels"), null, report.channels.map(channel)),
    listing(_("Other machines"), null, report.remotes.map(remote)),
    listing(_("Workflow requests"), null, requests, _("None is open. Any script can ask for you with `aan emit`.")),
    listing(_("Replies"), h("span.quiet", _("A reply approves nothing")), report.replies.map(reply), _("No reply has come by email.")),
    h("p.footnote", prose(_("`aan doctor` checks more, and names each fix."))),
  ];
}

export function health() {
  const holder = h("div.cards");
  let sources = null;
  const refresh = coalesced(async () => {
    const [report, found] = await Promise.all([get("health"), sources ?? get("sources")]);
    sources = found;
    draw(holder, [report, found, report.tasks.length && Math.floor(Date.now() / 30_000)], () => cards(report, found));
  });
  const enter = () => (sources = null);
  addEventListener("focus", enter); // the person may have run `aan setup` meanwhile
  return { element: h("div.scroller", { tabindex: 0, role: "region", "aria-label": _("Health") }, holder), refresh, enter };
}

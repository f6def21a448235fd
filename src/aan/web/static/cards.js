// The cards of the report and of a day.

import { bars, composition, cost, heatMap, reportTime, timeline, tokens, totals, trend, waits } from "./charts.js";
import { h } from "./dom.js";
import { avatar, icon } from "./icons.js";
import { titleOf } from "./row.js";
import { _, agentName, compact, day, folderName, ngettext, span, words } from "./words.js";

const SHOWN = 6;

export const card = (kind, title, aside, ...content) =>
  h(`section.card${kind}`, h("div.card-head", h("h2", title), aside), content);

const aside = (text) => h("span.quiet", text);

function figures({ totals, waiting }) {
  const figure = (label, value) => h("div", h("dt", label), h("dd", value));
  return [
    h("dl.figures", figure(_("Cost"), cost(totals)), figure(_("Tokens"), compact(tokens(totals))), figure(_("Waited for you"), span(waiting.seconds))),
    composition(totals),
  ];
}

/** The lists that were asked for in full. New usage draws every card again. */
const unfolded = new Set();

/** The largest few, and a button for the rest. */
function limited(name, items, build) {
  if (items.length <= SHOWN + 1 || unfolded.has(name)) return build(items);
  const onclick = () => {
    unfolded.add(name);
    const all = build(items);
    holder.replaceWith(all);
    all.querySelectorAll("[data-key]")[SHOWN]?.focus();
  };
  const holder = h("div", build(items.slice(0, SHOWN)), h("button.link", { onclick }, _("Show {n} more", { n: items.length - SHOWN })));
  return holder;
}

const projectName = (path) => folderName(path) || _("No project");

function shares(report, metric) {
  const group = (title, list, label, coloured) => {
    const items = list
      .map((each) => ({
        label: label(each.name),
        title: (list === report.projects && each.name) || label(each.name),
        value: metric.of(each),
        text: metric.text(each),
        lines: [[_("Input"), compact(each.input)], [_("Cache"), compact(each.cache)], [_("Output"), compact(each.output)], [_("Cost"), cost(each)]],
        look: coloured ? { "data-agent": each.name } : {},
      }))
      .sort((one, other) => other.value - one.value);
    return list.length > 0 && card("", title, null, limited(title, items, (some) => bars(some, metric.of(report.totals))));
  };
  return h("div.abreast",
    group(_("Agents"), report.agents, agentName, true),
    group(_("Models"), report.models, (name) => name || _("Unknown")),
    group(_("Projects"), report.projects, projectName),
    report.hosts.length > 1 && group(_("Hosts"), report.hosts, String));
}

function waiting(report, charted) {
  const { seconds, count, projects, longest } = report.waiting;
  if (!count) return card("", _("Time spent waiting"), null, h("p.quiet", _("No agent had to wait for you.")));
  const byProject = projects.map((each) => ({
    label: projectName(each.name),
    title: each.name || projectName(""),
    value: each.seconds,
    text: span(each.seconds),
    lines: [[_("Waited"), span(each.seconds)], [_("Requests"), String(each.count)]],
    look: { class: "waited" },
  }));
  const wait = (each) =>
    h("li.entry",
      h("div", h("p.name", titleOf(each) || _("A removed session")), h("p.quiet", [words.needs[each.need], reportTime(report, each.started_at, report.date ? {} : { month: "short", day: "numeric" })].filter(Boolean).join(" · "))),
      h("b", span(each.seconds)));
  return card("", _("Time spent waiting"), aside(`${span(seconds)} · ${ngettext("{n} request", "{n} requests", count)}`),
    charted && waits(report),
    h("div.halves",
      h("div", h("h3", _("By project")), limited("waiting", byProject, (some) => bars(some, seconds))),
      h("div", h("h3", _("Longest waits")), h("ul", longest.slice(0, 4).map(wait)))));
}

function footnotes({ totals, agent_excluded: excluded }) {
  return h("p.footnote", [
    _("Cost is an estimate at list prices."),
    totals.unpriced_tokens > 0 && _("{tokens} tokens are of models with no known price, and are not in it.", { tokens: compact(totals.unpriced_tokens) }),
    tokens(excluded) > 0 && _("Agent-started sessions used {tokens} more tokens ({cost}).", { tokens: compact(tokens(excluded)), cost: cost(excluded) }),
  ].filter(Boolean).join(" "));
}

export function overviewCards({ today, weeks, range }, metric, controls) {
  const active = weeks.flat().filter((cell) => cell?.level).length;
  return [
    h("div.abreast.pair",
      card(".today", _("Today"), h("a.link", { href: `#report/${today.until}` }, day(today.until), icon("next")), figures(today)),
      card("", _("Last 26 weeks"), aside(ngettext("{n} active day", "{n} active days", active)), heatMap(weeks))),
    controls,
    card("", _("Usage"), aside(`${cost(range.totals)} · ${_("{tokens} tokens", { tokens: compact(tokens(range.totals)) })}`),
      range.periods.length ? trend(range, metric) : h("p.quiet", _("Nothing was used in this time."))),
    shares(range, metric),
    waiting(range, true),
    footnotes(range),
  ];
}

export function dayCards(report, metric) {
  const { axis, lane } = timeline(report);
  const session = (each) =>
    h("li.spell",
      h("div.entry", avatar(each.source),
        h("div",
          h("p.name", { title: each.title }, titleOf(each)),
          h("p.quiet", { title: each.models.join(", ") }, [folderName(each.project), ngettext("{n} turn", "{n} turns", each.turns), span(each.active_seconds)].filter(Boolean).join(" · "))),
        h("div.amount", totals(each).map(([, value], index) => h(index ? "p.quiet" : "b", value)))),
      lane(each));
  return [
    card(".today", _("Totals"), aside(ngettext("{n} session", "{n} sessions", report.sessions.length)), figures(report)),
    card("", _("Timeline"), report.waiting.count > 0 && h("ul.legend", h("li", h("span.swatch.waited"), _("Waited for you"))),
      report.sessions.length ? h("div.timeline", axis, h("ul", report.sessions.map(session))) : h("p.quiet", _("No session was at work on this machine that day."))),
    shares(report, metric),
    report.waiting.count > 0 && waiting(report, false),
    footnotes(report),
  ];
}

// The report's drawings. Every mark gives its values on hover and on focus.

import { h, put } from "./dom.js";
import { _, agentName, clock, compact, day, dollars, percent, span } from "./words.js";

export const tokens = (usage) => usage.input + usage.cache + usage.output;

/** Tokens with no price are never shown as free. */
export const cost = (usage) => (usage.cost_usd === null ? _("unpriced") : dollars(usage.cost_usd) + (usage.unpriced_tokens ? "+" : ""));

export const METRICS = {
  tokens: { of: tokens, text: (usage) => compact(tokens(usage)), scale: compact },
  cost: { of: (usage) => usage.cost_usd ?? 0, text: cost, scale: (n) => dollars(n).replace(/\.00$/, "") },
};

export const totals = (usage) => [[_("Tokens"), compact(tokens(usage))], [_("Cost"), cost(usage)]];

export const tip = h("div.tip", { hidden: true, "aria-hidden": true });
let described;
export const hideTip = () => (tip.hidden = true);

/** The attributes that give a mark its tip and its name. A line is `[label, value, agent?]`. */
function valued(title, lines) {
  function show({ currentTarget }) {
    const line = ([label, value, agent]) => h("div", agent && h("span.swatch", { "data-agent": agent }), h("span", label), h("b", value));
    put(tip, h("strong", title), lines.map(line));
    tip.hidden = false;
    described = currentTarget;
    const mark = currentTarget.getBoundingClientRect();
    const left = mark.left + mark.width / 2 - tip.offsetWidth / 2;
    tip.style.left = `${Math.max(6, Math.min(left, innerWidth - tip.offsetWidth - 6))}px`;
    tip.style.top = `${mark.top > tip.offsetHeight + 12 ? mark.top - tip.offsetHeight - 6 : mark.bottom + 6}px`;
  }
  const name = [title, ...lines.map(([label, value]) => `${label} ${value}`)].join(", ");
  const hide = ({ currentTarget }) => described === currentTarget && hideTip();
  // A scroll makes a resting pointer enter and leave marks, which must not take the tip from the keyboard.
  return { "aria-label": name, "data-key": title, onpointermove: show, onfocus: show, onpointerleave: hide, onblur: hide };
}

/** One tab stop for a whole chart. The arrows move within it: `across` marks for left and right. */
function roving(group, across = 1, first = -1) {
  const marks = [...group.querySelectorAll("[data-key]")];
  const rest = (on) => marks.forEach((mark) => (mark.tabIndex = mark === on ? 0 : -1));
  rest(marks.at(first));
  group.addEventListener("focusin", (event) => rest(event.target));
  group.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -across, ArrowRight: across, ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    marks[marks.indexOf(event.target) + step]?.focus();
  });
  return group;
}

const share = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;

export function heatMap(weeks) {
  const cell = (cell) =>
    cell ? h("a.cell", { href: `#report/${cell.day.date}`, "data-level": cell.level, ...valued(day(cell.day.date), totals(cell.day)) }) : h("span");
  const month = (week, index) => {
    const date = week.find(Boolean).day.date;
    const starts = week[0] && Number(date.slice(8)) <= 7 && index < weeks.length - 1;
    return h("span", starts && day(date, { month: "short" }));
  };
  const style = { "--weeks": weeks.length };
  return [
    roving(h("div.heat", { role: "group", "aria-label": _("Tokens by day"), style }, weeks.flat().map(cell)), 7),
    h("div.months", { style, "aria-hidden": true }, weeks.map(month)),
  ];
}

/** Every period of a report, also those in which nothing was used. */
function slots(report) {
  const [DAY, size] = [86400_000, report.by === "week" ? 7 : 1];
  const since = new Date(report.since);
  const dates = [];
  for (let at = since - (size > 1 ? ((since.getUTCDay() + 6) % 7) * DAY : 0); at <= Date.parse(report.until); at += size * DAY) {
    dates.push(new Date(at).toISOString().slice(0, 10));
  }
  return dates;
}

/** `column(date)` gives `{parts: [[value, attributes]], lines}`. `top(highest)` is the end of the scale. */
function columns(report, label, column, top, scale) {
  const dates = slots(report);
  const drawn = dates.map(column);
  const most = top(Math.max(...drawn.map(({ parts }) => parts.reduce((sum, [value]) => sum + value, 0))));
  const short = { month: "short", day: "numeric" };
  const marks = drawn.map(({ parts, lines }, index) => {
    const date = dates[index];
    const stack = parts.map(([value, look]) => value > 0 && h("span", { ...look, style: { height: share(value, most) } }));
    return report.by === "day"
      ? h("a.column", { href: `#report/${date}`, ...valued(day(date), lines) }, stack)
      : h("div.column", { role: "img", ...valued(_("Week of {date}", { date: day(date, short) }), lines) }, stack);
  });
  const few = dates.length <= 7;
  const axis = few ? dates.map((date) => day(date, { weekday: "short" })) : [0, dates.length >> 1, -1].map((index) => day(dates.at(index), short));
  return h("div.plot",
    h("div.scale", { "aria-hidden": true }, [most, most / 2, 0].map((value) => h("span", value ? scale(value) : "0"))),
    roving(h("div.columns", { role: "group", "aria-label": label }, marks)),
    h(few ? "div.axis.each" : "div.axis", { "aria-hidden": true }, axis.map((text) => h("span", text))));
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return unit * [1, 2, 3, 4, 5, 6, 8, 10].find((step) => step * unit >= value);
}

export function trend(report, metric) {
  const order = report.agents.map(({ name }) => name);
  const column = (date) => {
    const period = report.periods.find((period) => period.date === date) ?? { input: 0, cache: 0, output: 0, cost_usd: 0, agents: [] };
    const agents = order.flatMap((name) => period.agents.filter((agent) => agent.name === name));
    return {
      parts: agents.map((agent) => [metric.of(agent), { "data-agent": agent.name }]),
      lines: [...agents.map((agent) => [agentName(agent.name), metric.text(agent), agent.name]), ...totals(period)],
    };
  };
  return [
    columns(report, _("Usage by agent"), column, roundUp, metric.scale),
    h("ul.legend", order.map((name) => h("li", h("span.swatch", { "data-agent": name }), agentName(name)))),
  ];
}

export function waits(report) {
  const column = (date) => {
    const { seconds = 0, count = 0 } = report.waiting.periods.find((period) => period.name === date) ?? {};
    return { parts: [[seconds, { class: "waited" }]], lines: [[_("Waited"), span(seconds)], [_("Requests"), String(count)]] };
  };
  const top = (seconds) => [120, 600, 1200, 1800, 3600].find((step) => step >= seconds) ?? 3600 * roundUp(seconds / 3600);
  return columns(report, _("Waiting for you"), column, top, span);
}

/** Each item is `{label, title, value, text, lines, look}`. */
export function bars(items, whole) {
  const bar = ({ label, title, value, text, lines, look }) =>
    h("div.share", { role: "img", ...valued(title, lines) },
      h("span.name", label), h("b", text), h("span.quiet", percent(whole ? value / whole : 0)),
      h("span.track", h("span", { ...look, style: { width: share(value, whole) } })));
  return roving(h("div.shares", items.map(bar)), 1, 0);
}

export function composition(usage) {
  const parts = [["input", _("Input")], ["cache", _("Cache")], ["output", _("Output")]];
  return [
    h("div.strip", parts.map(([name]) => usage[name] > 0 && h("span", { class: name, style: { "flex-grow": usage[name] } }))),
    h("ul.legend", parts.map(([name, label]) => h("li", h(`span.swatch.${name}`), label, h("b", compact(usage[name]))))),
  ];
}

/** In the service's zone, like the report's days. Through a tunnel, the browser's may be another. */
export function reportTime({ offsets }, at, options = {}) {
  const [, offset] = offsets.findLast(([from]) => from <= at);
  return clock(at + offset, { ...options, timeZone: "UTC" });
}

/** The hours in which anything happened on a day: `axis` labels them, and `lane` draws a session in them. */
export function timeline(report) {
  const times = report.sessions.flatMap((session) => [...session.activity, ...session.waits].flat());
  const hour = (at, round) => report.starts_at + 3600 * round((at - report.starts_at) / 3600);
  const from = times.length ? hour(Math.min(...times), Math.floor) : report.starts_at;
  const hours = Math.max(2, Math.ceil((Math.max(from, ...times) - from) / 3600));
  const step = 3600 * Math.ceil(hours / 4);
  const parts = Math.ceil((3600 * hours) / step);
  const at = (seconds) => reportTime(report, seconds);
  const mark = (label, look) => ([start, end]) =>
    h("span", {
      role: "img",
      ...look,
      ...valued(`${at(start)} – ${at(end)}`, [[label, span(end - start)]]),
      style: { left: share(start - from, parts * step), width: share(end - start, parts * step) },
    });
  return {
    axis: h("div.axis", { "aria-hidden": true }, Array.from({ length: parts + 1 }, (none, index) => h("span", at(from + index * step)))),
    lane: (session) =>
      roving(h("div.lane", { style: { "--parts": parts } }, session.activity.map(mark(_("At work"), { "data-agent": session.source })), session.waits.map(mark(_("Waited"), { class: "waited" }))), 1, 0),
  };
}

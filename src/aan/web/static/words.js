// Translated text, numbers and times.

import { chosen } from "./choices.js";

export const words = {};

export async function loadWords() {
  const response = await fetch(`/words?language=${chosen("language")}`);
  Object.assign(words, await response.json());
  document.documentElement.lang = words.language;
}

const format = (text, fields) =>
  text.replace(/\{(\w+)\}/g, (whole, name) => (typeof fields[name] === "number" ? number(fields[name]) : (fields[name] ?? whole)));

export const _ = (text, fields = {}) => format(words.messages[text] ?? text, fields);

/** Chinese has one form for every number. */
export function ngettext(one, many, n, fields = {}) {
  return format(words.messages[one] ?? (n === 1 ? one : many), { n, ...fields });
}

export const agentName = (source) => words.agents[source] ?? source;

/** The browser's region decides the order of a date and the 24-hour clock, if it speaks the page's language. */
const locale = () => navigator.languages.find((tag) => tag.startsWith(words.language)) ?? words.language;

const formats = new Map();

function formatter(Kind, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Kind(locale(), options));
  return formats.get(key);
}

export const number = (n, options = {}) => formatter(Intl.NumberFormat, options).format(n);
export const compact = (n) => number(n, { notation: "compact", maximumSignificantDigits: 3 });
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : number(share, { style: "percent" }));

export function dollars(amount) {
  const text = number(amount && Math.max(amount, 0.01), { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" });
  return amount > 0 && amount < 0.005 ? `<${text}` : text;
}

let skew = 0;
/** By the service's clock, which differs from the browser's through a tunnel. */
export const now = () => Date.now() / 1000 + skew;
export const setClock = (at) => (skew = at - Date.now() / 1000);

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
const count = (unit, n) => format(words.units[unit], { n });

export function brief(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? UNITS.at(-1);
  return count(unit, Math.max(0, Math.floor(seconds / size)));
}

/** A sum of time, such as `3h 20m`. */
export function span(seconds) {
  if (seconds < 3600) return brief(seconds);
  const minutes = Math.floor((seconds % 3600) / 60);
  return count("h", Math.floor(seconds / 3600)) + (minutes ? ` ${count("m", minutes)}` : "");
}

export const ago = (at) => _("{time} ago", { time: brief(now() - at) });

const stamp = (at, options) => formatter(Intl.DateTimeFormat, options).format(at * 1000);

export const clock = (at, options = {}) => stamp(at, { hour: "numeric", minute: "2-digit", ...options });

/** The time, with the date unless that is today. */
export function moment(at, options = {}) {
  const isToday = new Date(at * 1000).toDateString() === new Date(now() * 1000).toDateString();
  return clock(at, isToday ? options : { month: "short", day: "numeric", ...options });
}

/** Of a `YYYY-MM-DD`. */
export const day = (date, options = { weekday: "short", month: "short", day: "numeric" }) =>
  stamp(Date.parse(date) / 1000, { ...options, timeZone: "UTC" });

export const folderName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;

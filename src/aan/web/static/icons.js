// Line drawings on a grid of 16.

import { h, svg } from "./dom.js";

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";
const BELL = "M4 7a4 4 0 0 1 8 0c0 3 1.3 4.3 1.3 4.3H2.7S4 10 4 7M6.7 13.6a1.6 1.6 0 0 0 2.6 0";
const PATHS = {
  bell: BELL,
  muted: `${BELL}M2.5 2.5l11 11`,
  check: "M3.5 8.5l3 3 6-7",
  clock: `${RING}M8 5v3.2l2 1.3`,
  close: "M4.5 4.5l7 7m0-7l-7 7",
  down: "M4.5 6.5L8 10l3.5-3.5",
  back: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
  filter: "M2.5 4.5h11M4.5 8h7M6.5 11.5h3",
  folder: "M2 4.5a1 1 0 0 1 1-1h3L7.5 5H13a1 1 0 0 1 1 1v5.5a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1z",
  more: "M3.5 7.6v.8M8 7.6v.8M12.5 7.6v.8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.4 10.4l3.1 3.1",
  lock: "M4.5 7h7a1 1 0 0 1 1 1v4.5a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1M5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  chart: "M3.5 13V8.5M8 13V3M12.5 13V6.5",
  warning: "M8 2.5l6 10.5H2zM8 6.7V9M8 11v.1",
  question: `${RING}M6.3 6.5a1.75 1.75 0 1 1 2.5 1.6c-.5.2-.8.5-.8 1M8 11.1v.1`,
  done: `${RING}M5.5 8.2l1.8 1.8 3.2-3.8`,
  stopped: `${RING}M5.8 8h4.4`,
  ring: RING,
  running: "M8 2a6 6 0 1 1-6 6",
  claude: "M8 2.5v11M2.5 8h11M4.1 4.1l7.8 7.8M11.9 4.1l-7.8 7.8",
  codex: "M3.5 4.5L7 8l-3.5 3.5M9 11.5h3.5",
  pi: "M3 4.5h10M6 4.5c0 3-.2 5.5-1.2 7.5M10.3 4.5v6c0 1.5 1.2 1.8 2.2 1.2",
  kimi: "M13 9.6A5.3 5.3 0 1 1 6.4 3 4.6 4.6 0 0 0 13 9.6",
  opencode: "M6 3.5H3.5v9H6M10 3.5h2.5v9H10",
  agy: "M8 10V3M5 6l3-3 3 3M4 13h8",
  zcode: "M4 4h8l-8 8h8",
  gemini: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6",
  workflow: "M3 3h4v4H3zM9 9h4v4H9zM5 7v2.5A1.5 1.5 0 0 0 6.5 11H9",
};

export function icon(name) {
  const path = svg("path", { d: PATHS[name] ?? RING });
  return svg("svg", { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true }, path);
}

export const avatar = (source) => h("span.avatar", { "data-agent": source }, icon(source));

export function iconButton(name, label, onclick, attributes = {}) {
  return h("button.tool", { title: label, "aria-label": label, "data-key": name, onclick, ...attributes }, icon(name));
}

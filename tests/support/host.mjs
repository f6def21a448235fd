// Stands in for Pi or OpenCode: `node host.mjs AGENT OBSERVER` feeds it the recorded steps on stdin.
import fs from "node:fs";
import { pathToFileURL } from "node:url";

const [agent, path] = process.argv.slice(2);
const observer = (await import(pathToFileURL(path))).default;
let handlers = {};
const on = (name, handler) => (handlers[name] ??= []).push(handler);
const fire = (name, ...values) => {
  for (const handler of handlers[name] ?? []) {
    if (handler(...values) !== undefined) throw new Error(`the handler of ${name} returned a value`);
  }
};

const running = new Set();
function pi({ ctx, ...event }) {
  if (!Object.keys(handlers).length) observer({ on });
  if (event.type === "agent_start") running.add(ctx.sessionId);
  if (event.type === "agent_settled") running.delete(ctx.sessionId);
  const sessionManager = { getSessionId: () => ctx.sessionId, getSessionFile: () => ctx.sessionFile };
  fire(event.type, event, { ...ctx, sessionManager, isIdle: () => !running.has(ctx.sessionId) });
}

const sessions = {};
const permissions = [];
const api = {
  event: { on },
  lifecycle: { onDispose: (handler) => on("dispose", handler) },
  route: {},
  state: { session: { get: (id) => sessions[id], permission: () => permissions } },
};
globalThis.setInterval = (handler) => void on("tick", handler);
async function opencode(event) {
  if (event.hook === "init") {
    [handlers, api.route.current] = [{}, { name: "home" }];
    await observer.tui(api);
  } else if (event.hook === "route") {
    api.route.current = event.route;
    fire("tick");
  } else {
    if (event.type?.match(/^session\.(created|updated)/)) sessions[event.properties.info.id] = event.properties.info;
    if (event.type === "permission.asked" && !event.auto) permissions.push(event.properties);
    fire(event.type ?? event.hook, event);
  }
}

for (const { at, pid, payload } of JSON.parse(fs.readFileSync(0, "utf8"))) {
  Date.now = () => Math.round(at * 1000);
  Object.defineProperty(process, "pid", { value: pid });
  await { pi, opencode }[agent](payload);
}

// Talks to the service: requests, and the stream that says when to ask again.

import { _ } from "./words.js";

/** Fires `changed`, `lost` and `signed-out`. */
export const service = new EventTarget();
const tell = (name) => service.dispatchEvent(new Event(name));

async function request(path, options) {
  let response, body;
  try {
    response = await fetch(path, options);
    body = await response.text();
  } catch {
    tell("lost");
    throw new Error(_("The service is not running. Start it with `aan up`."));
  }
  if (response.ok) return JSON.parse(body);
  if (response.status === 401 && path.startsWith("/aan/")) tell("signed-out");
  const explained = response.headers.get("content-type") === "application/json";
  throw new Error(explained ? JSON.parse(body).message : _("The service failed. See its log, and `aan doctor`."));
}

export const get = (name, query = {}) => request(`/aan/${name}?${new URLSearchParams(query)}`);
export const post = (name, body = {}) => request(`/aan/${name}`, { method: "POST", body: JSON.stringify(body) });
export const signIn = (code) => request("/sign-in", { method: "POST", body: JSON.stringify({ code }) });

/** A browser opens only six connections to a server, so one tab holds the stream and tells the others. */
export function follow() {
  const tabs = new BroadcastChannel("aan");
  tabs.onmessage = (event) => tell(event.data);
  const relay = (name) => {
    tell(name);
    tabs.postMessage(name);
  };
  const connect = () => {
    const stream = new EventSource("/aan/changes");
    stream.onmessage = () => relay("changed");
    stream.onerror = () => {
      stream.close(); // by itself it would give up for good after any refusal
      relay("lost");
      setTimeout(connect, 1000);
      request("/aan/summary").catch(() => {}); // the stream cannot tell a refusal from an outage
    };
  };
  navigator.locks.request("aan-stream", () => new Promise(connect));
}

const LONGEST_REST = 250;

/** Runs `work` one at a time, with a rest as long as the last run. Calls that have to wait share a run. */
export function coalesced(work) {
  let free = Promise.resolve();
  let waiting = null;
  return () => {
    if (waiting) return waiting;
    let start;
    waiting = free.then(() => {
      [waiting, start] = [null, performance.now()];
      return work();
    });
    const rest = () => new Promise((done) => setTimeout(done, Math.min(LONGEST_REST, performance.now() - start)));
    free = waiting.then(rest, rest);
    return waiting;
  };
}

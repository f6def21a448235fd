// Signs in, shows the section that the address names, and keeps it up to date.

import { draw, h, put } from "./dom.js";
import { header, showKeys } from "./header.js";
import { health } from "./health.js";
import { inbox } from "./inbox.js";
import { applyTheme, keepFiles, showCount } from "./installed.js";
import { blank, copyable, prose, toasts } from "./overlays.js";
import { report } from "./report.js";
import { coalesced, follow, get, post, service, signIn } from "./service.js";
import { _, loadWords, setClock } from "./words.js";

function showSignedOut(usedLink) {
  showCount(null);
  const cause = usedLink ? _("That link has been used, or is too old.") : _("This browser is not signed in.");
  put(document.body, h("main", blank("lock", _("Open the inbox from a terminal"),
    h("p", cause, h("br"), _("This command signs it in:")), copyable("aan up"))), toasts);
  // Signing in from another tab gives this one the cookie too.
  addEventListener("focus", () => get("summary").then(() => location.reload(), () => {}));
}

/** Whether a key is meant for the browser. Many layouts type a bracket with AltGr or Option. */
function isShortcut({ key, ctrlKey, metaKey, altKey }) {
  return metaKey || (altKey ? !["[", "]"].includes(key) : ctrlKey);
}

function run() {
  const nothing = { pending: 0, running: 0 };
  const frame = { summary: { ...nothing, with_agents: nothing, sources: [], hosts: [] } };
  const [top, main, trouble] = [header(), h("main"), h("div.trouble", { role: "alert" })];
  let [name, lost, early] = ["", false, null];

  function render() {
    top.render(name, frame.summary, lost);
    showCount(lost ? null : frame.summary.pending);
    main.classList.toggle("lost", lost);
  }

  const summarise = coalesced(async () => {
    const { version } = frame.summary;
    frame.summary = await get("summary");
    if (version && version !== frame.summary.version) location.reload();
    setClock(frame.summary.now);
    if (lost) sections[name].enter?.(location.hash.split("/")[1]);
    lost = false;
    render();
    sections.inbox.summarise();
  });

  frame.refresh = async () => {
    const results = await Promise.allSettled([sections[name].refresh(), summarise()]);
    const message = !lost && results.find((result) => result.reason)?.reason.message;
    draw(trouble, [message], () => message && h("div.banner", { "data-tone": "red" }, h("p", prose(message))));
  };
  const sections = { inbox: inbox(frame), report: report(frame), health: health() };

  function navigate() {
    const [first, detail] = location.hash.slice(1).split("/");
    if (first.startsWith("code=")) return;
    const next = Object.hasOwn(sections, first) ? first : "inbox";
    if (next !== name) put(main, trouble, sections[next].element);
    name = next;
    sections[name].enter?.(detail);
    render();
    frame.refresh();
  }

  function go(section) {
    if (location.hash !== `#${section}` && !(section === "inbox" && name === section)) history.pushState(null, "", `#${section}`);
    if (section !== name || section === "report") navigate();
  }

  const inInbox = (action) => () => (go("inbox"), action());
  const view = (view) => inInbox(() => sections.inbox.search({ view }));
  const keys = {
    1: view("pending"),
    2: view("running"),
    3: view("all"),
    r: () => go("report"),
    h: () => go("health"),
    p: top.togglePause,
    "?": showKeys,
    ...Object.fromEntries(["/", "f", "n"].map((key) => [key, inInbox(sections.inbox.keys[key])])),
  };

  function press(event) {
    const action = sections[name].keys?.[event.key] ?? keys[event.key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || /^(j|k|Arrow)/.test(event.key)) action(); // a held key must not clear the inbox
  }

  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || isShortcut(event) || !main.isConnected) return;
    if (event.target.closest("dialog, input:not([type=checkbox])") || (event.key === "Enter" && event.target.closest("a, button"))) return;
    if (name) press(event);
    else if (event.key !== "Shift") early ??= event; // what follows the first may be text for the field that it opens
  });
  // A held Enter would click each row that moves under the focus.
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
  addEventListener("hashchange", navigate);
  document.addEventListener("visibilitychange", () => document.hidden || frame.refresh());
  service.addEventListener("changed", frame.refresh);
  service.addEventListener("lost", () => ((lost = true), main.isConnected && render()));
  service.addEventListener("signed-out", () => location.reload());

  put(document.body, top.element, main, toasts);
  summarise().catch(() => {}).then(() => {
    navigate();
    follow();
    if (early && Object.hasOwn(keys, early.key)) press(early); // no key acts on rows that nobody has seen
  });
}

async function start() {
  applyTheme();
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", "/");
  // `aan up` may hand its link to a window that is open already.
  addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());
  await loadWords();
  let signedOut = false;
  service.addEventListener("signed-out", () => (signedOut = true));
  const stay = () => post("stay", { code: code ?? "" }).catch(() => {});
  await stay();
  if (signedOut && code) signedOut = await signIn(code).then(() => false, () => true);
  if (signedOut) return showSignedOut(Boolean(code));
  run();
  setInterval(stay, 86400_000);
  keepFiles().catch(() => {}); // it fails while the service is down, and the old copy stays
}

start();

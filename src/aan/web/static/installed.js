// The page as a window of its own: the badge, the title bar's colour, and opening while the service is down.

import { chosen } from "./choices.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
let invitation = null;

export function applyTheme() {
  document.documentElement.dataset.theme = chosen("theme");
  document.querySelector("[name=theme-color]").content = getComputedStyle(document.body).backgroundColor;
}

/** `null` when the count is not known, as an old count would mislead. */
export function showCount(pending) {
  document.title = pending ? `(${pending}) aan` : "aan";
  const [link, href] = [document.querySelector("[rel=icon]"), pending ? "/static/icon.svg" : "/static/icon-calm.svg"];
  if (link.getAttribute("href") !== href) link.href = href;
  navigator.setAppBadge?.(pending ?? 0).catch(() => {}); // refused in a tab that is not installed
}

/** What installs the page, if the browser offers that. */
export const installer = () => invitation && (() => invitation.prompt());

export async function keepFiles() {
  if (!navigator.serviceWorker) return; // a private window
  const policy = window.trustedTypes?.createPolicy("worker", { createScriptURL: () => "/worker.js" });
  await navigator.serviceWorker.register(policy?.createScriptURL("") ?? "/worker.js");
  const loaded = performance.getEntriesByType("resource").map((entry) => new URL(entry.name));
  const own = loaded.filter((url) => /^\/(static\/|words)/.test(url.pathname)).map((url) => url.pathname + url.search);
  await (await caches.open("aan")).addAll(new Set(["/", "/static/icon.svg", "/static/icon-calm.svg", ...own]));
}

dark.addEventListener("change", applyTheme);
addEventListener("beforeinstallprompt", (event) => (invitation = event));
addEventListener("appinstalled", () => (invitation = null));

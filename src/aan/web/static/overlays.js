// What floats over the page: menus, sheets and toasts.

import { h, put } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { _ } from "./words.js";

/** aan's messages put commands between backticks. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const toasts = h("div.toasts", { role: "status" });
let timer;

export function toast(text, failed = false) {
  put(toasts, h("p.toast", { "data-failed": failed }, prose(text)));
  clearTimeout(timer);
  timer = setTimeout(() => put(toasts), failed ? 8000 : 3500);
}

/** Do something that the person asked for, and show why if it fails. */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    toast(error.message, true);
  }
}

export function copyable(command) {
  const copy = async () => {
    await navigator.clipboard.writeText(command);
    toast(_("Copied"));
  };
  return h("div.command", h("code", command), h("button.button", { onclick: () => attempt(copy) }, _("Copy")));
}

/** A modal dialog gives Esc, a focus trap and the return of the focus. A click outside closes it too. */
function modal(dialog) {
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function sheet(title, ...content) {
  const close = iconButton("close", _("Close"), () => dialog.close());
  const body = h("div.sheet-body", { tabindex: 0, autofocus: true }, content);
  const dialog = modal(h("dialog.sheet", { "aria-label": title }, h("div.sheet-head", h("h2", title), close), body));
  return dialog;
}

/**
 * `anchor` is an element or its rectangle.
 * Each item is a heading (a string), a rule (`null`), or `{label, run}` with an optional `hint`, `image`,
 * and `checked` (one of several) or `on` (a switch). False items are left out.
 */
export function menu(anchor, label, items) {
  const entry = (item) => {
    if (item === null) return h("hr");
    if (typeof item === "string") return h("div.menu-heading", { role: "presentation" }, item);
    const role = "checked" in item ? "menuitemradio" : "on" in item ? "menuitemcheckbox" : "menuitem";
    const checked = item.checked ?? item.on;
    const onclick = () => {
      dialog.close();
      attempt(item.run);
    };
    return h(
      "button.menu-item",
      { role, "aria-checked": checked, onclick, onpointermove: (event) => event.currentTarget.focus() },
      item.image ?? h("span.tick", checked && icon("check")),
      h("span.label", item.label),
      item.hint && h("span.hint", { "aria-hidden": item.hint.length === 1 }, item.hint),
    );
  };
  const onkeydown = (event) => {
    const buttons = [...list.querySelectorAll("button")];
    const at = buttons.indexOf(document.activeElement);
    const to = { ArrowDown: at + 1, j: at + 1, ArrowUp: at - 1, k: at - 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    buttons.at(to % buttons.length).focus();
  };
  const entries = items.flat().filter((item) => item || item === null);
  const list = h("div", { role: "menu", "aria-label": label, onkeydown }, entries.map(entry));
  const from = anchor instanceof Element ? anchor.getBoundingClientRect() : anchor;
  const dialog = modal(h("dialog.menu", { "aria-label": label }, list));
  const { offsetWidth: width, offsetHeight: height } = dialog;
  const left = from.left + from.width / 2 < innerWidth / 2 ? from.left : from.right - width;
  const top = from.bottom + height + 12 > innerHeight ? from.top - height - 4 : from.bottom + 4;
  dialog.style.left = `${Math.max(8, Math.min(left, innerWidth - width - 8))}px`;
  dialog.style.top = `${Math.max(8, top)}px`;
}

export function blank(name, title, ...content) {
  return h("div.blank", h("span.blank-mark", { "data-mark": name }, icon(name)), h("h2", title), content);
}

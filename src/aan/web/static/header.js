// The bar at the top, its menus, and the banners under it.

import { lengths } from "./actions.js";
import { choose, chosen } from "./choices.js";
import { draw, h } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { applyTheme, installer } from "./installed.js";
import { attempt, menu, prose, sheet } from "./overlays.js";
import { post } from "./service.js";
import { _, moment, ngettext, number } from "./words.js";

export function showKeys() {
  const groups = [
    [_("Sessions"), [
      ["j k", _("Next, previous")], ["Enter", _("Go to session")], ["e", _("Mark as read")], ["x", _("Select")],
      ["a", _("Select all")], ["s", _("Snooze")], ["w", _("Why this state?")], [".", _("More actions")],
    ]],
    [_("Everywhere"), [
      ["1 2 3", _("Pending, In progress, All")], ["r", _("Report")], ["h", _("Health")], ["/", _("Search")],
      ["f", _("Filter")], ["n", _("New session")], ["p", _("Pause alerts")], ["Esc", _("Close or clear")],
      ["[ ]", _("In a day's report: the day before, after")], ["?", _("Keyboard shortcuts")],
    ]],
  ];
  const line = ([keys, label]) => h("div", h("dt", label), h("dd", keys.split(" ").map((key) => h("kbd", key))));
  sheet(_("Keyboard shortcuts"), groups.map(([name, keys]) => [h("h3", name), h("dl.keys", keys.map(line))]));
}

function settings({ currentTarget }) {
  const options = (name, labels, apply) =>
    Object.entries(labels).map(([value, label]) => ({ label, checked: chosen(name) === value, run: () => (choose(name, value), apply()) }));
  menu(currentTarget, _("Settings"), [
    _("Appearance"),
    options("theme", { "": _("Automatic"), light: _("Light"), dark: _("Dark") }, applyTheme),
    _("Language"),
    options("language", { "": _("Automatic"), en: "English", zh_CN: "简体中文" }, () => location.reload()),
    null,
    { label: _("Keyboard shortcuts"), hint: "?", run: showKeys },
    installer() && { label: _("Install as an app"), run: installer() },
    { label: _("Sign out"), run: () => post("sign-out").then(() => location.reload()) },
  ]);
}

export function header() {
  const [bar, banners] = [h("div.bar"), h("div.banners", { role: "status" })];
  const resume = () => attempt(() => post("resume"));
  const pause = (seconds) => post("pause", { seconds });
  const choosePause = ({ currentTarget }) =>
    menu(currentTarget, _("Pause alerts"), [_("Pause alerts"), lengths(pause), { label: _("Until I resume them"), run: () => pause(null) }]);

  function render(section, { pending, troubles, paused, paused_until }, lost) {
    const link = (name, label, mark) => h("a", { href: `#${name}`, "aria-current": name === section ? "page" : null }, label, mark);
    draw(bar, [section, pending, troubles, paused], () => [
      h("h1", h("img", { src: "/static/icon.svg", alt: "aan", width: 22, height: 22 })),
      h("nav",
        link("inbox", _("Inbox"), section !== "inbox" && pending > 0 && h("span.count", number(pending))),
        link("report", _("Report")),
        link("health", _("Health"), troubles > 0 && h("span.dot", { role: "img", "aria-label": ngettext("{n} problem", "{n} problems", troubles) }))),
      iconButton(paused ? "muted" : "bell", paused ? _("Resume alerts") : _("Pause alerts"), paused ? resume : choosePause, { "data-key": "pause" }),
      iconButton("more", _("Settings"), settings, { "aria-haspopup": "menu" }),
    ]);
    draw(banners, [lost, paused, paused_until], () => [
      lost && h("div.banner", { "data-tone": "red" }, icon("warning"),
        h("p", h("strong", _("Disconnected.")), " ", prose(_("This may be out of date. Run `aan up`; the page reconnects by itself.")))),
      !lost && paused && h("div.banner", { "data-tone": "amber" }, icon("muted"),
        h("p", paused_until ? _("Alerts are paused until {time}", { time: moment(paused_until) }) : _("Alerts are paused")),
        h("button.button", { onclick: resume }, _("Resume"))),
    ]);
  }

  return { element: h("header", bar, banners), render, togglePause: () => bar.querySelector("[data-key=pause]").click() };
}

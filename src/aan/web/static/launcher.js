// The "New session" row: a folder, and the installed agents.

import { choose, chosen } from "./choices.js";
import { draw, h } from "./dom.js";
import { avatar, icon } from "./icons.js";
import { attempt, copyable, menu, prose, sheet, toast } from "./overlays.js";
import { get, post } from "./service.js";
import { _, agentName, folderName } from "./words.js";

/** Pixels that the label and the folder, an agent's button, and the "+N" button need. */
const [LEAD, AGENT, OVERFLOW] = [120, 104, 42];

export function launcher() {
  const element = h("div.launcher", { role: "group", "aria-label": _("New session") });
  let offer = null;
  let starting = false;

  const folder = () => chosen("folder") || offer.folders[0] || offer.home;
  const short = (path) => (path.startsWith(offer.home) && /^([/\\]|$)/.test(path.slice(offer.home.length)) ? path.replace(offer.home, "~") : path);
  const refresh = () => get("launch").then((value) => ((offer = value), render()), () => {});

  async function start(agent) {
    if (starting) return;
    starting = true;
    const jump = await attempt(() => post("launch", { agent, folder: folder() }));
    starting = false;
    if (jump?.outcome === "refused") sheet(_("Could not start {agent}", { agent: agentName(agent) }), h("p", prose(jump.message)), jump.command && copyable(jump.command));
    else if (jump) toast(jump.message);
  }

  function use(path) {
    choose("folder", path);
    render();
  }

  function ask() {
    const field = h("input.field", { value: folder(), required: true, spellcheck: "false", "aria-label": _("Folder") });
    const onsubmit = (event) => {
      event.preventDefault();
      use(field.value);
      dialog.close();
    };
    const dialog = sheet(_("Start new sessions in"), h("form.command", { onsubmit }, field, h("button.button.primary", { type: "submit" }, _("Use this folder"))));
    field.focus();
    field.select();
  }

  async function pickFolder({ currentTarget }) {
    await refresh();
    if (!offer) return;
    const item = (path) => ({ label: short(path), checked: path === folder(), run: () => use(path) });
    const paths = new Set([folder(), ...offer.folders, offer.home]);
    menu(currentTarget.isConnected ? currentTarget : element, _("Folder"), [_("Start new sessions in"), [...paths].map(item), null, { label: _("Another folder…"), run: ask }]);
  }

  function pickAgent(anchor, agents) {
    const item = (agent) => ({ label: agentName(agent), image: avatar(agent), run: () => start(agent) });
    menu(anchor, _("New session"), [_("New session in {folder}", { folder: folderName(short(folder())) }), agents.map(item)]);
  }

  function render() {
    if (!offer || !element.isConnected) return;
    const room = element.clientWidth - 2 * parseFloat(getComputedStyle(element).paddingLeft) - LEAD;
    const fit = offer.agents.length * AGENT <= room ? offer.agents.length : Math.max(0, Math.floor((room - OVERFLOW) / AGENT));
    const rest = offer.agents.slice(fit);
    draw(element, [offer.agents, fit, folder()], () => [
      h("button.place", { "data-key": "folder", title: folder(), "aria-haspopup": "menu", onclick: pickFolder },
        h("span.caption", _("New session")),
        h("span.path", icon("folder"), h("span", folderName(short(folder()))), icon("down"))),
      offer.agents.slice(0, fit).map((agent) =>
        h("button.button.starter", { "data-key": agent, onclick: () => start(agent) }, avatar(agent), agentName(agent))),
      rest.length > 0 && h("button.button", { title: _("More agents"), "aria-haspopup": "menu", onclick: (event) => pickAgent(event.currentTarget, rest) }, `+${rest.length}`),
      !offer.agents.length && h("span.quiet", _("No agent is installed")),
    ]);
  }

  async function open() {
    if (!offer) await refresh(); // the page was loaded on another section
    if (offer?.agents.length) pickAgent(element.lastChild ?? element, offer.agents);
  }

  new ResizeObserver(render).observe(element);
  return { element, refresh, open };
}

"""OpenCode's folders, and the TUI plugin that observes it.

A server plugin would run in the wrong pane under `opencode attach`, and blanks the screen without npm.
"""

from pathlib import Path

lazy from aan.agents import hookfile, jsonc, script
lazy from aan.agents.launcher import Launcher
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system.files import read_text

PLUGIN = "./aan-tui.js"
"""Relative to the settings, which people share between machines."""
DATABASES = "opencode*.db"


def folder(env: Env) -> Path:
    """It is read on every system, and besides any that `OPENCODE_CONFIG_DIR` names."""
    return Path(env.get("XDG_CONFIG_HOME") or Path(env["HOME"], ".config"), "opencode").absolute()


def data_folder(env: Env) -> Path:
    return Path(env.get("XDG_DATA_HOME") or Path(env["HOME"], ".local", "share"), "opencode").absolute()


def chosen_database(env: Env) -> Path | None:
    return data_folder(env) / env["OPENCODE_DB"] if env.get("OPENCODE_DB") else None


def databases(env: Env) -> list[Path]:
    """Those that exist. Each release channel has its own."""
    found = {*data_folder(env).glob(DATABASES), chosen_database(env)}
    return sorted(path for path in found if path and path.is_file())


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    paths = _settings(env)
    listing = [path for path in paths if PLUGIN in _load(path).get("plugin", [])]
    if not launcher:
        texts = {path: jsonc.remove(read_text(path) or "", "plugin", PLUGIN) for path in listing}
        edits = [hookfile.rewritten(path, text) for path, text in texts.items()]
        return edits + script.plan(folder(env) / PLUGIN, "opencode", None) if edits else []
    # A new tui.json would stop OpenCode from moving the person's theme and keys out of opencode.json.
    path = next((path for path in paths if path.exists()), paths[0])
    edits = [] if listing else [hookfile.rewritten(path, jsonc.add(read_text(path) or "", "plugin", PLUGIN))]
    return script.plan(folder(env) / PLUGIN, "opencode", launcher) + edits


def checks(env: Env) -> list[Check]:
    return [
        Check("opencode plugin", "error", "The plugin is switched off.", f'Remove "aan": false from {path}.')
        for path in _settings(env)
        if hookfile.section(_load(path), "plugin_enabled").get("aan") is False
    ]


def _settings(env: Env) -> list[Path]:
    """OpenCode reads both, and joins their plugins."""
    return [folder(env) / "tui.jsonc", folder(env) / "tui.json"]


def _load(path: Path) -> hookfile.Json:
    document = hookfile.load(path, jsonc.loads)
    if not isinstance(document.get("plugin", []), list):
        raise hookfile.refusal(path, '"plugin" is not a list')
    return document

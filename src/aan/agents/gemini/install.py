"""Installs the hook in Gemini CLI.

Hooks in its settings do not fire in untrusted folders, so an extension is better. Newer versions load only
the extensions that they installed themselves.
"""

from contextlib import suppress
from pathlib import Path
lazy import json

from aan.errors import AanError
lazy from aan.agents import hookfile, jsonc
lazy from aan.agents.launcher import Launcher
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system import programs
lazy from aan.system.files import read_text

_EVENTS = ("SessionStart", "BeforeAgent", "Notification", "AfterTool", "AfterAgent", "SessionEnd")
_SETTINGS_SINCE = (0, 73)
_MANIFEST = {"name": "aan", "version": "1.0.0", "description": "Tells aan when Gemini needs you."}


def folder(env: Env) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or env["HOME"], ".gemini").expanduser().absolute()


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    path, was_in_settings = folder(env) / "settings.json", bool(_in_settings(env))
    version = programs.version("gemini", env) if launcher else None
    if launcher and (version >= _SETTINGS_SINCE if version else was_in_settings):
        wanted = dict.fromkeys(_EVENTS, _group(launcher))
        return hookfile.plan(path, "gemini", wanted, comments=True) + _extension(env, None)
    removal = hookfile.plan(path, "gemini", {}, comments=True) if was_in_settings else []
    return removal + _extension(env, launcher)


def _group(launcher: Launcher) -> hookfile.Json:
    """The status line shows a running hook's name, or else its whole command."""
    command = launcher.command("powershell")
    return {"hooks": [{"name": "aan", "type": "command", "command": command, "timeout": 5000}]}


def _in_settings(env: Env) -> list[str]:
    path = folder(env) / "settings.json"
    with suppress(AanError):
        return hookfile.commands(path, "gemini", comments=True)
    return []


def _extension(env: Env, launcher: Launcher | None) -> list[Edit]:
    manifest = _paths(env)[0]
    if (found := hookfile.load(manifest)) and found.get("description") != _MANIFEST["description"]:
        if launcher:
            raise hookfile.refusal(manifest, "aan needs this name, and did not write this extension")
        return []
    texts: list[str | None] = [None, None]
    if launcher:
        wanted = {"hooks": {event: [_group(launcher)] for event in _EVENTS}}
        texts = [json.dumps(document, indent=2) + "\n" for document in (_MANIFEST, wanted)]
    return [
        Edit(path, text) for path, text in zip(_paths(env), texts, strict=True) if read_text(path) != text
    ]


def commands(env: Env) -> list[str]:
    return _in_settings(env) or hookfile.commands(_paths(env)[1], "gemini")


def checks(env: Env) -> list[Check]:
    path = folder(env) / "settings.json"
    settings, enablement = _lenient(path), _lenient(folder(env) / "extensions" / "extension-enablement.json")
    hooks = hookfile.section(settings, "hooksConfig")
    found = []
    if hooks.get("enabled") is False or "aan" in hookfile.items(hooks, "disabled"):
        found.append(("Its hooks are switched off.", f"Change hooksConfig in {path}."))
    is_extension = not _in_settings(env)
    if is_extension and hookfile.section(settings, "security").get("allowedExtensions"):
        found.append(("Only listed extensions load.", f"Remove security.allowedExtensions from {path}."))
    rules = hookfile.items(hookfile.section(enablement, "aan"), "overrides")
    if is_extension and any(str(rule).startswith("!") for rule in rules):
        found.append(("The extension is disabled in some folders.", "Run `gemini extensions enable aan`."))
    return [Check("gemini hooks", "error", finding, fix) for finding, fix in found]


def _paths(env: Env) -> tuple[Path, Path]:
    extension = folder(env) / "extensions" / "aan"
    return extension / "gemini-extension.json", extension / "hooks" / "hooks.json"


def _lenient(path: Path) -> hookfile.Json:
    """Gemini allows comments, and reports a broken file itself."""
    with suppress(AanError, ValueError):
        if isinstance(document := jsonc.loads(read_text(path) or ""), dict):
            return document
    return {}

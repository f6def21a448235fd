"""Puts the hook into Codex's `hooks.json`, and checks whether the person has trusted it."""

import os
import re
from pathlib import Path
lazy import hashlib
lazy import json
lazy import tomllib

lazy from aan.agents import hookfile
lazy from aan.agents.launcher import Launcher
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system.files import read_text

# Codex passes over an event that it does not know, so all of these suit every version.
_EVENTS = (
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse",
    "Stop", "Interrupt", "SubagentStart", "SubagentStop", "SessionEnd",
)  # fmt: skip
TRUST = (
    'Start `codex`. It shows "Hooks need review": choose "Trust all and continue". aan never answers for you.'
)


def folder(env: Env) -> Path:
    return Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex")).expanduser().absolute()


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    """Any change to a handler voids its trust, so its fields must stay as they are across versions."""
    wanted: dict[str, hookfile.Json] = {}
    if launcher:
        handler = {"type": "command", "command": launcher.command("powershell"), "timeout": 3}
        wanted = {event: {"hooks": [handler]} for event in _EVENTS}
        wanted["PreToolUse"] = {"matcher": "^request_user_input", "hooks": [handler]}
    return hookfile.plan(folder(env) / "hooks.json", "codex", wanted)


def commands(env: Env) -> list[str]:
    return hookfile.commands(folder(env) / "hooks.json", "codex")


def is_screened(env: Env, project: str) -> bool:
    """Whether one of the person's own hooks can answer a permission."""
    files = (f"{folder(env)}/hooks.json", f"{project}/.codex/hooks.json")
    return any(hookfile.has_others(file, "PermissionRequest", "codex") for file in files)


def checks(env: Env) -> list[Check]:
    hooks, path = folder(env) / "hooks.json", folder(env) / "config.toml"
    try:
        config = tomllib.loads(read_text(path) or "")
    except tomllib.TOMLDecodeError as error:
        return [Check("codex trust", "error", f"{path} is not valid TOML: {error}.", "Correct that line.")]
    if hookfile.section(config, "features").get("hooks") is False:
        fix = f"Remove `hooks = false` from {path}."
        return [Check("codex trust", "error", "Hooks are switched off.", fix)]
    states = hookfile.section(hookfile.section(config, "hooks"), "state")
    untrusted = []
    for event, position, group, index, handler in hookfile.installed(hooks, "codex"):
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
        files = (hooks, os.path.join(os.path.realpath(hooks.parent), hooks.name))
        entries = [hookfile.section(states, f"{file}:{name}:{position}:{index}") for file in files]
        digest = _digest(name, group, handler)
        if not any(entry.get("trusted_hash") == digest and entry.get("enabled", True) for entry in entries):
            untrusted.append(event)
    if untrusted:
        finding = f"{len(untrusted)} of aan's hooks do not run until you trust them."
        return [Check("codex trust", "error", finding, TRUST)]
    return [Check("codex trust", "ok", "The hooks are trusted.")]


def _digest(event: str, group: hookfile.Json, handler: hookfile.Json) -> str:
    identity = {**group, "event_name": event, "hooks": [{"async": False, "timeout": 600, **handler}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

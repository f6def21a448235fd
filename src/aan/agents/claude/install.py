"""Puts the hook into Claude Code's settings."""

from pathlib import Path

lazy from aan.agents import hookfile
lazy from aan.agents.launcher import Launcher
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system import programs

# An unknown event opens a warning at every start, so each has a version that is known to accept it.
_EVENTS = {
    **dict.fromkeys(["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"], (0,)),
    **dict.fromkeys(["SubagentStop", "SessionEnd"], (1, 0, 85)),
    "PermissionRequest": (2, 0, 45),
    **dict.fromkeys(["PostToolUseFailure", "Elicitation", "ElicitationResult", "StopFailure"], (2, 1, 78)),
    "PostToolBatch": (2, 1, 284),
    "Interrupt": (2, 1, 358),
}
_ASSUMED_VERSION = (2, 1, 78)


def folder(env: Env) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env["HOME"], ".claude")).expanduser().absolute()


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    path = folder(env) / "settings.json"
    wanted = {}
    if launcher:
        version = programs.version("claude", env)
        kept = set() if version else {event for event, *_ in hookfile.installed(path, "claude")}
        handler = {"type": "command", "command": launcher.command("sh"), "timeout": 5}
        for event, since in _EVENTS.items():
            if since <= (version or _ASSUMED_VERSION) or event in kept:
                matcher = {"matcher": "AskUserQuestion"} if event == "PreToolUse" else {}
                wanted[event] = {**matcher, "hooks": [handler]}
    return hookfile.plan(path, "claude", wanted)


def commands(env: Env) -> list[str]:
    return hookfile.commands(folder(env) / "settings.json", "claude")


def is_screened(env: Env, project: str) -> bool:
    """Whether one of the person's own hooks can answer a permission."""
    files = [f"{project}/.claude/{name}" for name in ("settings.json", "settings.local.json")]
    files.append(f"{folder(env)}/settings.json")
    return any(hookfile.has_others(file, "PermissionRequest", "claude") for file in files)


def checks(env: Env) -> list[Check]:
    path = folder(env) / "settings.json"
    if hookfile.load(path).get("disableAllHooks"):
        fix = f"Remove disableAllHooks from {path}."
        return [Check("claude hooks", "error", "All hooks are switched off.", fix)]
    return []

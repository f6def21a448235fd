"""Adds a bundle of hooks for Antigravity, and a status line that prints nothing.

A hook that prints anything, even `{}`, or that exits with an error, denies the tool.
"""

import shlex
from pathlib import Path

from aan.agents.agy import summaries
from aan.agents.hookfile import Json
lazy from aan.agents import hookfile
lazy from aan.agents.launcher import Launcher, is_ours
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system.files import read_text

EVENTS = ("SessionStart", "PreInvocation", "Stop")
TOOL_EVENTS = ("PreToolUse", "PostToolUse")
_BUNDLE = "aan"
_BATCH = "aan_agy.cmd"
_CHAIN = 'aan_input=$(cat); printf %s "$aan_input" | {{ {ours}; }}; printf %s "$aan_input" | sh -c {theirs}'


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    def bundle(document: Json) -> None:
        if launcher:
            off = {"enabled": False} if hookfile.section(document, _BUNDLE).get("enabled") is False else {}
            document[_BUNDLE] = {**off, **_bundle(launcher)}
        else:
            document.pop(_BUNDLE, None)

    edits = hookfile.edit(_hooks(env), bundle)
    edits += hookfile.edit(_settings(env), lambda document: _status_line(document, launcher))
    batch = _hooks(env).with_name(_BATCH)
    text = (
        f"@chcp 65001 >nul\r\n@{launcher.command('cmd', '%1')}\r\n" if launcher and launcher.windows else None
    )
    return edits + ([Edit(batch, text)] if read_text(batch) != text else [])


def commands(env: Env) -> list[str]:
    handlers = hookfile.items(hookfile.section(hookfile.load(_hooks(env)), _BUNDLE), "Stop")
    return [h["command"] for h in handlers if isinstance(h, dict) and is_ours(h.get("command"), "agy")]


def checks(env: Env) -> list[Check]:
    if hookfile.section(hookfile.load(_hooks(env)), _BUNDLE).get("enabled") is False:
        fix = f'Remove "enabled": false from "{_BUNDLE}" in {_hooks(env)}.'
        return [Check("agy hooks", "error", "aan's hooks are switched off.", fix)]
    line = hookfile.section(hookfile.load(_settings(env)), "statusLine")
    if is_ours(line.get("command"), "agy") and line.get("enabled", True):
        return []
    finding = "Permission prompts go unseen: only the status line reports them, and aan's is not running."
    fix = f"Remove statusLine from {_settings(env)}, then run `aan setup`."
    return [Check("agy status line", "warning", finding, fix)]


def _hooks(env: Env) -> Path:
    return Path(env["HOME"], ".gemini", "config", "hooks.json")


def _settings(env: Env) -> Path:
    return summaries.trees(env)[0] / "settings.json"


def _bundle(launcher: Launcher) -> Json:
    def handlers(event: str) -> list[Json]:
        # On Windows a quoted command breaks, so a batch file in the hook's own folder holds the quotes.
        command = (
            f".\\{_BATCH} {event} >nul 2>&1 || ver >nul"
            if launcher.windows
            else launcher.command(event=event)
        )
        return [{"type": "command", "command": command, "timeout": 5}]

    tools = {event: [{"matcher": "ask_question", "hooks": handlers(event)}] for event in TOOL_EVENTS}
    return {event: handlers(event) for event in EVENTS} | tools


def _status_line(document: Json, launcher: Launcher | None) -> None:
    """There is one slot, so the person's own command is chained behind ours, and restored on removal."""
    line = hookfile.section(document, "statusLine")
    command = found if isinstance(found := line.get("command"), str) else ""
    mine = is_ours(command, "agy")
    theirs = command if not mine else shlex.split(command)[-1] if command.startswith("aan_input=") else ""
    ours = launcher.command("cmd", "StatusLine") if launcher else ""
    if theirs and launcher and not launcher.windows:
        line["command"] = _CHAIN.format(ours=ours, theirs=shlex.quote(theirs))
    elif theirs:
        line["command"] = theirs
    elif launcher and (mine or "statusLine" not in document):
        document["statusLine"] = {
            "type": "command",
            "enabled": True,
            "stack_with_default": True,
            **line,
            "command": ours,
        }
    elif mine:
        del document["statusLine"]

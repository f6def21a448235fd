"""Puts the hook into Kimi Code's `config.toml`, and leaves every other byte of it as it was."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any
lazy import json
lazy import tomllib

import msgspec
lazy import tomlkit

lazy from aan.agents import hookfile
lazy from aan.agents.launcher import Launcher, is_ours
lazy from aan.agents.protocol import Edit, Env
lazy from aan.core.checks import Check
lazy from aan.system import programs
lazy from aan.system.files import read_text

Table = dict[str, Any]

# One unknown event or key switches off every hook, the person's too. So a version older than the one that
# aan is tested with gets only the events that Kimi has always had, and its session files supply the rest.
_TESTED_VERSION = (2, 11, 1)
_QUESTION_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_OLD_EVENTS = ("SessionStart", "SessionEnd", "Stop", "StopFailure", *_QUESTION_EVENTS)
_NEW_EVENTS = ("TurnStarted", "PermissionRequest", "PermissionResult", "Interrupt")
_OTHER_EVENTS = (
    "UserPromptSubmit", "UserPromptQueued", "SessionHeartbeat", "SubagentStart", "SubagentStop",
    "TaskStarted", "PreCompact", "PostCompact", "Notification",
)  # fmt: skip
_HEADER = re.compile(r"\s*\[\[\s*hooks\s*\]\]\s*(#.*)?")


class _Hook(msgspec.Struct, forbid_unknown_fields=True):
    """What Kimi accepts."""

    event: str
    command: Annotated[str, msgspec.Meta(min_length=1)]
    matcher: str = ""
    timeout: Annotated[float, msgspec.Meta(ge=1, le=600, multiple_of=1)] = 30


def folder(env: Env) -> Path:
    return Path(env.get("KIMI_CODE_HOME") or Path(env["HOME"], ".kimi-code")).expanduser().absolute()


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    path = folder(env) / "config.toml"
    old = read_text(path) or ""
    config = _parse(path, old)
    ours = [hook for hook in config["hooks"] if _is_ours(hook)]
    wanted = _wanted(env, launcher, ours) if launcher else []
    if ours == wanted:
        return []
    lines = old.split("\n")
    if "hooks" in _loads(old) and not any(map(_HEADER.fullmatch, lines)):
        new = _edit_array(old, wanted)
    else:
        new = "\n".join(_appended(_without_ours(lines), wanted, "\r" if "\r\n" in old else ""))
    expected = {**config, "hooks": [hook for hook in config["hooks"] if not _is_ours(hook)] + wanted}
    if _parse(path, new) != expected:
        raise hookfile.refusal(path, "aan's hooks are not as it wrote them, so take them out by hand")
    return [hookfile.rewritten(path, new)]


def commands(env: Env) -> list[str]:
    return sorted({hook["command"] for hook in _hooks(env) if _is_ours(hook)})


def checks(env: Env) -> list[Check]:
    found = []
    for number, hook in enumerate(_hooks(env), 1):
        fix = f"Correct hook number {number} in {folder(env) / 'config.toml'}."
        try:
            event = msgspec.convert(hook, _Hook).event
        except msgspec.ValidationError as error:
            finding = f"Kimi switches off all hooks because one is not valid: {error}."
            found.append(Check("kimi hooks", "error", finding, fix))
            continue
        if event not in (*_OLD_EVENTS, *_NEW_EVENTS, *_OTHER_EVENTS):
            finding = f"Kimi switches off all hooks unless it knows the event {event!r}."
            found.append(Check("kimi hooks", "warning", finding, fix))
    return found


def _wanted(env: Env, launcher: Launcher, installed: Sequence[Table]) -> list[Table]:
    version = programs.version("kimi", env)
    recent = version >= _TESTED_VERSION if version else any(h.get("event") in _NEW_EVENTS for h in installed)
    return [
        {
            "event": event,
            **({"matcher": "^AskUserQuestion$"} if event in _QUESTION_EVENTS else {}),
            "command": launcher.command("cmd"),
            "timeout": 5,
        }
        for event in (*_OLD_EVENTS, *(_NEW_EVENTS if recent else ()))
    ]


def _hooks(env: Env) -> list[Table]:
    path = folder(env) / "config.toml"
    hooks: list[Table] = _parse(path, read_text(path) or "")["hooks"]
    return hooks


def _loads(text: str) -> Table:
    return tomllib.loads(text)


def _parse(path: Path, text: str) -> Table:
    try:
        config = {"hooks": [], **_loads(text)}
    except ValueError as error:
        raise hookfile.refusal(path, f"it is not valid TOML: {error}") from None
    if not isinstance(config["hooks"], list) or not all(isinstance(hook, dict) for hook in config["hooks"]):
        raise hookfile.refusal(path, '"hooks" is not a list of tables')
    return config


def _is_ours(hook: Table) -> bool:
    return is_ours(hook.get("command"), "kimi")


def _appended(lines: list[str], hooks: Sequence[Table], cr: str) -> list[str]:
    """Each table follows a blank line. A file that did not end in a line break still does not."""
    added = []
    for hook in hooks:
        pairs = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in hook.items()]
        added += [line + cr for line in ("", "[[hooks]]", *pairs)]
    if not added or not lines[-1]:
        return [*lines[:-1], *added, lines[-1]]
    return [*lines[:-1], lines[-1] + cr, *added[:-1], added[-1].removesuffix("\r")]


def _without_ours(lines: list[str]) -> list[str]:
    """The reverse of `_appended`. Comments stay, even among our lines."""
    dropped: set[int] = set()
    for start in (number for number, line in enumerate(lines) if _HEADER.fullmatch(line)):
        end = next((n for n in range(start + 1, len(lines)) if lines[n].lstrip().startswith("[")), len(lines))
        pairs = [n for n in range(start + 1, end) if lines[n].strip()[:1] not in ("", "#")]
        if any(is_ours(lines[n], "kimi") for n in pairs):
            dropped |= {start, *pairs} | ({start - 1} if start and not lines[start - 1].strip() else set())
    kept = [line for number, line in enumerate(lines) if number not in dropped] or [""]
    return [*kept[:-1], kept[-1].removesuffix("\r")]


def _edit_array(text: str, wanted: Sequence[Table]) -> str:
    """`hooks = [...]` cannot be extended by `[[hooks]]`."""
    document: Any = tomlkit.parse(text)
    hooks = document["hooks"]
    for index in reversed(range(len(hooks))):
        if _is_ours(hooks[index]):
            del hooks[index]
    for hook in wanted:
        table = tomlkit.inline_table()
        table.update(hook)
        hooks.append(table)
    return tomlkit.dumps(document)

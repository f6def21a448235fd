"""ZCode's hooks. They are off by default, and aan never switches them on: that would wake any others too."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from aan.agents import hookfile, surroundings
from aan.agents.launcher import Launcher
from aan.agents.protocol import Capture, Edit, Env, HookEvent
from aan.agents.zcode import places
from aan.core.checks import Check
from aan.core.observations import Observation

CAPTURE = Capture(
    keep=("hook_event_name", "session_id", "cwd", "turnId", "tool_name", "tool_use_id", "toolCallId")
)
_EVENTS = ("UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "Stop")
_UNDER = ("hooks", "events")


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    wanted: dict[str, hookfile.Json] = {}
    if launcher and _enabled(env):
        handler = {"type": "command", "command": launcher.command("cmd"), "timeout": 5}
        wanted = {event: {"hooks": [handler]} for event in _EVENTS}
        wanted["PreToolUse"] = {"matcher": "AskUserQuestion", "hooks": [handler]}
    return hookfile.plan(_config(env), "zcode", wanted, _UNDER)


def commands(env: Env) -> list[str]:
    return hookfile.commands(_config(env), "zcode", _UNDER)


def checks(env: Env) -> list[Check]:
    if _enabled(env):
        return []
    finding = "ZCode's hooks are off. Only older builds need them, to lead back to a terminal."
    fix = f"To use them, set hooks.enabled in {_config(env)}, which wakes all hooks there. Run `aan setup`."
    return [Check("zcode hooks", "note", finding, fix)]


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    session = get("session_id", "")
    if not session or session.startswith("sess_subagent_"):  # the database knows whose it is
        return
    process = surroundings.process(event.pid, event.at)
    say = partial(Observation, event.at, via="hook", source="zcode", session_id=session, process=process)
    yield say("facts", facts=surroundings.describe(process, event.env, get("cwd", "")))
    name, tool = get("hook_event_name"), get("tool_name", "")
    if name not in _EVENTS:
        raise ValueError(f"ZCode's event {name!r} is not known")
    call = get("toolCallId") or get("tool_use_id", "")
    asks = tool == "AskUserQuestion"
    if name == "UserPromptSubmit":
        yield say("turn", turn=get("turnId", ""))
    elif name == "PermissionRequest" or (name == "PreToolUse" and asks):
        yield say("ask", value="question" if asks else "permission", detail=tool, ref=call)
    elif name in ("PostToolUse", "PostToolUseFailure"):
        yield say("answer", ref=call)
    elif name == "Stop":
        yield say("end", value="finished", turn=get("turnId", ""))


def _config(env: Env) -> Path:
    return places.folder(env) / "cli" / "config.json"


def _enabled(env: Env) -> bool:
    return hookfile.section(hookfile.load(_config(env)), "hooks").get("enabled") is True

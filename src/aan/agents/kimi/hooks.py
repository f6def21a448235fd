"""Translates Kimi Code's hook events."""

import glob
from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.kimi import install, wire
from aan.agents.protocol import Capture, Env, HookEvent
from aan.core.observations import Observation

CAPTURE = Capture(
    keep=(
        *("hook_event_name", "session_id", "cwd", "agent_id", "turn_id", "origin_kind"),
        *("id", "tool_call_id", "tool_name", "error_type"),
    ),
    prefixes=(("tool_input.background", "true"),),
)
_OUTCOMES = {"Stop": "finished", "StopFailure": "failed", "Interrupt": "interrupted"}


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not (session := get("session_id")):
        return
    name, turn, tool = get("hook_event_name", ""), get("turn_id", ""), get("tool_name", "")
    agent = wire.subagent(get("agent_id", ""))
    process = surroundings.process(event.pid, event.at)
    say = partial(Observation, event.at, via="hook", source="kimi", session_id=session, process=process)
    # Naming the file has it read along with this event, and only the file tells a headless run apart.
    pattern = f"sessions/*/{glob.escape(session)}/agents/main/wire.jsonl"
    named = (name == "TurnStarted" or name in _OUTCOMES) and session.replace("-", "").isidentifier()
    transcript = str(next(install.folder(env).glob(pattern), "")) if named else ""
    yield say("facts", facts=surroundings.describe(process, event.env, get("cwd", ""), transcript))

    if name == "SessionStart":
        yield say("open")
    elif name == "TurnStarted":
        yield say("turn", turn=turn, agent=agent, automatic=wire.is_automatic(get("origin_kind", "user")))
    elif name == "PermissionRequest":
        yield say("ask", value="permission", detail=tool, agent=agent, ref=get("id", ""))
    elif name == "PermissionResult":
        yield say("answer", agent=agent, ref=get("id", ""))
    elif name in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        # The tool of a background question returns at once, and only the file says when it is answered.
        if tool == "AskUserQuestion" and "^tool_input.background" not in event.fields:
            pair = partial(say, agent=agent, match=f"{agent}/{get('tool_call_id', '')}")
            yield pair("ask", value="question", detail=tool) if name == "PreToolUse" else pair("answer")
    elif name in _OUTCOMES:
        error = wire.error_code(get("error_type"))
        yield say("end", value=_OUTCOMES[name], detail=error, turn=turn, agent=agent)
    elif name == "SessionEnd":
        yield say("exit")
    else:
        raise ValueError(f"Kimi's event {name!r} is not known")

"""`aan hook`: the contract's way to report an agent's hook, fed to that agent's own adapter."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import PurePath
from typing import Any

lazy import psutil

from aan import agents, hook
from aan.agents import surroundings
from aan.agents.protocol import Capture, HookEvent
from aan.context import Context
from aan.core import rules
from aan.core.observations import Observation
from aan.core.sessions import Need, Session, session_key
from aan.errors import AanError
from aan.inbox import changes
from aan.store import sessions, workflows
from aan.workflows.status import hook_request_id

SOURCES = ("claude", "codex")
_ANCESTORS = 3
_FIELDS = (
    ("session_id", True, 256, "missing_hook_session"),
    ("hook_event_name", True, 256, "missing_hook_event"),
    ("tool_name", False, 128, "invalid_hook_tool"),
    ("tool_use_id", False, 256, "invalid_hook_request_id"),
)


def observe(ctx: Context, source: str, payload: bytes) -> dict[str, Any]:
    """It queues and never delivers. The answer is the contract's."""
    ctx.db  # noqa: B018 - what came before a new database is history, and this event is news
    agent, now = agents.get(source), time.time_ns()
    assert agent.observer
    capture = agent.observer.capture
    names = (*surroundings.VARIABLES, *capture.variables)
    variables = {name: _encodable(ctx.variables[name]) for name in names if ctx.variables.get(name)}
    event = HookEvent(source, now / 1e9, _agent_pid(agent.program), _fields(payload, capture), variables)
    observations = list(agent.observer.translate(event, ctx.env))
    if source in ctx.settings.ignore_agents or all(o.kind == "facts" for o in observations):
        return {"accepted": False, "ignored": True, "queued": 0}

    session_id = event.fields["session_id"]
    key = session_key(source, session_id)
    task_id = f"{source}:{hashlib.sha256(session_id.encode()).hexdigest()[:24]}"
    before = sessions.get(ctx.db, key) or Session(id=key, source=source, session_id=session_id)
    # The spool keeps the event if the database is busy, and has the ingester read the session's transcript.
    # To apply an observation twice changes nothing.
    hook.leave(ctx.paths.spool, source, now, event.pid, event.fields, event.env)
    with ctx.transaction() as db:
        changes.observe(ctx, observations)
        workflows.link_session(db, task_id, key)
        after = sessions.get(db, key) or before
    queued = int(after.revision > before.revision)
    request = _request(after, observations)
    ends_again = any(o.kind == "end" and not o.agent for o in observations) and before.state == after.state
    return {
        "accepted": True,
        "duplicate": not queued and (bool(request) or ends_again),
        "queued": queued,
        "task_id": task_id,
        "request_id": hook_request_id(after, request) if request else "",
    }


def _fields(payload: bytes, capture: Capture) -> dict[str, str]:
    checked = tuple(name for name, *_ in _FIELDS if name not in capture.keep)
    try:
        fields = hook.summarise(payload, capture.keep + checked, capture.digest, capture.prefixes)
    except ValueError, StopIteration, RecursionError:
        raise AanError("The hook's payload on stdin is not a JSON object.", "invalid_hook_input") from None
    for name, required, longest, code in _FIELDS:
        if not required <= len(fields.get(name, "")) <= longest:
            raise AanError(f"The payload's {name} must have {required:d} to {longest} characters.", code)
    return {name: _encodable(value) for name, value in fields.items() if name not in checked}


def _encodable(text: str) -> str:
    """As it will read from the spool, which cannot hold a lone surrogate."""
    return text.encode("utf-8", "replace").decode()


def _request(session: Session, observations: list[Observation]) -> Need | None:
    """The open request that these observations ask, if they do."""
    asked = {(o.ref, o.match) for o in observations if o.kind == "ask"}
    marks = {r.marks for r in rules.situation_of(session).requests if (r.ref, r.match) in asked}
    return next((need for need in session.requests if need.marks in marks), None)


def _agent_pid(program: str) -> int:
    """0 unless the agent is a near ancestor. The parent may be a shell, whose exit would end the session."""
    with suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process(os.getppid())
        for _ in range(_ANCESTORS):
            if not process:
                break
            if any(PurePath(word).stem == program for word in process.cmdline()[:1]):
                return process.pid
            process = process.parent()
    return 0

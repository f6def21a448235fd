"""Translates what the TUI plugin forwards. One process holds many sessions, and shows one at a time."""

import re
from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.protocol import Env, HookEvent
from aan.core.observations import Facts, Observation, Place

ABORTED = "MessageAbortedError"
_TIMED_ID = re.compile(r"evt_([0-9a-f]{9})([0-9a-f]{3})")
_LONGEST_LAG = 5000
"""Milliseconds. Beyond that, the server is taken to have another clock."""
# An idle status does not say how the turn ended. The event before it does, and any other is an error's name.
_OUTCOMES = {
    **dict.fromkeys(["busy", "once", "always", "question.replied"], "finished"),
    **dict.fromkeys([ABORTED, "retry", "reject", "question.rejected"], "interrupted"),
    **dict.fromkeys(["permission.asked", "question.asked"], "interrupted"),
}


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not get("session"):
        return
    name, word, last, child = get("event", ""), get("word", ""), get("last", ""), get("child", "")
    # A shared server tells every terminal of every session, so only one that has shown it is its place.
    process = surroundings.process(event.pid, event.at) if get("visited") else None
    new = partial(Observation, _happened(event), via="hook", source="opencode", session_id=get("session", ""))
    say = partial(new, process=process, agent=child)
    if get("visited") and (get("shown") or get("working")):
        facts = surroundings.describe(process, event.env, get("cwd", ""), inferred_origin="user")
        yield say("facts", facts=facts)

    if name == "shown":
        yield say("open")
    elif name == "left":
        if not get("working"):
            yield say("exit")
    elif name == "quit":
        if get("shown") or get("working"):  # another terminal may have opened the rest since
            yield say("gone" if get("hangup") else "exit")
    elif name == "session.deleted":
        if get("visited") and not child:
            yield say("exit", facts=Facts(archived=True))
    elif name == "session.status" and word in ("busy", "retry"):
        if not last:
            yield say("turn", turn=get("turn", ""), facts=Facts(project=get("cwd", "")))
    elif name == "session.status" and word == "idle":
        outcome = _OUTCOMES.get(last, "failed")
        yield say(
            "end", value=outcome, detail=_code(last) if outcome == "failed" else "", turn=get("turn", "")
        )
        if get("visited") and not get("shown") and not child:  # the pane has moved on to another session
            yield say("facts", facts=Facts(place=Place()))
    elif name == "session.error":
        # Inside a turn, OpenCode may recover. Outside one, the prompt was refused before it could start.
        if not last and not child and get("shown"):
            yield say("end", value="interrupted" if word == ABORTED else "failed", detail=_code(word))
    elif name in ("permission.asked", "question.asked"):
        if not get("unlisted"):
            yield say("ask", value=name.partition(".")[0], detail=get("tool", ""), ref=get("request", ""))
    elif name in ("permission.replied", "question.replied", "question.rejected"):
        yield say("answer", ref=get("request", ""))
    else:
        raise ValueError(f"OpenCode's event {f'{name} {word}'.strip()!r} is not known")


def _happened(event: HookEvent) -> float:
    """Terminals on one server hear of an event at different times, and one may miss the start of a turn.

    Its id holds the server's time: the last 36 bits of the milliseconds, and a count within them.
    """
    if not (found := _TIMED_ID.match(event.fields.get("id", ""))):
        return event.at
    now = int(event.at * 1000)
    lag = (now - int(found[1], 16)) % 2**36
    return (now - lag) / 1000 + int(found[2], 16) / 1e6 if lag < _LONGEST_LAG else event.at


def _code(error: str) -> str:
    return error if error.isidentifier() else ""

"""Translates the status of a Codex thread, as its daemon or its terminal's title gives it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from aan.core.observations import EVERY_AGENT, Observation, Process
from aan.core.rules import situation_of
from aan.core.sessions import Session
from aan.core.situation import SAMPLE_LAG, Request

Json = dict[str, Any]


def from_daemon(thread: Json, status: Json, at: float, sampled: bool = False) -> Observation:
    """`thread` has its own `id`, and the `sessionId` of its root."""
    root = thread.get("sessionId") or thread["id"]
    agent = "" if root == thread["id"] else thread["id"]
    say = partial(
        Observation, at, via="daemon", source="codex", session_id=root, agent=agent, sampled=sampled
    )
    flags = status.get("activeFlags") or []
    if status["type"] == "notLoaded" and not agent:
        return say("gone")
    if "waitingOnApproval" in flags or "waitingOnUserInput" in flags:
        return say(
            "status", value="waiting", detail="permission" if "waitingOnApproval" in flags else "question"
        )
    return say("status", value="busy" if status["type"] == "active" else "idle")


def from_notification(
    message: Json, threads: dict[str, Json], look_up: Callable[[str], Json], daemon: Process | None
) -> Iterator[Observation]:
    """`threads` holds those that are loaded, and is kept up to date."""
    name, status = message["params"]["threadId"], message["params"]["status"]
    at = message["emittedAtMs"] / 1000
    loads = name not in threads
    thread = threads[name] = threads.get(name) or look_up(name)
    if status["type"] == "notLoaded":
        del threads[name]
    if status["type"] == "active":
        thread["prompted"] = True
    # Threads that never get a prompt come and go too, as do hidden ones that generate titles.
    if "id" not in thread or thread.get("ephemeral") or not (thread.get("preview") or thread.get("prompted")):
        return
    seen = from_daemon(thread, status, at)
    # This is the only sign of a resume before its first prompt.
    if loads and not seen.agent and seen.kind == "status":
        yield Observation(at, "open", "daemon", "codex", seen.session_id, process=daemon)
    yield seen


def blocking(session: Session) -> list[Request]:
    """The open requests that stop a turn, those that do not show yet included."""
    if session.state != "waiting" and not session.changes_at:
        return []
    return [request for request in situation_of(session).requests if not request.background]


def unconfirmed(session: Session, now: float) -> set[str]:
    """The threads with a request that no status has shown. One of the person's hooks may have answered it."""
    return {
        request.agent or session.session_id
        for request in blocking(session)
        if not request.confirmed and now - request.opened_at > SAMPLE_LAG
    }


def from_title(session: Session, title: str, now: float) -> Observation | None:
    """For a session that asks. People can configure the title, so a missing mark alone proves nothing."""
    say = partial(
        Observation, now, "status", "title", "codex", session.session_id, agent=EVERY_AGENT, sampled=True
    )
    requests = blocking(session)
    if "Action Required" in title:
        return say(value="waiting") if requests else None
    spinning = "\u2800" <= title[:1] <= "\u28ff"
    return say(value="busy") if spinning or any(request.confirmed for request in requests) else None

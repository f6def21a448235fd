"""Reads the state from the terminal's title, the only sign of an approval while its tool still runs."""

from collections.abc import Iterator, Sequence
from functools import partial

from aan import terminals
from aan.agents.protocol import Env
from aan.core.observations import EVERY_AGENT, Observation
from aan.core.rules import situation_of
from aan.core.sessions import Session

QUIET = 5.0
"""Seconds after a session's last event from which its title is trusted. On a busy machine it trails."""
_STATUS = {"✋": "waiting", "✦": "busy", "⏲": "busy", "◇": "idle"}


def sample(env: Env, sessions: Sequence[Session], now: float) -> Iterator[Observation]:
    for session in sessions:
        quiet = now - session.activity_at > QUIET
        if session.place and (session.state == "waiting" or (session.state == "running" and quiet)):
            yield from _read(session, terminals.title(session.place, env) or "", quiet, now)


def _read(session: Session, title: str, quiet: bool, now: float) -> Iterator[Observation]:
    if session.origin == "agent" and session.state == "running":  # the pane may be its parent's
        return
    say = partial(
        Observation, kind="status", via="title", source="gemini", session_id=session.session_id, sampled=True
    )
    status, requests = _STATUS.get(title[:1]), situation_of(session).requests
    unconfirmed = [request.opened_at for request in requests if not request.confirmed]
    if status == "waiting" and unconfirmed:
        # Dated with the request, so that it cannot open another once an answer on its way has closed it.
        yield say(max(unconfirmed) + 0.001, value=status, agent=EVERY_AGENT)
    elif status == "waiting" and not requests:  # a shell command wants input, or a dialog fired no hook
        yield say(now, value=status, detail="question")
    elif status in ("busy", "idle") and (quiet or not unconfirmed):
        yield say(now, value=status, agent=EVERY_AGENT)

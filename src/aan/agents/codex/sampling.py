"""Finds what Codex's hooks and rollouts leave out: the moment of approval, and each thread's terminal."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import msgspec

from aan import terminals
from aan.agents.codex import install, screens, status
from aan.agents.codex.hooks import is_server
from aan.agents.protocol import Env
from aan.core.observations import Observation, Place, Process
from aan.core.sessions import Session
from aan.system import processes
lazy from aan.agents.codex import daemon
lazy from aan.agents.codex.daemon import Daemon

RETRY = 5.0
"""Seconds before a connection that failed is tried again."""


class _Link:
    """One connection to the daemon of one Codex folder, kept for the life of this process."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.daemon: Daemon | None = None
        self.failed_at = 0.0
        self.threads: dict[str, status.Json] = {}
        self.searched: set[tuple[object, ...]] = set()


_links: dict[Path, _Link] = {}


def sample(env: Env, sessions: Sequence[Session], now: float) -> list[Observation]:
    folder = install.folder(env)
    link = _links.setdefault(folder, _Link())
    with link.lock:
        # Each step of a session gets one search for its process, and one for its terminal.
        lost = [s for s in sessions if not _on_screen(s) and _search_key(s) not in link.searched]
        link.searched = {_search_key(s) for s in sessions if not _on_screen(s)}
        found = screens.holders([s for s in lost if not s.process], now) + _left(sessions, now)
        owners = {o.process for o in found} | {s.process for s in sessions}
        served = _daemon_process(folder) if sessions or link.daemon else None
        if served and (link.daemon or served in owners):  # so it has had a client
            theirs = [s for s in sessions if s.process == served]
            found += _listen(link, env, served, theirs, {s.id for s in lost}, now)
    for session in sessions:
        if session.place and not (link.daemon and session.process == served) and status.blocking(session):
            seen = status.from_title(session, terminals.title(session.place, env) or "", now)
            found += [seen] if seen else []
    return found


def locate(env: Env, session: Session) -> Place | None:
    """A terminal moves to another thread without a word, so this asks afresh."""
    owner = session.process or next(
        (o.process for o in screens.holders([session], session.activity_at)), None
    )
    if not owner or not owner.start or processes.start_of(owner.pid) != owner.start:
        return None
    if not is_server(owner):
        return session.place or screens.facts_of(owner.pid).place
    if owner != _daemon_process(folder := install.folder(env)):
        return None
    try:
        client = daemon.Daemon(folder)
        try:
            return screens.terminal(env, client, session).place
        finally:
            client.close()
    except daemon.FAILURES:
        return screens.by_title(env, session, session.title, screens.terminal_processes()).place


def _left(sessions: Sequence[Session], now: float) -> list[Observation]:
    """Without the daemon, a terminal that moves to another thread says nothing of the one that it leaves."""
    shown = [s for s in sessions if s.transcript and s.process and s.place and s.place.process == s.process]
    latest = {s.process: s for s in sorted(shown, key=lambda s: s.turn_at)}
    return [
        Observation(now, "exit", "process", "codex", s.session_id)
        for s in shown
        if s.state not in ("running", "waiting") and s.activity_at < latest[s.process].turn_at
    ]


def _on_screen(session: Session) -> bool:
    shown = session.place.process if session.place else None
    return bool(shown and processes.start_of(shown.pid) == shown.start)


def _search_key(session: Session) -> tuple[object, ...]:
    return (session.id, session.turn_at, session.state, session.process)


def _daemon_process(folder: Path) -> Process | None:
    try:
        pid = int(msgspec.json.decode((folder / "app-server-daemon" / "daemon.pid").read_bytes())["pid"])
    except OSError, ValueError, KeyError, TypeError:
        return None
    return Process(pid, start) if (start := processes.start_of(pid)) else None


def _listen(
    link: _Link, env: Env, served: Process, sessions: list[Session], lost: set[str], now: float
) -> list[Observation]:
    found: list[Observation] = []
    try:
        if not link.daemon:
            if 0 <= now - link.failed_at < RETRY:
                return []
            link.daemon = daemon.Daemon(install.folder(env))
            link.threads = {thread["id"]: thread for thread in link.daemon.threads()}
            for thread in link.threads.values():
                thread["prompted"] = thread["status"]["type"] == "active" or bool(thread.get("preview"))
                if thread["prompted"]:
                    found.append(status.from_daemon(thread, thread["status"], now, sampled=True))
        for message in link.daemon.notifications():
            message.setdefault("emittedAtMs", now * 1000)
            found += status.from_notification(message, link.threads, link.daemon.thread, served)
        for name in (name for session in sessions for name in status.unconfirmed(session, now)):
            if thread := link.daemon.thread(name):
                found.append(status.from_daemon(thread, thread["status"], now, sampled=True))
        for session in (s for s in sessions if s.id in lost):
            facts = screens.terminal(env, link.daemon, session)
            # The daemon runs a turn on without its terminal, and says "closed" only a minute after that.
            closed = session.place and not facts.place and session.state not in ("running", "waiting")
            say = partial(Observation, now, via="daemon", source="codex", session_id=session.session_id)
            found.append(say("exit") if closed else say("facts", facts=facts))
    except daemon.FAILURES:
        if link.daemon:
            link.daemon.close()
        link.daemon, link.failed_at = None, now
    return found

"""Finds the process that runs a Codex thread, and the terminal that shows it."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

lazy import psutil

from aan import terminals
from aan.agents import surroundings
from aan.agents.codex.hooks import is_server
from aan.agents.protocol import Env
from aan.core.observations import Facts, Observation, Process
from aan.core.sessions import Session
from aan.system import processes
lazy from aan.agents.codex.daemon import Daemon


def _codex_processes() -> Iterator[psutil.Process]:
    return (p for p in psutil.process_iter(["name"]) if (p.info["name"] or "").lower().startswith("codex"))


def holders(sessions: Sequence[Session], now: float) -> list[Observation]:
    """Without hooks, a thread's process is known by the rollout that it holds open."""
    if not sessions:
        return []
    found = []
    for process in _codex_processes():
        try:
            held = {Path(file.path).name for file in process.open_files()}
        except psutil.Error:
            continue
        owner = Process(process.pid, processes.start_of(process.pid))
        say = partial(Observation, now, "open", "process", "codex", process=owner)
        for session in sessions:
            if Path(session.transcript).name in held:
                found.append(say(session.session_id, facts=None if is_server(owner) else facts_of(owner.pid)))
    return found


def terminal_processes() -> list[psutil.Process]:
    return [
        p for p in _codex_processes() if not {"app-server", "exec"} & set(processes.arguments(p.pid)[1:2])
    ]


def facts_of(pid: int) -> Facts:
    return surroundings.describe(
        Process(pid, processes.start_of(pid)), processes.variables(pid, surroundings.VARIABLES)
    )


def _title(env: Env, facts: Facts) -> list[str]:
    """The parts of a terminal's title, without the spinner."""
    title = terminals.title(facts.place, env) if facts.place else None
    return [
        part.strip() for part in "".join(c for c in title or "" if not "\u2800" <= c <= "\u28ff").split("|")
    ]


def terminal(env: Env, client: Daemon, session: Session) -> Facts:
    """The terminal that shows the thread now. Empty facts if none does, or if it could be one of two."""
    thread, port = client.thread(session.session_id), client.terminal_port(session.session_id)
    name = thread.get("name") or session.title
    candidates = terminal_processes()
    for process in candidates if port else ():
        try:
            if not any(
                c.status == psutil.CONN_LISTEN and c.laddr and c.laddr.port == port
                for c in process.net_connections("tcp")
            ):
                continue
        except psutil.Error:
            continue
        # After /new, the threads that a terminal has left keep its port.
        facts = facts_of(process.pid)
        threads = [
            t
            for t in client.threads()
            if not t.get("parentThreadId") and client.terminal_port(t["id"]) == port
        ]
        named = [t for t in threads if t.get("name") in _title(env, facts)] if len(threads) > 1 else []
        shown = max(named or threads or [thread], key=lambda t: (t.get("recencyAt") or 0, t["id"]))
        if shown["id"] == session.session_id:
            return facts
        candidates = [other for other in candidates if other is not process]
    if port:  # it was resumed in a terminal other than the one that started it
        candidates = [p for p in candidates if "resume" in processes.arguments(p.pid)]
    return by_title(env, session, name, candidates)


def by_title(env: Env, session: Session, name: str, candidates: list[psutil.Process]) -> Facts:
    described = [(facts_of(p.pid), processes.arguments(p.pid)) for p in candidates]
    titled = [(facts, words) for facts, words in described if name and name in _title(env, facts)]
    resumed = [
        facts
        for facts, words in titled or described
        if session.session_id in words and (titled or len(_title(env, facts)) == 1)
    ]
    chosen = resumed or [facts for facts, _ in titled if Path(session.project).name in _title(env, facts)]
    return chosen[0] if len(chosen) == 1 else Facts()

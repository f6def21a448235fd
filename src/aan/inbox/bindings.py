"""Managed launches. A run has a record and a lock in the state folder, and its agent has `AAN_RUN`."""

import os
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from aan import terminals
from aan.context import Context
from aan.core.observations import Observation, Place, Process
from aan.core.sessions import Session
from aan.errors import AanError
from aan.store import sessions
from aan.system import files, locks, processes
lazy from aan.terminals import route, seats


class Run(Struct, frozen=True):
    id: str
    agent: str
    process: Process
    hints: dict[str, str]
    started_at: float

    @property
    def place(self) -> Place:
        return Place(self.process, self.hints)


class Binding(Struct, frozen=True):
    """A line of `aan bindings`."""

    run_id: str
    agent: str
    session_id: str | None
    """None until the agent reports one. Codex does so at the first prompt."""
    id: str | None
    pid: int
    tty: str
    pane: str
    status: str
    """`live`, or the code of the refusal that a jump would meet, such as `suspended`."""
    started_at: float


def register(ctx: Context, agent: str) -> str:
    """Bind this process. The lock stays with it across `exec`, and goes when it ends, however it ends."""
    prune(ctx)
    ctx.paths.create()
    _folder(ctx).mkdir(0o700, exist_ok=True)
    hints = {name: ctx.variables[name] for name in terminals.HINTS if name in ctx.variables}
    process = Process(os.getpid(), processes.start_of(os.getpid()))
    run = Run(secrets.token_hex(6), agent, process, hints, ctx.clock())
    lock = locks.Lock(str(_folder(ctx) / f"{run.id}.lock"))
    lock.acquire()
    if sys.platform != "win32" and lock.file is not None:
        import fcntl

        fcntl.fcntl(
            lock.file, fcntl.F_DUPFD, 100
        )  # inherited, and out of the way of a wrapper script's 3 to 9
    files.write_text(_folder(ctx) / f"{run.id}.json", msgspec.json.encode(run).decode())
    return run.id


def live(ctx: Context) -> list[Run]:
    """Oldest first."""
    runs = [run for path in _folder(ctx).glob("*.json") if (run := _load(path))]
    return sorted(runs, key=lambda run: run.started_at)


def listed(ctx: Context) -> list[Binding]:
    found = []
    for run in live(ctx):
        session, seat = session_of(ctx, run), seats.of(run.process.pid)
        try:
            pane, status = route.innermost(ctx.env, run.place).name, "live"
        except AanError as error:
            pane, status = "", error.code
        name, key = (session.session_id, session.id) if session else (None, None)
        tty = seat.tty if seat else ""
        found.append(
            Binding(run.id, run.agent, name, key, run.process.pid, tty, pane, status, run.started_at)
        )
    return found


def prune(ctx: Context) -> None:
    for path in _folder(ctx).glob("*.json"):
        if not _load(path):
            for ended in (path.with_suffix(".lock"), path):
                with suppress(OSError):
                    ended.unlink()


def session_of(ctx: Context, run: Run) -> Session | None:
    """The one that the agent was last in. An agent that it starts as a tool has its `AAN_RUN` too."""
    ranked = []
    for session in sessions.live(ctx.db):
        if session.run != run.id or session.source != run.agent:
            continue
        shown = session.place.process if session.place else None
        seat = seats.of_recorded(shown) if shown else None
        chain = [job.pid for job in (*seat.jobs, *seat.hosts)] if seat else []
        if not seat or run.process.pid in chain:  # else it has been resumed elsewhere, with no run
            depth = chain.index(run.process.pid) if seat else sys.maxsize
            entered_at = max([session.turn_at, *(o.at for o in session.evidence if o.kind == "open")])
            ranked.append((-depth, entered_at, session))
    return max(ranked, key=lambda entry: entry[:2])[2] if ranked else None


def without_late(ctx: Context, session: Session, batch: Sequence[Observation]) -> Sequence[Observation]:
    """Leave out what a run that has ended says about a session after a later run has taken it over."""
    named = {o.facts.run for o in batch if o.facts and o.facts.run}
    if not named or len(involved := (named | {session.run}) - {""}) == 1:
        return batch
    current = {run.id: run.started_at for run in live(ctx) if run.id in involved}
    since = min(current.values(), default=float("inf"))
    ended = named - current.keys()
    # The observations of one hook share its time.
    late = {(o.at, o.via) for o in batch if o.facts and o.facts.run in ended and o.at >= since}
    return [o for o in batch if (o.at, o.via) not in late]


def _folder(ctx: Context) -> Path:
    return Path(ctx.paths.state, "runs")


def _load(path: Path) -> Run | None:
    """None once it has ended. A child that the agent left behind can still hold the lock."""
    try:
        run = msgspec.json.decode(path.read_bytes(), type=Run)
    except OSError, msgspec.DecodeError:
        return None
    alive = processes.start_of(run.process.pid) == run.process.start
    return run if alive and locks.is_held(str(path.with_suffix(".lock"))) else None

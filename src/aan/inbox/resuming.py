"""Reopens a session that no terminal shows. To resume one that is open elsewhere would fork it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

lazy import psutil

from aan import agents
from aan.agents.protocol import Agent
from aan.context import Context
from aan.core.jumps import Jump
from aan.core.observations import Place
from aan.core.sessions import Session
from aan.errors import AanError
from aan.inbox import launch, reach
from aan.store import sessions
from aan.system import locks
from aan.system.shell import command_line
from aan.terminals import seats, tabs


def command(ctx: Context, session: Session) -> str:
    """For the person to copy. Empty if it would be unsafe."""
    agent = agents.get(session.source)
    if session.session_id.startswith("-") or (_owner(session) and (session.link or not agent.locate)):
        return ""
    moved = {
        name: value for name, value in _folders(ctx, agent, session).items() if value != ctx.env.get(name)
    }
    return command_line([agent.program, *agent.resume(session)], session.project, moved)


def doubt(ctx: Context, session: Session, place: Place | None) -> Jump | None:
    """Why a session that no terminal is known to show may still be open."""
    owner = _owner(session)
    alive = place and place.process and seats.of_recorded(place.process)
    if alive or (owner and not agents.get(session.source).locate):
        return Jump("refused", "It is running without a terminal that aan can reach.", code="no_terminal")
    recorded = session.place.process if session.place else None
    heir = seats.of(recorded.pid) if recorded and not seats.of_recorded(recorded) else None
    if heir and heir.tty:
        message = f"Its pid, {heir.job.pid}, now belongs to another process, on {heir.tty}."
        return Jump("refused", message, command(ctx, session), "pid_reused")
    if not owner and session.state in ("running", "waiting") and not (place and place.process):
        message = "It is in mid-turn, and its process is not known. If it is not open anywhere, resume it."
        return Jump("refused", message, command(ctx, session), "no_terminal")
    return None


def check(ctx: Context, session: Session) -> int | None:
    """The process that is reopening it already, if there is one. Raises if it cannot be resumed."""
    agent = agents.get(session.source)
    if session.session_id.startswith("-"):
        raise AanError(f"{agent.program} would take its id for an option.", "unsafe_argument")
    if not (pid := _reopened_by(ctx, session, agent)):
        launch.check(ctx, agent, session.project, agent.resume(session))
    return pid


def resume(ctx: Context, session: Session, describe: bool = False, tab: tabs.Tab | None = None) -> Jump:
    """In a new tab, unless one is given."""
    agent = agents.get(session.source)

    def action() -> Jump:
        if pid := check(ctx, session):
            return reach.focus_process(ctx, pid, describe)
        chosen = tab or reach.choose_tab(ctx, session.place)
        if not describe:
            # As the person would type it: a server that still runs the session must be joined, not bypassed.
            words = ["--as-given", agent.name, *agent.resume(session)]
            launch.start(ctx, chosen, words, session.project, _folders(ctx, agent, session))
        return Jump("resumed", f"{'Would resume' if describe else 'Resumed'} it in {chosen.name}.")

    lock = locks.Lock(os.path.join(ctx.paths.state, "resume.lock"))  # a double click must not resume twice
    if not lock.acquire(tabs.START_WAIT + 10):
        return Jump("refused", "Another session is still being resumed.", code="busy")
    try:
        return launch.offering(reach.attempt(action), command(ctx, session))
    finally:
        lock.release()


def _owner(session: Session) -> seats.Seat | None:
    """The process that still has the session open. It may be a server."""
    return seats.of_recorded(session.process) if session.process and session.state != "exited" else None


def _folders(ctx: Context, agent: Agent, session: Session) -> dict[str, str]:
    """The variables under which the agent finds the session. People keep a folder for each account."""
    env, transcript = ctx.env, Path(session.transcript)
    present = launch.folders(ctx, agent)

    def holds(variables: Mapping[str, str]) -> bool:
        moved = {name: value for name, value in {**env, **variables}.items() if value}
        if variables is not present and agent.folder(moved) == agent.folder(env):
            return False
        real = Path(os.path.realpath(transcript))
        return any(real.is_relative_to(os.path.realpath(files.root)) for files in agent.files(moved))

    usual = dict.fromkeys(present, "")
    others = (usual | {name: str(folder)} for name in agent.variables for folder in transcript.parents)
    return next(filter(holds, (present, usual, *others) if transcript.is_absolute() else ()), present)


def _reopened_by(ctx: Context, session: Session, agent: Agent) -> int | None:
    """A process that has not reported yet, but has the session's arguments or its transcript open.

    One that has reported may have moved to another session since, which its arguments do not show.
    """
    arguments, reported = set(agent.resume(session)), set()
    for known in (session, *sessions.live(ctx.db)):
        if known.place and known.place.process and (seat := seats.of_recorded(known.place.process)):
            reported |= {job.pid for job in (*seat.jobs, *seat.hosts)}
    found: list[seats.Seat] = []
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        named = any(agent.program in os.path.basename(word) or word == agent.name for word in words)
        ours = named and process.pid not in reported and seats.same_home(process.pid, ctx.env)
        if not ours or not (seat := seats.of(process.pid)):
            continue
        with suppress(psutil.Error):
            held = seat.tty and agent.program in seat.job.name and process.open_files()
            if arguments <= set(words) or session.transcript in [file.path for file in held or ()]:
                found.append(seat)
    # Its launchers have the same arguments. The one in the foreground is the one that can be verified.
    found.sort(key=lambda seat: (seat.job.group != seat.job.foreground, -len(seat.jobs)))
    return found[0].job.pid if found else None

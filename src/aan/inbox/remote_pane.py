"""A host's half of a remote jump: select a session's pane, and say which SSH connection shows it."""

import hashlib
import os
import subprocess
from collections.abc import Collection

from msgspec import Struct

from aan.context import Context
from aan.core.observations import Place
from aan.core.sessions import WORKFLOW, Session
from aan.errors import AanError
from aan.inbox import listing, reach, resuming
from aan.store import sessions
from aan.system import processes, programs
from aan.terminals import commands, route, seats, tabs, tmux

TAB = "AAN_TAB"
"""Set in a login that a follower's jump opened, to the token in that follower's ssh command."""


class Selection(Struct, frozen=True, tag="selection"):
    pane: str = ""
    tab: str = ""
    """One of the follower's own keys: that of the connection which shows the pane now."""
    attachable: bool = False
    resumable: bool = False
    refusal: str = ""


def tab_key(*facts: object) -> str:
    """Names an SSH connection by something that both of its ends can see."""
    return hashlib.sha256(" ".join(map(str, facts)).encode()).hexdigest()[:12]


def select(ctx: Context, key: str, known: Collection[str], describe: bool) -> Selection:
    """Only a client on one of the follower's own tabs is switched. Others may be someone else's."""
    try:
        if not (place := _find(ctx, key)[1]):
            return Selection(resumable=True)
        seat = route.verify(place)
        try:
            pane = route.innermost(ctx.env, place)
        except AanError:
            pane = None
        if not pane or not pane.attach:
            if tab := _tab(seat.job.pid, known):
                return Selection("its terminal", tab)
            raise AanError("It is in neither tmux nor zellij, nor in a terminal that is connected from here.")
        for client in sorted(pane.clients, key=lambda client: (not client.shows_pane, not client.on_session)):
            if client.pid and (tab := _tab(client.pid, known)):
                if not describe:
                    client.switch()
                return Selection(pane.name, tab, attachable=True)
        return Selection(pane.name, attachable=True)
    except AanError as error:
        return Selection(refusal=str(error))


def attach(ctx: Context, key: str, token: str) -> int:
    """Show the session on this terminal. Returns the exit status, once the person has left it."""
    session, place = _find(ctx, key)
    shown: list[subprocess.Popen[bytes]] = []

    def show(command: list[str]) -> None:
        shown.append(subprocess.Popen(command, env=ctx.variables | {TAB: token}))

    if place:
        pane = route.innermost(ctx.env, place)
        if not pane.attach:
            raise AanError("It is open in another terminal.", "no_terminal")
        pane.focus()
        show([commands.locate(ctx.env, pane.attach[0]), *pane.attach[1:]])
        if pane.attach[0] == "zellij":  # it can select a pane only for a client that is there
            commands.soon(lambda: route.innermost(ctx.env, place).clients, 10)
            route.innermost(ctx.env, place).focus()
    else:
        around = _multiplexer(ctx, session)
        here = tabs.Tab("this terminal", lambda command: show([*around, *command]))
        done = resuming.resume(ctx, session, tab=here)
        if not shown:
            raise AanError(done.message if done.code else "It is open in another terminal.", "no_terminal")
    ctx.close()
    return shown[0].wait()


def _find(ctx: Context, key: str) -> tuple[Session, Place | None]:
    """With no place if it has ended, and can be resumed."""
    listing.refresh(ctx)
    session = sessions.get(ctx.db, key)
    if not session or session.host:
        raise AanError("The session is no longer known there.", "unknown_session")
    if session.source == WORKFLOW:
        raise AanError("A script's task has no terminal.", "no_terminal")
    if reach.on_terminal(session, place := reach.place_of(ctx, session)):
        return session, place
    if session.link or session.archived:
        raise AanError("It can be opened only in its app, on that machine.", "no_terminal")
    if doubt := resuming.doubt(ctx, session, place):
        raise AanError(doubt.message, doubt.code)
    pid = resuming.check(ctx, session)
    return session, route.place_of(pid) if pid else None


def _multiplexer(ctx: Context, session: Session) -> list[str]:
    """A session that was in tmux goes back there, so that it outlives the connection."""
    hints = session.place.hints if session.place else {}
    if "TMUX_PANE" not in hints or not (program := programs.find("tmux", ctx.env)):
        return []
    socket = tmux.socket_of(hints)
    return [program, *(["-S", socket] if os.path.exists(socket) else []), "new-session", "--"]


def _tab(pid: int, known: Collection[str]) -> str:
    """The connection that has the process on its own tty. One in screen only inherits the variables."""
    if not (seat := seats.of(pid)):
        return ""
    seat = route.unwrapped(seat)
    found = processes.variables(pid, (TAB, "SSH_CONNECTION", "SSH_TTY"))
    provider = processes.variables(seat.hosts[0].pid, ("SSH_CONNECTION",)) if seat.tty and seat.hosts else {}
    if provider or (seat.tty and seat.tty != found.get("SSH_TTY")):
        return ""
    ends = found.get("SSH_CONNECTION", "").split()  # the client's address and port, then the server's
    keys = [found.get(TAB), *([tab_key(*ends), tab_key(*ends[1::2])] if len(ends) == 4 else [])]
    return next((key for key in keys if key and key in known), "")

"""tmux, on the socket that the pane recorded."""

import re
from functools import partial

from msgspec import Struct

from aan.errors import AanError
from aan.system import processes
from aan.terminals import commands
from aan.terminals.protocol import Client, Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

_PANE = "pane #{pane_tty} #{pane_id} #{pane_pid} #{pane_dead} #{session_id} #{pane_title}"
_CLIENT = (
    "client #{client_activity} #{client_pid} #{session_id} #{pane_id} "
    "#{client_flags} #{client_termfeatures} #{focus-events} #{client_name}"
)


class _Listed(Struct):
    tty: str
    id: str
    pid: str
    dead: str
    session: str
    title: str


class _Attached(Struct):
    activity: str
    pid: str
    session: str
    pane: str
    flags: str
    features: str
    focus_events: str
    name: str

    @property
    def is_control(self) -> bool:
        return "control-mode" in self.flags.split(",")

    @property
    def reports_focus(self) -> bool:
        """The flag starts out set, so it counts only where the terminal can report a change."""
        told = self.focus_events == "1" and "focus" in self.features.split(",")
        return told and "focused" in self.flags.split(",")


def socket_of(hints: Env) -> str:
    """`TMUX` is the socket, the server's pid and the session's number."""
    return hints.get("TMUX", "").rsplit(",", 2)[0]


def run(env: Env, socket: str, *words: str) -> str:
    """With no socket, the default server. A word that is ";" separates two commands."""
    # tmux also splits after any word that ends in ";". Without -u it hides all but ASCII.
    escaped = [re.sub(r"(?<=.);\Z", r"\\;", word, flags=re.S) for word in words]
    clean = {name: value for name, value in env.items() if name not in ("TMUX", "TMUX_PANE")}
    return commands.run(clean, "tmux", "-u", *(("-S", socket) if socket else ()), *escaped)


def _rows(listing: str, kind: str, columns: int) -> list[list[str]]:
    rows = [line.split(" ", columns) for line in listing.split("\n")]
    return [row[1:] for row in rows if row[0] == kind and len(row) == columns + 1]


def _clients(listing: str) -> list[_Attached]:
    """Those with a person behind them, the most recently used first."""
    found = sorted((_Attached(*row) for row in _rows(listing, "client", 8)), key=lambda c: -int(c.activity))
    found = [c for c in found if "suspended" not in c.flags.split(",")]
    # iTerm2 draws each pane as a session of its own. Any other client in control mode is a program.
    return [c for c in found if not c.is_control or processes.variables(int(c.pid), ("ITERM_SESSION_ID",))]


def find(env: Env, seat: Seat) -> Pane | None:
    socket = socket_of(seat.hints) or run(env, "", "display-message", "-p", "#{socket_path}").rstrip("\n")
    tmux = partial(run, env, socket)
    listing = tmux("list-panes", "-a", "-F", _PANE, ";", "list-clients", "-F", _CLIENT)
    pids = {str(job.pid) for job in seat.jobs}
    panes = (_Listed(*row) for row in _rows(listing, "pane", 6))
    # A window that is linked into several sessions is listed once for each.
    rows = [row for row in panes if row.tty == seat.tty and row.pid in pids and row.dead == "0"]
    if not rows:
        return None
    pane, sessions = rows[0].id, [row.session for row in rows]
    select = partial(tmux, "select-window", "-t", pane, ";", "select-pane", "-t", pane)

    def client(c: _Attached) -> Client:
        here = c.session in sessions
        if c.is_control:
            return Client(int(c.pid), select, c.pane == pane, hints={"MIRRORED_PANE": pane})
        target = f"{c.session if here else sessions[0]}:.{pane}"
        switch = partial(tmux, "switch-client", "-c", c.name, "-t", target)
        return Client(int(c.pid), switch, c.pane == pane, here, c.reports_focus)

    return Pane(
        f"tmux pane {pane}",
        focus=select,
        title=lambda: rows[0].title,
        clients=tuple(client(c) for c in _clients(listing) if not c.is_control or c.session in sessions),
        attach=("tmux", "-S", socket, "attach-session", "-t", pane),
    )


def opener(env: Env, hints: Env) -> Opener:
    tmux = partial(run, env, socket_of(hints))
    clients = _clients(tmux("list-clients", "-F", _CLIENT))
    if not clients:
        raise AanError("No terminal is attached to tmux.", "not_attached")
    return lambda command: tmux("new-window", "-t", f"{clients[0].session}:", "--", *command)


TERMINAL = Terminal("tmux", "run for real in CI", find, opener)

"""zellij. Before 0.44.1 it cannot focus a pane by its id, so the focus is walked there."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

lazy import psutil

from aan.errors import AanError
from aan.system import processes
from aan.terminals import commands, peers, seats
from aan.terminals.protocol import Client, Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

Action = Callable[..., str]
_MOST_PANES = 64
_NOT_CLIENTS = {"--server", "action", "ac", "run", "r", "pipe", "web", "watch", "list-sessions", "ls"}
_LAYOUT = """layout {
    pane size=1 borderless=true { plugin location="tab-bar"; }
    pane name="aan" focus=true close_on_exit=true command=%s { args %s; }
    pane size=1 borderless=true { plugin location="status-bar"; }
}
"""


def _action(env: Env, hints: Env) -> Action:
    own = {name: value for name, value in env.items() if not name.startswith("ZELLIJ_PANE")}
    own |= {name: hints[name] for name in ("ZELLIJ_SOCKET_DIR",) if name in hints}
    return partial(commands.run, own, "zellij", f"--session={hints['ZELLIJ_SESSION_NAME']}", "action")


def _focused(action: Action) -> list[str]:
    """The pane that each client is in. Under a heading, a line is the client, its pane and a command."""
    rows = [line.split() for line in action("list-clients").splitlines()]
    return [row[1] for row in rows if len(row) > 1 and row[0].isdecimal()]


def _verified(env: Env, seat: Seat) -> Action | None:
    # zellij does not tell a pane's tty. Its server is the parent of the pane's process, and gave that its id.
    name, number = seat.hints["ZELLIJ_SESSION_NAME"], seat.hints["ZELLIJ_PANE_ID"]
    server = processes.arguments(seat.hosts[0].pid) if seat.hosts else []
    given = processes.variables(seat.jobs[-1].pid, ("ZELLIJ_PANE_ID",)).get("ZELLIJ_PANE_ID", number)
    if server[1:2] != ["--server"] or os.path.basename(server[-1]) != name or given != number:
        return None
    # The socket is <folder>/<version>/<session>, and a login service may not have the folder's variables.
    return _action(env, seat.hints | {"ZELLIJ_SOCKET_DIR": os.path.dirname(os.path.dirname(server[-1]))})


def may_be_focused(env: Env, seat: Seat) -> bool:
    action = _verified(env, seat)
    return action is not None and f"terminal_{seat.hints['ZELLIJ_PANE_ID']}" in _focused(action)


def find(env: Env, seat: Seat) -> Pane | None:
    if not (action := _verified(env, seat)):
        return None
    name, number = seat.hints["ZELLIJ_SESSION_NAME"], seat.hints["ZELLIJ_PANE_ID"]
    pane = f"terminal_{number}"
    focused = _focused(action)
    focus = partial(_focus, action, pane)
    # Which line is which process is not told, so a client counts as showing the pane only if all do.
    shown = set(focused) == {pane}
    pids = (_client_pids(seat.hosts[0].pid, name, len(focused)) or [0]) if focused else []
    return Pane(
        f"zellij pane {number}",
        focus=focus if focused else lambda: None,
        clients=tuple(Client(pid, focus, shown) for pid in pids),
        attach=("zellij", "attach", "--", name),
    )


def _client_pids(server: int, name: str, count: int) -> list[int]:
    """zellij does not tell them. A client's arguments may name no session, or one that it has left."""
    clients = {}
    for process in psutil.process_iter(["name"]):
        words = processes.arguments(process.pid)[1:] if process.info["name"] == "zellij" else ["--server"]
        seat = None if _NOT_CLIENTS & set(words) else seats.of(process.pid)
        if (
            seat
            and seat.has_terminal
            and seats.same_home(process.pid, processes.variables(server, seats.HOME))
        ):
            clients[process.pid] = {word.removeprefix("--session=") for word in words}
    if (known := peers.connected(server, clients)) is not None:
        return known
    return list(clients) if len(clients) == count else [pid for pid in clients if name in clients[pid]]


def _focus(action: Action, pane: str) -> None:
    if pane in _focused(action):
        return
    if "focus-pane-id" in action("--help"):
        action("focus-pane-id", pane)
    else:
        _walk(action, pane)
    if not commands.soon(lambda: pane in _focused(action), 2):
        raise AanError("zellij did not move its focus to the pane.", "terminal_failed")


def _walk(action: Action, pane: str) -> None:
    """Each of these is a full circle, so the focus is back where it was if the pane is not found."""

    def circle(step: str, most: int, visit: Callable[[], bool]) -> bool:
        first = _focused(action)
        for _ in range(most):
            if visit():
                return True
            action(step)
            if _focused(action) == first:
                break
        return False

    def panes() -> bool:
        return circle("focus-next-pane", _MOST_PANES, lambda: pane in _focused(action))

    def layers() -> bool:
        # In a tab with no floating pane, the toggle would open one.
        tab = re.search(r"^    tab [^\n]* focus=true.*?^    }", action("dump-layout"), re.M | re.S)
        return circle("toggle-floating-panes", 2, panes) if tab and "floating_panes {" in tab[0] else panes()

    if not circle("go-to-next-tab", len(action("query-tab-names").splitlines()), layers):
        message = "This zellij cannot reach that pane, which is behind another. That needs zellij 0.44.1."
        raise AanError(message, "terminal_failed")


def opener(env: Env, hints: Env) -> Opener:
    action = _action(env, hints)
    if not _focused(action):
        raise AanError("No terminal is attached to zellij.", "not_attached")

    def open_tab(command: list[str]) -> None:
        # Only newer versions take a tab's command as arguments. All take a layout, with JSON's strings.
        program, *words = (json.dumps(word, ensure_ascii=False) for word in command)
        with tempfile.TemporaryDirectory() as folder:
            layout = Path(folder, "aan.kdl")
            layout.write_text(_LAYOUT % (program, " ".join(words)), "utf-8")
            action("new-tab", "--layout", str(layout))

    return open_tab


TERMINAL = Terminal("zellij", "run for real in CI", find, opener, may_be_focused)

"""WezTerm, through `wezterm cli`. That selects a tab and a pane, and leaves the window where it is."""

import os
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from aan.terminals import commands
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

_IN_BUNDLE = "/Applications/WezTerm.app/Contents/MacOS/wezterm"


class _Pane(Struct):
    pane_id: int
    title: str = ""
    window_title: str = ""
    tty_name: str | None = None


class _Client(Struct):
    focused_pane_id: int | None = None


def _cli(env: Env, hints: Env) -> Callable[..., str]:
    own = {**env, **{name: hints[name] for name in ("WEZTERM_UNIX_SOCKET",) if name in hints}}
    program = _IN_BUNDLE if os.path.exists(_IN_BUNDLE) else "wezterm"
    return partial(commands.run, own, program, "cli", "--no-auto-start")


def _panes(cli: Callable[..., str]) -> list[_Pane]:
    return commands.parse(cli("list", "--format", "json"), list[_Pane], "wezterm")


def find(env: Env, seat: Seat) -> Pane | None:
    cli = _cli(env, seat.hints)

    def holds(pane: _Pane) -> bool:
        if seat.tty:
            return pane.tty_name == seat.tty
        # Windows has no ttys. There, the id counts if the process descends from WezTerm.
        hosted = any("wezterm" in host.name.lower() for host in seat.hosts)
        return hosted and str(pane.pane_id) == seat.hints["WEZTERM_PANE"]

    if not (pane := next(filter(holds, _panes(cli)), None)):
        return None

    def is_focused() -> bool:
        clients = commands.parse(cli("list-clients", "--format", "json"), list[_Client], "wezterm")
        return any(client.focused_pane_id == pane.pane_id for client in clients)

    return Pane(
        f"WezTerm pane {pane.pane_id}",
        partial(cli, "activate-pane", "--pane-id", str(pane.pane_id)),
        is_focused,
        lambda: pane.title,
        raises_window=False,
        window_title=pane.window_title,
    )


def opener(env: Env, hints: Env) -> Opener:
    cli = _cli(env, hints)
    ids = [str(pane.pane_id) for pane in _panes(cli)]
    beside = [pane for pane in ids if pane == hints.get("WEZTERM_PANE")] or ids
    where = ["--pane-id", beside[0]] if beside else ["--new-window"]
    return lambda command: cli("spawn", *where, "--", *command)


TERMINAL = Terminal("WezTerm", "built from documentation, not run", find, opener)

"""Finds a seat's window by the process that owns it, on whichever desktop that is."""

import sys
from collections.abc import Iterator

from aan import terminals
from aan.errors import AanError
from aan.terminals import commands, seats
from aan.terminals.protocol import Desktop, Env, Pane, Window
from aan.terminals.seats import Seat

RAISE_WAIT = 2.0


def display(env: Env, hints: Env) -> dict[str, str]:
    """The environment, on the display that the hints name. A login service may have none of its own."""
    shown = {name: hints[name] for name in terminals.DISPLAY_HINTS if name in hints}
    if not {"DISPLAY", "WAYLAND_DISPLAY"} & shown.keys():
        return dict(env)
    return {name: value for name, value in env.items() if name not in terminals.DISPLAY_HINTS} | shown


def desktops(env: Env) -> Iterator[Desktop]:
    return map(terminals.desktop, terminals.suggested(terminals.DESKTOPS, {**env, "PLATFORM": sys.platform}))


def is_on_desktop(env: Env, seat: Seat) -> bool:
    return not seat.hints.get("SSH_TTY") and any(desktops(display(env, seat.hints)))


def find(env: Env, seat: Seat, title: str = "") -> Pane | None:
    """None if the seat has no window. If it should have one that cannot be found, this raises."""
    if seat.hints.get("SSH_TTY") or not seat.owners:
        return None
    env, problems, answered = display(env, seat.hints), [], False
    for desktop in desktops(env):
        try:
            found = desktop.windows(env, [owner.pid for owner in seat.owners])
        except AanError as error:
            problems.append(f"{error} {desktop.fix}".strip())
            continue
        if found:
            return _pane(env, desktop, _choose(seat, found, title), seat)
        answered = answered or desktop.label != "X11" or "WAYLAND_DISPLAY" not in env
    if not answered and _is_graphical(seat.hints):
        reason = problems[0] if problems else "It offers no way to do that."
        raise AanError(f"This desktop cannot raise a window for aan. {reason}", "no_window_control")
    return None


def may_be_focused(env: Env, seat: Seat) -> bool:
    """One question to the desktop, which is usually enough to say no."""
    env, pids = display(env, seat.hints), {owner.pid for owner in seat.owners}
    desktop = next(desktops(env), None)
    return bool(desktop and (active := desktop.active(env)) and active.pid in pids)


def _is_graphical(hints: Env) -> bool:
    named = hints.get("TERM_PROGRAM", "tmux") != "tmux" or {"WINDOWID", "VTE_VERSION"} & hints.keys()
    return "WAYLAND_DISPLAY" in hints or bool("DISPLAY" in hints and named)


def _choose(seat: Seat, found: list[Window], title: str) -> Window:
    owner = next(owner for owner in seat.owners if any(window.pid == owner.pid for window in found))
    own = [window for window in found if window.pid == owner.pid]
    own = [window for window in own if window.id == seat.hints.get("WINDOWID")] or own
    own = [window for window in own if title and window.title == title] or own
    if len(own) > 1:
        message = f"{owner.program} has {len(own)} windows, and does not say which holds the session."
        raise AanError(
            f"{message} Agents that run in tmux or zellij can always be told apart.", "ambiguous_window"
        )
    return own[0]


def _pane(env: Env, desktop: Desktop, window: Window, seat: Seat) -> Pane:
    def is_focused() -> bool:
        active = desktop.active(env)
        return active is not None and active.id == window.id

    def focus() -> None:
        desktop.focus(env, window)
        if not commands.soon(is_focused, RAISE_WAIT):
            raise AanError(f"{desktop.label} did not let aan raise the window.", "no_window_control")

    owner = next(owner for owner in seat.owners if owner.pid == window.pid)
    exact = bool(seat.tty) and seats.ttys_under(owner.pid) == {seat.tty}
    name = f"the {owner.program} {desktop.reach}"
    return Pane(name, focus, is_focused, lambda: window.title if exact and window.title else None, exact)

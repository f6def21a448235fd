"""What a back end provides. Any step that cannot be taken raises `AanError`, with the reason."""

from collections.abc import Callable, Collection, Mapping
from typing import Literal

from msgspec import Struct

from aan.core.checks import Proof
from aan.terminals.seats import Seat

Env = Mapping[str, str]
Opener = Callable[[list[str]], object]
"""Runs a command in a new tab. The command is always aan's own starter, never text from a session."""


class Client(Struct, frozen=True):
    """A process that shows a multiplexer in some other terminal."""

    pid: int
    """0 if it cannot be told."""
    switch: Callable[[], object]
    """Make it show the pane."""
    shows_pane: bool
    on_session: bool = True
    reports_focus: bool = False
    """Its terminal has said that it has the focus. That works over SSH too."""
    hints: dict[str, str] = {}
    """Added to its own, for the terminal around it."""


class Pane(Struct, frozen=True):
    """A pane, tab or window that is known to hold the seat."""

    name: str
    focus: Callable[[], object]
    """In a multiplexer, this selects the pane for whoever attaches next."""
    is_focused: Callable[[], bool] = lambda: False
    title: Callable[[], str | None] = lambda: None
    exact: bool = True
    """False for a window in which the seat may be any of several tabs."""
    raises_window: bool = True
    """False if `focus` and `is_focused` stop at the tab, and leave the window to the desktop."""
    window_title: str = ""
    """Tells the desktop which window is meant, when one process has several."""
    clients: tuple[Client, ...] = ()
    """Of a multiplexer, the most recently used first."""
    attach: tuple[str, ...] = ()
    """Of a multiplexer: the command that shows the pane in another terminal."""


class Terminal(Struct, frozen=True):
    label: str
    proof: Proof
    find: Callable[[Env, Seat], Pane | None]
    """Verify. None if the seat is not in this terminal, as when its variables are stale or have leaked."""
    opener: Callable[[Env, Env], Opener] | None = None
    """For the terminal that the hints, the second argument, name. It raises if that is out of reach."""
    may_be_focused: Callable[[Env, Seat], bool] = lambda env, seat: True
    """A quick test that spares a slow `find`, for an alert that is waiting to go out."""
    reach: Literal["pane", "tab", "window"] = "pane"


class Window(Struct, frozen=True):
    id: str
    pid: int
    title: str = ""


class Desktop(Struct, frozen=True):
    label: str
    proof: Proof
    windows: Callable[[Env, Collection[int]], list[Window]]
    """Those that belong to these processes."""
    active: Callable[[Env], Window | None]
    focus: Callable[[Env, Window], object]
    program: str = ""
    fix: str = ""
    """What to install if it does not answer."""
    reach: Literal["window", "app"] = "window"

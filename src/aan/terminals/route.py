"""The way from a process to the screen: its pane, the client that shows that, its tab, its window.

Variables only say which terminals to ask. A pane counts once its terminal confirms that it holds the
process's tty, and that is asked afresh for each step outward.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from aan import terminals
from aan.core.observations import Place, Process
from aan.errors import AanError
from aan.system import processes
from aan.terminals import seats, windows
from aan.terminals.protocol import Client, Env, Pane
from aan.terminals.seats import Job, Seat

DEEPEST = 4
"""How many terminals may be nested. A multiplexer can be attached from inside itself."""
_RELAYS = ("sudo", "su", "doas", "script", "asciinema", "expect", "rlwrap")
"""They run a program on a tty of their own, and show nothing else in the pane that they are in."""
_EDITORS = ("nvim", "vim", "emacs")
"""They have terminals inside them, among other buffers."""


class Route(Struct, frozen=True):
    names: tuple[str, ...] = ()
    steps: tuple[Callable[[], object], ...] = ()
    """One for each name, innermost first."""
    exact: bool = True
    """False if it ends at a window with several tabs."""
    attach: tuple[str, ...] = ()
    """If it ends at a multiplexer that no terminal shows: the command that would show it."""
    obstacle: str = ""
    """Why the last window cannot be raised."""

    def __str__(self) -> str:
        return " in ".join(self.names)


def place_of(pid: int) -> Place:
    return Place(Process(pid, processes.start_of(pid)), processes.variables(pid, terminals.HINTS))


def verify(place: Place) -> Seat:
    """The seat of the very process that was recorded, if it is there to be met."""
    process = place.process
    if not process:
        raise AanError("Its process is not known, so its pane cannot be verified.", "no_terminal")
    if not (seat := seats.of_recorded(process, place.hints)):
        raise AanError(f"Its process, {process.pid}, has ended.", "process_gone")
    if seat.job.stopped:
        raise AanError("It is suspended. Bring it back with `fg` in its terminal.", "suspended")
    if not seat.has_terminal:
        raise AanError("It runs without a terminal.", "no_terminal")
    if seat.job.group != seat.job.foreground:
        raise AanError("It is in the background. Bring it back with `fg` in its terminal.", "in_background")
    return seat


def unwrapped(seat: Seat) -> Seat:
    """The seat of the sudo, or the like, that this one is under. Itself if there is none."""
    host = seat.hosts[0] if seat.hosts else None
    if host and host.tty and host.program in _RELAYS:
        return unwrapped(verify(Place(place_of(host.pid).process, seat.hints)))
    return seat


def innermost(env: Env, place: Place) -> Pane:
    return _holder(env, verify(place))[1]


def plan(env: Env, place: Place) -> Route:
    """Verify the whole way, and change nothing."""
    return plan_from(env, verify(place))


def plan_from(env: Env, seat: Seat) -> Route:
    return _outward(env, *_holder(env, seat), DEEPEST)


def follow(route: Route) -> None:
    """A failure after the pane was selected has the code `window_not_raised`."""
    for index, step in enumerate(route.steps):
        try:
            step()
        except AanError as error:
            if not index:
                raise
            raise AanError(f"Selected {route.names[0]}. {error}", "window_not_raised") from None
    if route.obstacle:
        raise AanError(f"Selected {route}. {route.obstacle}", "window_not_raised")


def is_watched(env: Env, place: Place) -> bool:
    """True only if every pane, tab and window on the way has the focus."""
    try:
        return bool(_has_focus(env, verify(place), DEEPEST))
    except AanError:
        return False


def _pane(env: Env, seat: Seat, problems: list[AanError]) -> Pane | None:
    for name in terminals.suggested(terminals.TERMINALS, seat.hints):
        try:
            if pane := terminals.terminal(name).find(env, seat):
                return pane
        except AanError as error:
            if error.code == "not_permitted":  # the person can put that right, so it is not worked around
                raise
            problems.append(error)
    return None


def _holder(env: Env, seat: Seat) -> tuple[Seat, Pane]:
    """The innermost pane or window around the seat."""
    problems: list[AanError] = []
    pane = _pane(env, seat, problems)
    try:
        pane = pane or windows.find(env, seat)
    except AanError as error:
        problems.append(error)
    if pane:
        return seat, pane
    if (outer := unwrapped(seat)) is not seat:
        return _holder(env, outer)
    if editor := _editor(seat):
        outer, pane = _holder(env, verify(place_of(editor.pid)))
        return outer, replace(pane, exact=False, title=lambda: None)
    if problems:
        raise problems[0]
    where = f"on {seat.tty}, under {seat.hosts[0].program}" if seat.tty and seat.hosts else "on a console"
    if named := terminals.suggested(terminals.TERMINALS, seat.hints):
        label = terminals.terminal(named[0]).label
        raise AanError(
            f"The {label} that it recorded has no pane that holds it. It is {where}.", "stale_pane"
        )
    raise AanError(f"It is {where}, where aan cannot reach it.", "no_terminal")


def _editor(seat: Seat) -> Job | None:
    """The editor that the seat is inside, if that is on a terminal. Neovim is two processes."""
    inside = seat.owners and all(owner.program.startswith(_EDITORS) for owner in seat.owners)
    return seat.owners[-1] if inside and seat.owners[-1].tty else None


def _outward(env: Env, seat: Seat, pane: Pane, depth: int) -> Route:
    if pane.attach and not pane.clients:
        return Route((pane.name,), (pane.focus,), pane.exact, pane.attach)
    if pane.attach:
        return _through_client(env, seat, pane, depth)
    here = Route((pane.name,), (pane.focus,), pane.exact)
    if pane.raises_window:
        return here
    try:
        window = windows.find(env, seat, pane.window_title)
    except AanError as error:
        return here if _is_inside(env, seat) else Route(here.names, here.steps, obstacle=str(error))
    return Route((*here.names, window.name), (*here.steps, window.focus), here.exact) if window else here


def _through_client(env: Env, seat: Seat, pane: Pane, depth: int) -> Route:
    """A client that is on the pane's session and can be raised, or else the one that was used last."""
    routes: dict[int, Route] = {}
    nearest = sorted(pane.clients, key=lambda client: (not client.shows_pane, not client.on_session))
    for client in [*(client for client in nearest if client.on_session), pane.clients[0]]:
        if client.pid not in routes:
            routes[client.pid] = _around(env, client, depth - 1)
        if (outer := routes[client.pid]).steps and not outer.obstacle:
            break
    obstacle = "" if client.reports_focus or _is_inside(env, seat) else outer.obstacle
    exact = pane.exact and outer.exact
    return Route((pane.name, *outer.names), (client.switch, *outer.steps), exact, outer.attach, obstacle)


def _around(env: Env, client: Client, depth: int) -> Route:
    if not depth or not client.pid:
        return Route()
    try:
        return _outward(env, *_holder(env, _seat_of(client)), depth)
    except AanError as error:
        blocked = error.code in ("no_window_control", "ambiguous_window", "not_permitted")
        return Route(obstacle=str(error) if blocked else "")


def _seat_of(client: Client) -> Seat:
    place = place_of(client.pid)
    return verify(Place(place.process, place.hints | client.hints))


def _is_inside(env: Env, seat: Seat) -> bool:
    """Whether the person asked from the same terminal, whose window then needs no raising."""
    servers = ("TMUX", "ZELLIJ_SESSION_NAME", "WEZTERM_UNIX_SOCKET")
    ours, theirs = (
        [hints.get(name, "").rsplit(",", 2)[0] for name in servers] for hints in (env, seat.hints)
    )
    return any(mine and mine == other for mine, other in zip(ours, theirs, strict=True))


def _has_focus(env: Env, seat: Seat, depth: int) -> bool | None:
    """None if nothing can tell."""
    named = [terminals.terminal(name) for name in terminals.suggested(terminals.TERMINALS, seat.hints)]
    if named and all(one.reach == "window" for one in named):
        return None
    if not named and not windows.is_on_desktop(env, seat):
        return None
    if not (
        any(one.may_be_focused(env, seat) for one in named) if named else windows.may_be_focused(env, seat)
    ):
        return False
    seat, pane = _holder(env, seat)
    if pane.attach:
        focused = any(c.shows_pane and _client_has_focus(env, c, depth - 1) for c in pane.clients)
    elif (focused := pane.is_focused()) and not pane.raises_window:
        if not (window := windows.find(env, seat, pane.window_title)):
            return None
        focused = window.is_focused()
    return focused and (pane.exact or None)


def _client_has_focus(env: Env, client: Client, depth: int) -> bool:
    """What the client reports comes second: it is stale if reporting was switched on after it attached."""
    try:
        known = _has_focus(env, _seat_of(client), depth) if depth and client.pid else None
    except AanError:
        known = None
    return client.reports_focus if known is None else known

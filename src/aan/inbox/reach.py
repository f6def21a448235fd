"""What a jump does on this machine: go to the terminal that holds a process, or open a new tab."""

from collections.abc import Callable, Mapping
from pathlib import Path

from aan import agents, terminals
from aan.context import Context
from aan.core.jumps import Jump
from aan.core.observations import Place
from aan.core.sessions import WORKFLOW, Session
from aan.errors import AanError
from aan.store import sessions
from aan.system import programs
from aan.system.shell import command_line
from aan.terminals import route, seats
lazy from aan.terminals import commands, tabs
lazy from aan.terminals.tabs import Tab


def surroundings(ctx: Context) -> dict[str, str]:
    """The environment of whoever asks. Nobody asks from the pane that the service was started in."""
    dropped = set(terminals.HINTS) - set(terminals.DISPLAY_HINTS) if ctx.is_service else ()
    return {name: value for name, value in ctx.env.items() if name not in dropped}


def attempt(action: Callable[[], Jump], command: str = "") -> Jump:
    """A refusal is an answer, and not an error. `command` does by hand what `action` does."""
    try:
        return action()
    except AanError as error:
        return Jump("refused", str(error), command, error.code)


def place_of(ctx: Context, session: Session) -> Place | None:
    """Where a local agent's session is on screen now. Its adapter may know better than the record."""
    if session.host or session.source == WORKFLOW:
        return None
    locate = agents.get(session.source).locate
    if locate:
        return locate(ctx.env, session)
    return None if session.state == "exited" else session.place


def focus_place(ctx: Context, place: Place, describe: bool = False) -> Jump:
    return attempt(lambda: _focus(ctx, place, describe))


def focus_process(ctx: Context, pid: int, describe: bool = False) -> Jump:
    return focus_place(ctx, route.place_of(pid), describe)


def on_terminal(session: Session, place: Place | None) -> bool:
    """Whether its process is alive, and is one that a person meets in a terminal."""
    seat = seats.of_recorded(place.process, place.hints) if place and place.process else None
    return seat is not None and (seats.takes_keys(seat) if session.link else seat.has_terminal)


def choose_tab(ctx: Context, near: Place | None = None) -> Tab:
    """In the terminal of whoever asks, or else in one that the person's agents are in."""
    if ctx.variables.get("AAN_DEMO"):
        raise AanError("This is sample data, so nothing is started.", "demo")
    env = surroundings(ctx)
    others = sorted(sessions.live(ctx.db), key=lambda session: -session.activity_at)
    known = [place.hints for place in (near, *(session.place for session in others[:8])) if place]
    return tabs.choose(env, [env, *known, ctx.env])


def run_in(ctx: Context, tab: Tab, command: list[str], folder: str, variables: Mapping[str, str]) -> None:
    """The tab also gets the variables that say where aan is. An empty one is taken away."""
    env = surroundings(ctx)
    given: dict[str, str] = {name: env[name] for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME") if name in env}
    if ctx.paths.state == f"{ctx.paths.database}.d":
        given["AAN_DB"] = ctx.paths.database
    order = tabs.Order(command, folder, {**given, **variables}, programs.search_path(env))
    tabs.start(env, tab, order, Path(ctx.paths.state, "tickets"))


def _focus(ctx: Context, place: Place, describe: bool) -> Jump:
    env = surroundings(ctx)
    way = route.plan(env, place)
    if way.attach:
        return attempt(lambda: _attach(ctx, place, way, describe), command_line(way.attach))
    if describe and way.obstacle:
        raise AanError(f"Would select {way}. {way.obstacle}", "window_not_raised")
    if not describe:
        route.follow(way)
    caveat = "" if way.exact else " It cannot be asked for a tab, so pick the tab yourself."
    return Jump("focused", f"{'Would go' if describe else 'Went'} to {way}.{caveat}")


def _attach(ctx: Context, place: Place, way: route.Route, describe: bool) -> Jump:
    """No terminal shows the multiplexer, so one is opened for it."""
    env = surroundings(ctx)
    program, *words = way.attach
    unnested = dict.fromkeys(("TMUX", "TMUX_PANE", "ZELLIJ", "ZELLIJ_SESSION_NAME"), "")
    try:
        tab = choose_tab(ctx, place)
        if not describe:
            run_in(ctx, tab, [commands.locate(env, program), *words], ctx.paths.home, unnested)
    except AanError as error:
        raise AanError(f"It is in {way}, to which no terminal is attached. {error}", "not_attached") from None
    if not describe:
        if not commands.soon(lambda: not route.plan(env, place).attach, 10):
            raise AanError(f"{program} did not attach in {tab.name}.", "not_attached")
        route.follow(route.plan(env, place))
    return Jump("focused", f"{'Would attach' if describe else 'Attached'} to {way} in {tab.name}.")

"""What an adapter provides. It only reads an agent's data, and returns observations."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from aan.agents.launcher import Launcher
from aan.agents.reading import File
from aan.core.checks import Check, Proof
from aan.core.observations import Observation, Place
from aan.core.sessions import Session

Env = Mapping[str, str]


class Capture(Struct, frozen=True):
    """What the hook takes from a payload. Names are dotted paths; values from a list are joined by lines."""

    keep: tuple[str, ...]
    """Written to the spool as they are, so never a field that can hold a prompt, a reply or an argument."""
    digest: tuple[str, ...] = ()
    """Written as a short digest, under `#name`."""
    prefixes: tuple[tuple[str, str], ...] = ()
    """`^name` is written if the field starts with the prefix."""
    variables: tuple[str, ...] = ()
    """Of the environment, besides the terminal's and aan's own."""


class HookEvent(Struct, frozen=True):
    """A file of the spool."""

    source: str
    at: float
    pid: int = 0
    """The agent's, or 0 where the shell cannot tell."""
    fields: dict[str, str] = {}
    env: dict[str, str] = {}


class Edit(Struct, frozen=True):
    path: Path
    text: str | None
    """The whole new content, or None to delete the file."""


class Observer(Struct, frozen=True):
    capture: Capture
    translate: Callable[[HookEvent, Env], Iterable[Observation]]
    plan: Callable[[Env, Launcher | None], list[Edit]]
    """The edits that install it, or with None that remove it. There are none if that is already so."""
    commands: Callable[[Env], list[str]]
    """The shell commands that are installed now. `aan doctor` runs them."""
    checks: Callable[[Env], list[Check]] = lambda env: []
    """What else must be right for the installed observer to run. Setup shows those that are not."""


class Files(Struct, frozen=True):
    """A family of an agent's files. `read` is called for each one that is new or has changed."""

    root: Path
    pattern: str
    """Relative to `root`, with `/` between its parts, and no `**`."""
    read: Callable[[File], Iterable[Observation]]
    pinned: int = 1
    """Entries down to this depth are looked at on every read of the inbox, so they must be few."""


class Agent(Struct, frozen=True):
    name: str
    program: str
    proof: Proof
    folder: Callable[[Env], Path]
    """Its settings. The agent counts as installed if this or its program exists."""
    files: Callable[[Env], list[Files]]
    resume: Callable[[Session], list[str]]
    """The arguments after the program that reopen a session, from its project folder."""
    observer: Observer | None = None
    variables: tuple[str, ...] = ()
    """Those that move its folders. Setup saves them for a login service."""
    sample: Callable[[Env, Sequence[Session], float], Iterable[Observation]] | None = None
    """Looks up what no hook or file reports. The service calls it with the live sessions and the
    time: about twice a second while one waits, and every few seconds otherwise."""
    locate: Callable[[Env, Session], Place | None] | None = None
    """Where the session is on screen now, if `Session.place` may be wrong or missing. None if nowhere."""
    launch_arguments: tuple[str, ...] = ()
    """What `aan run` adds, so that the agent's hooks run in its own terminal."""

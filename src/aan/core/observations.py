"""What a source says about a session, in words that are the same for every agent."""

from typing import Literal

from msgspec import Struct

Origin = Literal["user", "agent"]
Kind = Literal["facts", "open", "turn", "review", "ask", "answer", "status", "end", "exit", "gone"]

EVERY_AGENT = "*"
"""As `Observation.agent`: the session with all its subagents."""

PROMPT_TITLE, GENERATED_TITLE, CHOSEN_TITLE = 1, 2, 3


class Process(Struct, frozen=True, array_like=True, gc=False):
    """`start` tells a reused pid apart. It is empty for a process that had ended before we looked."""

    pid: int
    start: str


class Place(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where the person meets a session: the process on the terminal, and the terminal's variables."""

    process: Process | None = None
    hints: dict[str, str] = {}


class Facts(Struct, frozen=True, omit_defaults=True, gc=False):
    """What describes a session. An empty field says nothing.

    The newest value of a field wins, except that a title of higher rank beats a newer one, and that the
    oldest project and the oldest title taken from a prompt stand.
    """

    title: str = ""
    title_rank: int = PROMPT_TITLE
    project: str = ""
    transcript: str = ""
    link: str = ""
    """A URL that opens the session in a desktop app."""
    run: str = ""
    """The managed launch that the session runs under."""
    archived: bool | None = None
    declared_origin: Origin | None = None
    inferred_origin: Origin | None = None
    place: Place | None = None


class Observation(Struct, frozen=True, omit_defaults=True, gc=False):
    """One statement about one session. Two that are equal are the same statement.

    | kind   | says                                      | value                         |
    |--------|-------------------------------------------|-------------------------------|
    | facts  | only its `facts`                          |                               |
    | open   | a process has the session open            |                               |
    | turn   | a turn starts; with `agent`, a subagent's |                               |
    | review | who decides permissions from now on       | person, automatic             |
    | ask    | a request opens                           | permission, question          |
    | answer | `ref` or `match` closes; with neither, all the requests of `agent` |      |
    | status | what the agent says it is doing           | busy, waiting, idle           |
    | end    | a turn ends; with `agent`, a subagent's   | finished, failed, interrupted |
    | exit   | the person closed the session             |                               |
    | gone   | its process ended, or was made to         |                               |
    """

    at: float
    """Epoch seconds by the source's clock, never the reader's, unless `sampled`."""
    kind: Kind
    via: str
    """The evidence: hook, transcript, registry, process and so on."""
    source: str = ""
    session_id: str = ""
    value: str = ""
    detail: str = ""
    """A tool's name or an error's code, never text. For a waiting status: permission or question."""
    turn: str = ""
    agent: str = ""
    """A subagent's id. Empty for the session's own thread."""
    ref: str = ""
    """The agent's own id for a request. Once closed, it never opens again."""
    match: str = ""
    """A digest that pairs an ask with its answer where there is no id. It may recur."""
    automatic: bool = False
    """A turn that the person did not start."""
    screened: bool = False
    """A turn in which one of the person's hooks may answer a permission. Its requests wait a moment."""
    background: bool = False
    """An end that leaves subagents at work, or an ask that does not stop the turn."""
    tentative: bool = False
    """An end that a retry or a queued turn may follow at once. Its result waits a moment."""
    refusable: bool = False
    """An end that another hook may refuse. Its result waits while the agent's status is still busy."""
    sampled: bool = False
    """A status that we looked up at `at`, rather than one that changed then. It may trail a hook."""
    process: Process | None = None
    facts: Facts | None = None

"""What a report says. The command line and the page show the same records."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from aan.core.observations import Origin

By = Literal["day", "week", "month"]
_Id = Annotated[str, Meta(max_length=32)]


class Usage(Struct, kw_only=True):
    """The three classes of tokens do not overlap."""

    input: int = 0
    """Fresh input and cache writes."""
    cache: int = 0
    """Cache reads."""
    output: int = 0
    """Reasoning included."""
    cost_usd: float | None = 0.0
    """Of the tokens that have a price. None if there are tokens and none of them has one."""
    unpriced_tokens: int = 0
    requests: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.cache + self.output


class Share(Usage, kw_only=True):
    """The usage of one agent, model, project or host. Lists of these put the largest first."""

    name: str


class Period(Usage, kw_only=True):
    date: str
    """Its first day, as YYYY-MM-DD. Weeks start on Monday."""
    agents: list[Share] = []
    """These three are filled in `Report.periods` only."""
    models: list[Share] = []
    projects: list[Share] = []


class Waited(Struct):
    name: str
    """A period's date, or a project."""
    seconds: float = 0.0
    count: int = 0


class Wait(Struct):
    """A stretch in which a session had an open request."""

    id: str
    """The session's, as in the inbox."""
    source: str
    title: str
    project: str
    need: str
    started_at: float
    seconds: float


class Waiting(Struct):
    """Two sessions that wait at the same time count twice."""

    seconds: float
    count: int
    periods: list[Waited]
    projects: list[Waited]
    longest: list[Wait]


class Report(Struct, kw_only=True):
    by: By
    since: str
    until: str
    """Both days are included."""
    tz: str
    periods: list[Period]
    """Those with usage, oldest first."""
    days: list[Period]
    """The days with usage, whatever `by` is: for the heat map and the trend."""
    totals: Usage
    agent_excluded: Usage
    """What sessions that agents started used, and the rest of the report leaves out."""
    agents: list[Share]
    models: list[Share]
    projects: list[Share]
    hosts: list[Share]
    waiting: Waiting


class SessionUsage(Usage, kw_only=True):
    """One session on one day, with its subagents."""

    id: str
    source: str
    session_id: str
    title: str
    project: str
    origin: Origin
    models: list[str]
    turns: int
    activity: list[tuple[float, float]]
    """When it was at work: starts and ends in epoch seconds, to the minute."""
    waits: list[tuple[float, float]]
    active_seconds: float
    waited_seconds: float


class Day(Report, kw_only=True):
    """The report of one day, with this host's sessions in the order they started."""

    date: str
    starts_at: float
    ends_at: float
    sessions: list[SessionUsage]


class DailyTotal(Usage, kw_only=True):
    date: str
    source: str
    model: str
    project: str
    origin: Origin
    sessions: list[_Id] = []
    """Their ids. By these, history that a new ledger has read again is known."""


class DailyTotals(Struct):
    """What one host tells another: all its usage from `since` on, priced and dated by itself."""

    since: str
    totals: list[DailyTotal]
    ledger: _Id = ""

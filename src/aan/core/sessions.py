"""A row of the inbox: an agent's session, a workflow's task, or either of them on another host."""

import hashlib
from typing import Literal

from msgspec import Struct

from aan.core.observations import Observation, Origin, Place, Process
from aan.core.situation import Situation, Wait

State = Literal[
    "idle", "running", "waiting", "blocked", "finished", "failed",
    "interrupted", "exited", "completed", "cancelled", "unknown",
]  # fmt: skip
NeedKind = Literal["request", "result"]

WORKFLOW = "workflow"
"""The source of tasks that scripts report."""
AGENT_ORIGIN_DELAY = 30.0
"""Seconds after which an open request alerts, in a session that we only infer an agent started."""


class Need(Struct, frozen=True, omit_defaults=True):
    """A reason for the person to look: an open request, or a result.

    It is the same need as before if any of its `marks` has been announced.
    """

    kind: NeedKind
    state: State
    """What a notice reports. The session itself may have moved on, from finished to exited for one."""
    at: float
    marks: tuple[str, ...]
    what: str = ""
    """Of a request: permission, question, or a workflow's kind of action."""
    detail: str = ""
    revision: int = 0
    """The session's revision when this was announced. It stays 0 for history."""


class Session(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    source: str
    session_id: str
    host: str = ""
    """Empty on the machine that owns the session."""

    title: str = ""
    project: str = ""
    transcript: str = ""
    link: str = ""
    run: str = ""
    archived: bool = False
    place: Place | None = None
    process: Process | None = None
    """The process whose end is the session's end. It need not be the one on the terminal."""

    chosen_origin: Origin | None = None
    folder_origin: Origin | None = None
    declared_origin: Origin | None = None
    inferred_origin: Origin | None = None

    state: State = "unknown"
    needs: tuple[Need, ...] = ()
    activity_at: float = 0.0
    turn_at: float = 0.0
    stale_at: float | None = None
    """When the state stops being trustworthy unless its source reports again."""

    revision: int = 0
    read_revision: int = 0
    announced: dict[str, int] = {}
    """The revision at which each recent need was announced, by one of its marks."""
    snoozed_until: float | None = None
    recheck_at: float | None = None
    rechecked: int = 0
    """The revision that a recheck raised, so that a request comes back only once."""
    changes_at: float | None = None
    """When the state will change with no new evidence."""

    ranks: dict[str, tuple[int, float]] = {}
    """The rank and time of the observation behind each fact."""
    base: Situation | None = None
    """The fold of all the evidence that is older than `evidence`."""
    evidence: tuple[Observation, ...] = ()

    @property
    def origin(self) -> Origin:
        return self.stated_origin or self.inferred_origin or "user"

    @property
    def stated_origin(self) -> Origin | None:
        return self.chosen_origin or self.folder_origin or self.declared_origin

    @property
    def requests(self) -> list[Need]:
        return [need for need in self.needs if need.kind == "request"]

    @property
    def unread_needs(self) -> list[Need]:
        return [need for need in self.needs if need.revision > self.read_revision]

    @property
    def unread(self) -> bool:
        return bool(self.unread_needs)

    @property
    def visible_at(self) -> float | None:
        """From when it alerts and counts. None if it stays out of sight as an agent's own session."""
        if self.origin == "user":
            return 0.0
        opened = [need.at for need in self.requests]
        return min(opened) + AGENT_ORIGIN_DELAY if opened and not self.stated_origin else None

    @property
    def wake_at(self) -> float | None:
        return min((at for at in (self.changes_at, self.recheck_at) if at is not None), default=None)


class Change(Struct, frozen=True):
    """A session's next value, with what that means for its notices."""

    session: Session
    announce: Need | None = None
    """Queue a notice for this. It supersedes the session's earlier notices of the same kind."""
    cancel: tuple[NeedKind, ...] = ()
    """No unread need of these kinds is left, so their notices are obsolete."""
    waits: tuple[Wait, ...] = ()


def session_key(source: str, session_id: str, host: str = "") -> str:
    """The id that people and scripts see."""
    # A local task's is the reference that the event contract prints in its notices.
    name = session_id if source == WORKFLOW and not host else f"{host}\0{source}\0{session_id}"
    return hashlib.sha256(name.encode()).hexdigest()[:12]

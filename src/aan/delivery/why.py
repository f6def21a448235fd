"""Explains a session: the evidence for its state, its origin, and each decision about its alerts."""

from msgspec import Struct

from aan.context import Context
from aan.core.observations import Observation
from aan.core.sessions import AGENT_ORIGIN_DELAY, WORKFLOW, Session
from aan.delivery import trouble
from aan.store import notices, outbox
from aan.store.outbox import Delivery
from aan.system import locks

_LISTED_DELIVERIES = 20


class Entry(Struct, frozen=True):
    at: float
    text: str
    via: str = ""
    """Where a piece of evidence came from, or a delivery's channel."""


class Explanation(Struct, frozen=True):
    id: str
    source: str
    title: str
    state: str
    unread: bool
    revision: int
    origin: str
    origin_reason: str
    evidence: list[Entry]
    """Like the next two, oldest first."""
    decisions: list[Entry]
    deliveries: list[Entry]
    notes: list[str]
    """What holds now, and what happens next."""
    next_look_at: float | None
    """When the policy looks at its alerts again."""


def explain(ctx: Context, session: Session) -> Explanation:
    open_notices = notices.open_for(ctx.db, session.id)
    decisions = [Entry(at, text) for at, text in notices.decisions(ctx.db, session.id)]
    rows = outbox.of_session(ctx.db, session.id, _LISTED_DELIVERIES)
    due = [notice.due_at for notice in open_notices if notice.due_at is not None]
    notes = []
    if session.host:
        notes.append(f"The session is on {session.host}. Run `aan why` there for its evidence.")
    elif session.source == WORKFLOW:
        notes.append("The state is what the workflow last reported. `aan status` shows its requests.")
    if session.needs and not session.revision:
        notes.append("It ended before aan's first start, so it was listed and not announced.")
    elif not session.revision:
        notes.append("It has not needed you, so there was nothing to send.")
    if any(row.notice is None for row in rows):
        notes.append("Its events skip the attention policy: each change is queued for every channel at once.")
    waits = due or any(row.state == "pending" for row in rows)
    if waits and not locks.is_held(ctx.paths.service_lock):
        notes.append("The service is not running, so its alerts wait. Start it with `aan up`.")
    return Explanation(
        *(session.id, session.source, session.title, session.state, session.unread, session.revision),
        origin=session.origin,
        origin_reason=_origin_reason(session),
        evidence=[Entry(o.at, _evidence(o), o.via) for o in session.evidence],
        decisions=decisions,
        deliveries=[Entry(row.created_at, _outcome(row), row.channel) for row in rows],
        notes=notes,
        next_look_at=min(due, default=None),
    )


def _origin_reason(session: Session) -> str:
    if session.chosen_origin:
        return "you set it with `aan origin`"
    if session.folder_origin:
        return "you set it for this folder with `aan origin --folder`"
    if session.declared_origin:
        return "SESSION_MANAGER_ORIGIN says so"
    if session.inferred_origin == "agent":
        return f"a program seems to run it. Only a request that is open for {AGENT_ORIGIN_DELAY:.0f}s alerts"
    return "the agent says that it is interactive" if session.inferred_origin else "nothing says otherwise"


def _evidence(o: Observation) -> str:
    detail = f" ({o.detail})" if o.detail else ""
    text = {
        "open": "A process opened the session",
        "turn": "A turn started by itself" if o.automatic else "A turn started",
        "review": f"Permissions are decided {'automatically' if o.value == 'automatic' else 'by you'}",
        "ask": f"It asked {'a question' if o.value == 'question' else 'for permission'}{detail}",
        "answer": "A tool call ended or a request was answered" if o.ref or o.match else "No request is open",
        "status": f"The agent said that it is {o.value}{detail}",
        "end": f"The turn ended: {o.value}{detail}{', with subagents at work' * o.background}",
        "exit": "The session was closed",
        "gone": "Its process ended",
    }.get(o.kind, o.kind)
    return f"{text}, in a subagent." if o.agent and o.agent != "*" else f"{text}."


def _outcome(row: Delivery) -> str:
    if row.evidence:
        return f"Accepted ({row.evidence}). That does not mean that it was seen."
    error = f" ({row.last_error}). {trouble.explain(row.last_error)}" if row.last_error else "."
    return {
        "pending": f"Waiting to be {'tried again' if row.last_error else 'sent'}{error}",
        "processing": "Being sent.",
        "dead": f"Not delivered{error} Then run `aan retry-dead`.",
    }.get(row.state, "Cancelled before it went out.")

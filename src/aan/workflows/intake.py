"""Takes events in. An event, its task's state and its notices commit together, or not at all."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TextIO

from msgspec import Struct
from msgspec.structs import replace

from aan.context import Context
from aan.core import events, tasks
from aan.core.events import Event
from aan.core.sessions import Need, Session
from aan.core.situation import Wait
from aan.errors import AanError
from aan.inbox import changes
from aan.store import notices, outbox, replies, sessions, workflows
from aan.store.workflows import Record, RequestRow
from aan.workflows import routing
from aan.workflows.routing import adopt
lazy from aan.delivery.sending import deliver_due

__all__ = ["Receipt", "accept", "adopt", "deliver", "parse", "store", "take"]


class Receipt(Struct, frozen=True):
    reference: str
    """The task's, which is also its id in the inbox."""
    duplicate: bool = False
    queued: int = 0
    """Messages put in the outbox. Under the attention policy, 1 for a notice that it has yet to route."""
    deliveries: tuple[int, ...] = ()

    def answer(self) -> dict[str, Any]:
        return {"accepted": True, "duplicate": self.duplicate, "queued": self.queued}


def accept(ctx: Context, data: bytes) -> dict[str, Any]:
    """Store one event, and give the contract's answer. A refusal is an `AanError`."""
    return take(ctx, data).answer()


def take(ctx: Context, data: bytes) -> Receipt:
    (result,) = store(ctx, [parse(ctx, data)])
    if isinstance(result, AanError):
        raise result
    return result


def deliver(ctx: Context, receipt: Receipt, out: TextIO) -> dict[str, int]:
    """Send this event's notices and no others: their producers may have other settings than this one."""
    if not receipt.queued:
        return dict.fromkeys(("accepted", "retrying", "dead", "superseded"), 0)
    if receipt.deliveries:
        return deliver_due(ctx, only=receipt.deliveries, out=out)
    return deliver_due(ctx, session=receipt.reference, out=out)


def parse(ctx: Context, data: bytes) -> Event:
    return events.parse(data, lambda: routing.action_hosts(ctx))


def store(ctx: Context, batch: Sequence[Event]) -> list[Receipt | AanError]:
    """Apply the events in order, with one flush to the disk. One that is refused leaves no trace."""
    route = routing.choose(ctx)
    with workflows.durably(ctx.db), ctx.transaction():
        pending = _Batch(ctx, route, batch)
        results = [pending.add(event) for event in batch]
        pending.save()
    return results


class _Batch:
    """Reads all that its events need in a few queries, and writes each changed row once."""

    def __init__(self, ctx: Context, route: routing.Route, batch: Sequence[Event]) -> None:
        self.ctx, self.db, self.route, self.now = ctx, ctx.db, route, ctx.clock()
        self.digests = workflows.digests(self.db, [event.event_id for event in batch])
        self.records = workflows.get_many(self.db, [tasks.task_reference(e.task_id) for e in batch])
        named = [tasks.request_reference(e.task_id, e.request_id) for e in batch if e.request_id]
        self.requests = workflows.requests(self.db, named) if named else {}
        self.new_digests: dict[str, bytes] = {}
        self.new_records: dict[str, Record] = {}
        self.new_requests: dict[str, RequestRow] = {}
        self.waits: dict[str, list[Wait]] = defaultdict(list)

    def add(self, event: Event) -> Receipt | AanError:
        key, digest = tasks.task_reference(event.task_id), event.digest
        if known := self.digests.get(event.event_id):
            if known == digest:
                return Receipt(key, duplicate=True)
            message = f"Event {event.event_id} was accepted before with other content. Use a new event_id."
            return AanError(message, "event_id_conflict")
        record = self.records.get(key)
        named = event.request_id and tasks.request_reference(event.task_id, event.request_id)
        row = self.requests.get(named)
        try:
            step = tasks.apply(record.task if record else None, event, row.outcome if row else "", self.now)
        except AanError as refusal:
            return refusal
        self.digests[event.event_id] = self.new_digests[event.event_id] = digest
        record = self.records[key] = self.new_records[key] = record or Record(step.task)
        record.task = step.task
        if named and not row:
            self._set_request(RequestRow(event.task_id, event.request_id))
        for request in step.closed:
            self._set_request(RequestRow(event.task_id, request.request_id, request.revision, step.outcome))
        for name in (*step.reworded, *(request.request_id for request in step.closed)):
            replies.mark_obsolete(self.db, event.task_id, name)
        if step.wait:
            self.waits[key].append(step.wait)
        sent = routing.send(self.db, key, record, step, self.route, self.now)
        return Receipt(
            key, queued=len(sent) if self.route.channels else int(step.needs_person), deliveries=sent
        )

    def _set_request(self, row: RequestRow) -> None:
        reference = tasks.request_reference(row.task_id, row.request_id)
        self.requests[reference] = self.new_requests[reference] = row

    def save(self) -> None:
        if not self.new_digests:
            return
        workflows.save_digests(self.db, self.new_digests, self.now)
        workflows.save(self.db, self.new_records)
        workflows.save_requests(self.db, self.new_requests)
        before, made = sessions.get_many(self.db, self.new_records), []
        for key, record in self.new_records.items():
            change = tasks.in_inbox(before.get(key), record.task, self.now)
            announce = None
            if not self.route.channels:
                successor = self._retract(before[key], change.session) if key in before else None
                announce = change.announce or successor
            made.append(replace(change, announce=announce, waits=tuple(self.waits.get(key, ()))))
        changes.commit(self.ctx, made, "the task reported that the need is gone")

    def _retract(self, before: Session, after: Session) -> Need | None:
        """Take back the messages of closed requests. If the banner was one, returns a request to show."""
        closed = {need.marks for need in before.requests} - {need.marks for need in after.requests}
        for marks in closed:
            outbox.retract_marked(self.db, after.id, marks[0])
        unread = [need for need in after.unread_needs if need.kind == "request"]
        if closed and unread and any(n.need.marks in closed for n in notices.open_for(self.db, after.id)):
            return unread[-1]
        return None

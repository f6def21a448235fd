"""Puts a task's notices straight in the outbox, when the attention policy does not apply to them."""

import hashlib
import threading
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from aan.channels.protocol import Message
from aan.context import Context
from aan.core.task_wording import OptIns
from aan.core.tasks import Notice, Step, request_reference
from aan.delivery import routing
from aan.store import outbox, workflows
from aan.store.database import Connection
from aan.store.workflows import Queued, Record

ADOPTED_WITHIN = 86400.0
"""Seconds of silence after which a task's notices are too old to hand to other channels."""
_STATUS, _CLEARED = "#status", "#cleared"  # no request id starts like these


class Route(Struct, frozen=True):
    channels: tuple[str, ...]
    """Empty where the attention policy decides."""
    named: bool
    """Someone chose the channels. They are not just the default."""
    opt_ins: OptIns


def action_hosts(ctx: Context) -> frozenset[str]:
    return frozenset(host.strip().lower() for host in ctx.env.get("AAN_ACTION_HOSTS", "").split(",")) - {""}


def choose(ctx: Context) -> Route:
    env = ctx.env
    channels = routing.configured(ctx)
    opt_ins = OptIns(env.get("AAN_INCLUDE_SUMMARY") == "1", env.get("AAN_INCLUDE_ACTION") == "1")
    return Route(channels if routing.is_immediate(ctx) else (), bool(env.get("AAN_CHANNELS")), opt_ins)


def send(db: Connection, key: str, record: Record, step: Step, route: Route, now: float) -> tuple[int, ...]:
    """Queue a step's notices in place of those that it makes obsolete. Returns the deliveries' ids."""
    if not step.notices:
        return ()
    _keep_opt_ins(record, step, route.opt_ins)
    subjects = [_STATUS, *(r.request_id for r in step.closed), *(n.request_id for n in step.notices)]
    if obsolete := [
        n for name in subjects if name in record.queued for n in record.queued.pop(name).deliveries
    ]:
        outbox.supersede(db, obsolete)
    sent: list[int] = []
    for notice in step.notices if route.channels else ():
        ids = _enqueue(db, key, record, notice, route.channels, now)
        subject = {"status": _STATUS, "cleared": _CLEARED}.get(notice.kind, notice.request_id)
        record.queued[subject] = Queued(notice, ids, not route.named)
        sent += ids
    return tuple(sent)


def adopt(ctx: Context) -> None:
    """Give this process's named channels the notices of producers that named none."""
    route, now = choose(ctx), ctx.clock()
    if not route.named or not workflows.unrouted(ctx.db, now - ADOPTED_WITHIN):
        return
    others = [channel for channel in route.channels if channel != "stdout"]
    with ctx.transaction() as db:
        records = workflows.unrouted(db, now - ADOPTED_WITHIN)
        for key, record in records.items():
            for subject, queued in record.queued.items():
                if queued.unrouted:
                    if "stdout" not in route.channels:
                        outbox.supersede(db, queued.deliveries)
                    ids = _enqueue(db, key, record, queued.notice, others, now)
                    record.queued[subject] = Queued(queued.notice, queued.deliveries + ids, False)
        workflows.save(db, records)


def run(ctx: Context, stop: threading.Event) -> None:
    if not choose(ctx).named:
        return
    changed = threading.Event()
    ctx.listeners.append(changed.set)
    try:
        while not stop.is_set():
            changed.clear()
            adopt(ctx)
            stop.wait(0.1)  # a burst of commits costs one look
            if not stop.is_set():
                changed.wait()
    finally:
        ctx.listeners.remove(changed.set)


def _keep_opt_ins(record: Record, step: Step, given: OptIns) -> None:
    """A request keeps its own for as long as it asks the same thing."""
    record.opt_ins = given
    for name in (*step.reworded, *(request.request_id for request in step.closed)):
        record.asked_with.pop(name, None)
    for notice in step.notices if given.summary or given.action else ():
        if notice.kind == "request":
            had = record.asked_with.get(notice.request_id, given)
            record.asked_with[notice.request_id] = OptIns(
                had.summary or given.summary, had.action or given.action
            )


def _enqueue(
    db: Connection, key: str, record: Record, notice: Notice, channels: Iterable[str], now: float
) -> list[int]:
    """Each request has a banner of its own, so that news of one does not hide another."""
    slot = notice.request_id and request_reference(record.task.task_id, notice.request_id)[:12]
    ids = []
    for channel in channels:
        text = record.word(notice, channel)
        identity = hashlib.sha256(msgspec.json.encode((key, notice, channel, now, text))).hexdigest()
        message = Message(key=identity, session=key, slot=slot, **msgspec.structs.asdict(text))
        ids.append(outbox.enqueue(db, key, channel, msgspec.json.encode(message), now))
    return ids

"""Workflows' tasks, their requests, and the ids of their events."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from aan.core.sessions import Need
from aan.core.task_wording import OptIns, Wording, word
from aan.core.tasks import Notice, Task, task_reference
from aan.store.database import Connection


class Queued(Struct, frozen=True, array_like=True):
    """A notice that went straight to the outbox."""

    notice: Notice
    deliveries: list[int]
    unrouted: bool
    """Its producer named no channel, so it went to `stdout` alone."""


class Record(Struct, omit_defaults=True):
    task: Task
    opt_ins: OptIns = OptIns()
    """Those of the producer that last changed the task."""
    queued: dict[str, Queued] = {}
    """The latest notice on each subject."""
    asked_with: dict[str, OptIns] = {}
    """The opt-ins of each pending request that has any. Scripts often give them only when they ask."""

    def word(self, notice: Notice, channel: str) -> Wording:
        is_request = notice.kind == "request"
        opt_ins = self.asked_with.get(notice.request_id, OptIns()) if is_request else self.opt_ins
        return word(self.task, notice, channel, opt_ins)


class RequestRow(Struct, frozen=True):
    task_id: str
    request_id: str
    revision: int = 1
    outcome: str = ""


_decode = msgspec.json.Decoder(Record).decode
_encode = msgspec.json.Encoder().encode
_LISTED = "(SELECT value FROM json_each(?))"


def _listed(keys: Collection[str]) -> tuple[str]:
    return (_encode(list(keys)).decode(),)


@contextmanager
def durably(db: Connection) -> Iterator[None]:
    """Commits made inside reach the disk before they return. A producer does not send an event twice."""
    if db.in_transaction:  # SQLite fixes the level when a transaction begins
        yield
        return
    (level,) = db.execute("PRAGMA synchronous").fetchone()
    db.execute("PRAGMA synchronous = FULL")
    try:
        yield
    finally:
        db.execute(f"PRAGMA synchronous = {level}")


def digests(db: Connection, event_ids: Collection[str]) -> dict[str, bytes]:
    return dict(
        db.execute(f"SELECT event_id, digest FROM events WHERE event_id IN {_LISTED}", _listed(event_ids))
    )


def save_digests(db: Connection, new: Mapping[str, bytes], now: float) -> None:
    db.executemany("INSERT INTO events VALUES (?, ?, ?)", [(*pair, now) for pair in new.items()])


def get_many(db: Connection, keys: Collection[str]) -> dict[str, Record]:
    rows = db.execute(f"SELECT id, record FROM tasks WHERE id IN {_LISTED}", _listed(keys))
    return {key: _decode(record) for key, record in rows}


def save(db: Connection, records: Mapping[str, Record]) -> None:
    def row(key: str, record: Record) -> tuple[object, ...]:
        unrouted = any(queued.unrouted for queued in record.queued.values())
        asks = any(request.reply_prompt for request in record.task.requests.values())
        return key, record.task.observed_at, unrouted, asks, _encode(record)

    db.executemany(
        "INSERT INTO tasks VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " (observed_at, unrouted, asks, record) ="
        " (excluded.observed_at, excluded.unrouted, excluded.asks, excluded.record)",
        [row(*pair) for pair in records.items()],
    )


def asking(db: Connection) -> list[Record]:
    """The tasks that wait for a reply by email."""
    return [_decode(record) for (record,) in db.execute("SELECT record FROM tasks WHERE asks")]


def every(db: Connection) -> dict[str, Task]:
    """The task that was created last comes first."""
    rows = db.execute("SELECT id, record FROM tasks ORDER BY rowid DESC")
    return {key: _decode(record).task for key, record in rows}


def named(db: Connection, name: str) -> dict[str, Task]:
    """The task with this id, and those whose reference starts like it."""
    query = "SELECT id, record FROM tasks WHERE id = ? OR id BETWEEN ? AND ?"
    rows = db.execute(query, (task_reference(name), name, f"{name}g"))
    return {key: _decode(record).task for key, record in rows}


def unrouted(db: Connection, since: float) -> dict[str, Record]:
    query = "SELECT id, record FROM tasks WHERE unrouted AND observed_at >= ? ORDER BY observed_at"
    return {key: _decode(record) for key, record in db.execute(query, (since,))}


def requests(db: Connection, references: Collection[str]) -> dict[str, RequestRow]:
    rows = db.execute(f"SELECT * FROM task_requests WHERE reference IN {_LISTED}", _listed(references))
    return {reference: RequestRow(*rest) for reference, *rest in rows}


def save_requests(db: Connection, rows: Mapping[str, RequestRow]) -> None:
    values = [(reference, *msgspec.structs.astuple(row)) for reference, row in rows.items()]
    db.executemany("INSERT OR REPLACE INTO task_requests VALUES (?, ?, ?, ?, ?)", values)


def wording(db: Connection, session: str, need: Need, channel: str) -> Wording | None:
    """The text for a notice that the attention policy sends. None if the need is not a local task's."""
    if not (record := get_many(db, [session]).get(session)):
        return None
    name = need.marks[0].partition("@")[0]
    if need.kind == "request" and name not in record.task.requests:
        return None
    notice = Notice("request", name) if need.kind == "request" else Notice("status")
    return record.word(notice, channel)


def link_session(db: Connection, task_id: str, session: str) -> None:
    db.execute("INSERT OR IGNORE INTO hooked_sessions VALUES (?, ?)", (task_id, session))


def linked_sessions(db: Connection) -> dict[str, str]:
    """The task id of each session that `aan hook` has reported."""
    return dict(db.execute("SELECT session, task_id FROM hooked_sessions"))


def silent(db: Connection, since: float) -> dict[str, Task]:
    query = "SELECT id, record FROM tasks WHERE observed_at < ?"
    return {key: _decode(record).task for key, record in db.execute(query, (since,))}


def delete(db: Connection, tasks: Mapping[str, Task]) -> None:
    db.execute(f"DELETE FROM tasks WHERE id IN {_LISTED}", _listed(tasks))
    task_ids = [task.task_id for task in tasks.values()]
    db.execute(f"DELETE FROM task_requests WHERE task_id IN {_LISTED}", _listed(task_ids))


def prune(db: Connection, events_before: float) -> None:
    db.execute("DELETE FROM events WHERE at < ?", (events_before,))
    db.execute("DELETE FROM hooked_sessions WHERE session NOT IN (SELECT id FROM sessions)")

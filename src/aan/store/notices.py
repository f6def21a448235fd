"""Notices, and the record of what was decided about them."""

import msgspec
from msgspec import Struct

from aan.core.sessions import WORKFLOW, Need, NeedKind
from aan.store import outbox
from aan.store.database import Connection


class Progress(Struct, frozen=True, omit_defaults=True):
    """What the policy remembers of a notice from one look to the next."""

    announced: bool = False
    """The first alert has gone out, or was found unnecessary."""
    unverified: bool = False
    """It went out before anyone checked whether the person was looking."""
    held: bool = False
    restarted_at: float = 0.0
    """When its waits began again: a hold ended, or the clock was set back."""
    waited: float = 0.0
    """Seconds for which the notices that it replaced had already waited to escalate."""
    escalated: bool = False
    settled: bool = False
    """Nothing more will be sent, unless a snooze starts it afresh."""
    done: tuple[str, ...] = ()
    """The channels that have had it, or that never will."""
    reminders: int = 0
    reminded_at: float = 0.0
    short_turn: bool = False
    round: int = 0
    """Rises when a snooze starts it afresh."""
    reasons: tuple[str, ...] = ()
    """The last ones recorded, so that a long hold is recorded once."""


class Notice(Struct, frozen=True):
    id: int
    session: str
    need: Need
    created_at: float
    due_at: float | None = None
    progress: Progress = Progress()

    @property
    def started_at(self) -> float:
        return self.progress.restarted_at or self.created_at


_COLUMNS = "id, session, need, created_at, due_at, progress"
_need = msgspec.json.Decoder(Need).decode
_progress = msgspec.json.Decoder(Progress).decode


def queue(db: Connection, session: str, need: Need, now: float) -> None:
    """A task that keeps rewording its request would never escalate if each notice began the wait anew."""
    progress, encode = Progress(), msgspec.json.encode
    is_task = "SELECT 1 FROM sessions WHERE id = ? AND source = ?"
    for old in cancel(db, session, need.kind, "a newer need replaced it", now):
        is_waiting = not (old.progress.escalated or old.progress.held or old.progress.settled)
        if is_waiting and db.execute(is_task, (session, WORKFLOW)).fetchone():
            progress = Progress(waited=old.progress.waited + max(0.0, now - old.started_at))
    columns = "session, kind, need, created_at, due_at, progress"
    values = (session, need.kind, encode(need), now, now, encode(progress))
    db.execute(f"INSERT INTO notices ({columns}) VALUES (?, ?, ?, ?, ?, ?)", values)


def cancel(db: Connection, session: str, kind: NeedKind, reason: str, now: float) -> list[Notice]:
    """Close a session's notices of this kind, drop their unsent messages, and withdraw their banners."""
    closed = _select(db, "open AND session = ? AND kind = ?", session, kind)
    for notice in closed:
        db.execute("UPDATE notices SET open = 0, due_at = NULL WHERE id = ?", (notice.id,))
        unsent = outbox.unsent(db, session, notice.id)
        outbox.retract(db, session, notice.id)
        dropped = f" Cancelled before it went out: {', '.join(unsent)}." if unsent else ""
        note(db, session, f"Notice closed: {reason}.{dropped}", now)
    outbox.retract_direct_banners(db, session)
    return closed


def reconsider(db: Connection, session: str | None, now: float) -> None:
    """Have the policy look again at a session's open notices, or with None at all that may yet send."""
    if session is None:
        db.execute(
            "UPDATE notices AS n SET due_at = ? WHERE open"
            " AND (SELECT visible_at FROM sessions WHERE id = n.session) IS NOT NULL"
            " AND (json_extract(CAST(progress AS TEXT), '$.settled') IS NULL OR EXISTS"
            " (SELECT 1 FROM deliveries WHERE session = n.session AND notice = n.id AND state = 'pending'))",
            (now,),
        )
    else:
        db.execute("UPDATE notices SET due_at = ? WHERE open AND session = ?", (now, session))


def due(db: Connection, now: float, announced: bool, session: str | None = None) -> list[Notice]:
    condition = "announced = ? AND due_at <= ? AND coalesce(?, session) = session ORDER BY due_at, id"
    return _select(db, condition, announced, now, session)


def next_due(db: Connection, announced: bool, after: float = 0.0) -> float | None:
    query = "SELECT min(due_at) FROM notices WHERE announced = ? AND due_at > ?"
    at: float | None = db.execute(query, (announced, after)).fetchone()[0]
    return at


def open_for(db: Connection, session: str) -> list[Notice]:
    return _select(db, "open AND session = ? ORDER BY id", session)


def advance(db: Connection, notice: Notice, progress: Progress, due_at: float | None) -> bool:
    """False if it has been closed, decided or put up for reconsidering since it was read."""
    encode = msgspec.json.encode
    query = (
        "UPDATE notices SET progress = ?, announced = ?, due_at = ?"
        " WHERE id = ? AND open AND due_at IS ? AND CAST(progress AS BLOB) = ?"
    )
    after = (encode(progress), progress.announced, due_at)
    return db.execute(query, (*after, notice.id, notice.due_at, encode(notice.progress))).rowcount > 0


def postpone_remote(db: Connection, until: float) -> None:
    """Put off the notices of other hosts' sessions that have been announced and would be due sooner."""
    db.execute(
        "UPDATE notices SET due_at = :at WHERE announced = 1 AND due_at < :at"
        " AND (SELECT host FROM sessions WHERE sessions.id = session) != ''",
        {"at": until},
    )


def announced_around(db: Connection, at: float, seconds: float, most: int) -> int:
    """How many open notices from about that time have been announced, counting up to `most`."""
    rows = "SELECT 1 FROM notices WHERE open AND announced AND created_at BETWEEN ? AND ? LIMIT ?"
    return int(db.execute(f"SELECT count(*) FROM ({rows})", (at - seconds, at + seconds, most)).fetchone()[0])


def note(db: Connection, session: str, text: str, now: float) -> None:
    db.execute("INSERT INTO decisions (session, at, text) VALUES (?, ?, ?)", (session, now, text))


def decisions(db: Connection, session: str) -> list[tuple[float, str]]:
    """The newest 50, oldest first."""
    query = "SELECT at, text FROM decisions WHERE session = ? ORDER BY id DESC LIMIT 50"
    return db.execute(query, (session,)).fetchall()[::-1]


def prune(db: Connection, before: float, most: int) -> None:
    """An open notice stays for as long as its session does."""
    orphan = "session NOT IN (SELECT id FROM sessions)"
    surplus = "id <= (SELECT max(id) FROM {}) - ?"
    old = f"NOT open AND (created_at < ? OR {surplus.format('notices')})"
    db.execute(f"DELETE FROM notices WHERE {orphan} OR ({old})", (before, most))
    db.execute(f"DELETE FROM decisions WHERE at < ? OR {surplus.format('decisions')}", (before, most))


def _select(db: Connection, condition: str, *values: object) -> list[Notice]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM notices WHERE {condition}", values)
    return [
        Notice(key, session, _need(need), created_at, due_at, _progress(progress))
        for key, session, need, created_at, due_at, progress in rows
    ]

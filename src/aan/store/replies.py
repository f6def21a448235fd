"""Answers that came by email."""

from typing import Literal

from msgspec import Struct

from aan.store.database import Connection

MOST = 10_000
_MOST_REFUSALS = 20
_OF_REQUEST = "(:task IS NULL OR task_id = :task) AND (:request IS NULL OR request_id = :request)"


class Reply(Struct, frozen=True):
    id: int
    task_id: str
    request_id: str
    revision: int
    request_reference: str
    body: str
    received_at: float
    state: Literal["pending_unverified", "obsolete"]
    consumed_at: float | None


class Refusal(Struct, frozen=True):
    at: float
    error: str
    message: str


def add(
    db: Connection, task_id: str, request_id: str, revision: int, reference: str, body: str, now: float
) -> Reply:
    query = (
        "INSERT INTO replies (task_id, request_id, revision, request_reference, body, received_at)"
        " VALUES (?, ?, ?, ?, ?, ?)"
    )
    added = db.execute(query, (task_id, request_id, revision, reference, body, now)).lastrowid or 0
    return Reply(added, task_id, request_id, revision, reference, body, now, "pending_unverified", None)


def get(db: Connection, reply_id: int) -> Reply | None:
    return _one(db, "id = ?", (reply_id,))


def by_message(db: Connection, digest: str) -> Reply | None:
    return _one(db, "id = (SELECT reply FROM reply_messages WHERE digest = ?)", (digest,))


def link_message(db: Connection, digest: str, reply_id: int) -> None:
    db.execute("INSERT OR REPLACE INTO reply_messages VALUES (?, ?)", (digest, reply_id))


def last_to(db: Connection, task_id: str, request_id: str) -> Reply | None:
    return _one(db, "task_id = ? AND request_id = ? ORDER BY id DESC", (task_id, request_id))


def oldest_unconsumed(db: Connection, task_id: str | None, request_id: str | None) -> Reply | None:
    where = f"state != 'obsolete' AND consumed_at IS NULL AND {_OF_REQUEST} ORDER BY id"
    return _one(db, where, {"task": task_id, "request": request_id})


def newest(
    db: Connection, task_id: str | None, request_id: str | None, obsolete: bool, consumed: bool, limit: int
) -> list[Reply]:
    query = (
        f"SELECT * FROM replies WHERE {_OF_REQUEST} AND (:obsolete OR state != 'obsolete')"
        " AND (:consumed OR consumed_at IS NULL) ORDER BY id DESC LIMIT :limit"
    )
    values = {"task": task_id, "request": request_id, "obsolete": obsolete, "consumed": consumed}
    return [Reply(*row) for row in db.execute(query, values | {"limit": limit})]


def consume(db: Connection, reply_id: int, now: float) -> None:
    db.execute("UPDATE replies SET consumed_at = ? WHERE id = ? AND consumed_at IS NULL", (now, reply_id))


def mark_obsolete(db: Connection, task_id: str, request_id: str) -> None:
    """The request is closed, or now asks something else."""
    query = "UPDATE replies SET state = 'obsolete' WHERE task_id = ? AND request_id = ?"
    db.execute(query, (task_id, request_id))


def totals(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT state, count(*) FROM replies GROUP BY state"))


def emails_holding(db: Connection, digits: str) -> list[tuple[str, float, bytes]]:
    """Evidence, time and message of each email whose key or reference may be these digits, newest first."""
    query = (
        "SELECT evidence, created_at, message FROM deliveries"
        " WHERE channel = 'email' AND instr(CAST(message AS TEXT), ?) ORDER BY id DESC"
    )
    return db.execute(query, (digits,)).fetchall()


def add_refusal(db: Connection, refusal: Refusal) -> None:
    values = (refusal.at, refusal.error, refusal.message)
    added = db.execute("INSERT INTO reply_refusals VALUES (NULL, ?, ?, ?)", values).lastrowid or 0
    db.execute("DELETE FROM reply_refusals WHERE id <= ?", (added - _MOST_REFUSALS,))


def refusals(db: Connection, since: float) -> list[Refusal]:
    query = "SELECT at, error, message FROM reply_refusals WHERE at >= ? ORDER BY id DESC"
    return [Refusal(*row) for row in db.execute(query, (since,))]


def prune(db: Connection, used_before: float, any_before: float) -> None:
    """A reply that is obsolete goes sooner than one whose request is still open."""
    db.execute(
        "DELETE FROM replies WHERE received_at < iif(state = 'obsolete', ?, ?)"
        " OR id <= (SELECT id FROM replies ORDER BY id DESC LIMIT 1 OFFSET ?)",
        (used_before, any_before, MOST),
    )
    db.execute("DELETE FROM reply_messages WHERE reply NOT IN (SELECT id FROM replies)")
    db.execute("DELETE FROM reply_refusals WHERE at < ?", (used_before,))


def _one(db: Connection, where: str, values: tuple[object, ...] | dict[str, str | None]) -> Reply | None:
    row = db.execute(f"SELECT * FROM replies WHERE {where} LIMIT 1", values).fetchone()
    return Reply(*row) if row else None

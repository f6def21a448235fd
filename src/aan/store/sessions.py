"""Whole sessions, in and out."""

from collections.abc import Collection, Sequence

import msgspec

from aan.core.observations import Origin
from aan.core.sessions import WORKFLOW, Session
from aan.core.situation import Wait
from aan.store import faults
from aan.store.database import Connection

_decoder = msgspec.json.Decoder(Session)
_encode = msgspec.json.Encoder().encode
_URGENCY = {"waiting": 0, "blocked": 0, "failed": 1}
_COLUMNS = (
    "id", "host", "source", "session_id", "seq", "title", "project", "state", "origin", "need", "detail",
    "revision", "open_requests", "urgency", "listed", "activity_at", "attention_at", "visible_at",
    "stale_at", "snoozed_until", "wake_at", "live", "pid", "pid_start", "transcript", "record",
)  # fmt: skip
_SAVE = (
    f"INSERT INTO sessions ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))}) "
    f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS[4:])}"
)


def get(db: Connection, key: str) -> Session | None:
    row = db.execute("SELECT record FROM sessions WHERE id = ?", (key,)).fetchone()
    return _decode(row[0]) if row else None


def get_many(db: Connection, keys: Collection[str]) -> dict[str, Session]:
    query = "SELECT id, record FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    return {key: _decode(record) for key, record in db.execute(query, (_encode(list(keys)).decode(),))}


def matching(db: Connection, prefix: str) -> list[Session]:
    """A few sessions whose id, or else whose agent's own id, starts like this."""
    bounds = (prefix, prefix + "\U0010ffff")
    query = "SELECT record FROM sessions WHERE {0} >= ? AND {0} < ? ORDER BY length({0}) LIMIT 5"
    rows = db.execute(query.format("id"), bounds).fetchall()
    return [_decode(record) for (record,) in rows or db.execute(query.format("session_id"), bounds)]


def live(db: Connection) -> list[Session]:
    return [_decode(record) for (record,) in db.execute("SELECT record FROM sessions WHERE live")]


def waking(db: Connection, now: float) -> list[str]:
    return [key for (key,) in db.execute("SELECT id FROM sessions WHERE wake_at <= ?", (now,))]


def next_wake(db: Connection) -> float | None:
    at: float | None = db.execute("SELECT min(wake_at) FROM sessions WHERE wake_at IS NOT NULL").fetchone()[0]
    return at


def unread(db: Connection, visible_at: float | None) -> list[Session]:
    """With a time, only those that are in sight by then."""
    query = "SELECT record FROM sessions WHERE urgency IS NOT NULL AND (:at IS NULL OR visible_at <= :at)"
    return [_decode(record) for (record,) in db.execute(query, {"at": visible_at})]


def has_link(db: Connection, scheme: str) -> bool:
    query = "SELECT 1 FROM sessions WHERE json_extract(CAST(record AS TEXT), '$.link') LIKE ? || '%'"
    return db.execute(query, (scheme,)).fetchone() is not None


def titled(db: Connection) -> list[Session]:
    query = "SELECT record FROM sessions WHERE title != '' AND source != ?"
    return [_decode(record) for (record,) in db.execute(query, (WORKFLOW,))]


def under(db: Connection, folder: str) -> list[Session]:
    """Local sessions whose project starts like this."""
    query = "SELECT record FROM sessions WHERE host = '' AND substr(project, 1, length(:folder)) = :folder"
    return [_decode(record) for (record,) in db.execute(query, {"folder": folder})]


def last_seq(db: Connection) -> int:
    """Rises whenever any session changes."""
    return int(db.execute("SELECT value FROM meta WHERE key = 'seq'").fetchone()[0])


def changed_since(db: Connection, seq: int, limit: int = -1) -> list[tuple[int, Session]]:
    """Each session that changed after `seq`, once, oldest change first."""
    rows = db.execute("SELECT seq, record FROM sessions WHERE seq > ? ORDER BY seq LIMIT ?", (seq, limit))
    return [(number, _decode(record)) for number, record in rows]


def save(db: Connection, sessions: Sequence[Session]) -> None:
    first = last_seq(db) + 1
    db.executemany(_SAVE, [_row(session, seq) for seq, session in enumerate(sessions, first)])
    db.execute("UPDATE meta SET value = value + ? WHERE key = 'seq'", (len(sessions),))


def delete(db: Connection, keys: Collection[str]) -> None:
    db.executemany("DELETE FROM sessions WHERE id = ?", [(key,) for key in keys])
    db.execute("UPDATE meta SET value = value + ? WHERE key = 'seq'", (len(keys),))


def is_live(session: Session) -> bool:
    if session.host or session.source == WORKFLOW or session.state == "exited":
        return False
    return session.process is not None or session.state in ("running", "waiting")


def save_waits(db: Connection, session: Session, waits: Sequence[Wait]) -> None:
    """Late evidence can move the ends of a wait, so these replace any that they overlap or follow."""
    db.execute("DELETE FROM waits WHERE session = ? AND ended_at > ?", (session.id, waits[0].start))
    rows = [(session.id, wait.start, wait.end, wait.need, session.project, session.origin) for wait in waits]
    db.executemany("INSERT OR REPLACE INTO waits VALUES (?, ?, ?, ?, ?, ?)", rows)


def folder_origins(db: Connection) -> dict[str, Origin]:
    return dict(db.execute("SELECT folder, origin FROM folder_origins"))


def set_folder_origin(db: Connection, folder: str, origin: Origin | None) -> None:
    db.execute("DELETE FROM folder_origins WHERE folder = ?", (folder,))
    if origin:
        db.execute("INSERT INTO folder_origins VALUES (?, ?)", (folder, origin))


def _decode(record: bytes) -> Session:
    try:
        return _decoder.decode(record)
    except msgspec.DecodeError as error:
        raise faults.damaged(f"a session cannot be read: {error}") from None


def _row(s: Session, seq: int) -> tuple[object, ...]:
    unread, requests = s.unread_needs, s.requests
    first = min(unread or s.needs, key=lambda need: (_URGENCY.get(need.state, 2), need.at), default=None)
    listed = bool(s.activity_at) and not s.archived
    return (
        *(s.id, s.host, s.source, s.session_id, seq, s.title, s.project, s.state, s.origin),
        requests[0].what or None if requests else None,
        first.detail if first else "",
        s.revision,
        len(requests),
        _URGENCY.get(first.state, 2) if first and unread and listed else None,
        listed,
        s.activity_at,
        first.at if first else None,
        *(s.visible_at, s.stale_at, s.snoozed_until, s.wake_at, is_live(s)),
        *((s.process.pid, s.process.start) if s.process else (None, None)),
        s.transcript,
        _encode(s),
    )

"""The feed that this machine gives, and what it knows of the machines that it follows."""

from collections.abc import Collection, Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from aan.core.sessions import Session
from aan.store import database
from aan.store.database import Connection

HOST_SILENCE = 45.0
"""Seconds after which a host's rows are stale."""

_decode = msgspec.json.Decoder(Session).decode
_AMONG = "IN (SELECT value FROM json_each(?))"
_IN_TOUCH = f"links.problem = '' AND abs(:now - heard_at) < {HOST_SILENCE}"


class Link(Struct, frozen=True):
    remote: str
    token: str
    up_at: float
    problem: str
    skipped: int
    skipped_at: float
    skipped_why: str


class Host(Struct):
    name: str
    remote: str
    database: str = ""
    cursor: int = 0
    syncing: bool = True
    skew: float = 0.0
    heard_at: float = 0.0
    service: bool = False


def changes(db: Connection, after: int, limit: int) -> list[tuple[int, Session | str]]:
    """This machine's own sessions that changed, and the ids of those deleted, oldest change first."""
    query = """
        SELECT seq, record FROM sessions WHERE seq > :after AND host = ''
        UNION ALL SELECT seq, session FROM tombstones WHERE seq > :after AND :after > 0
        ORDER BY seq LIMIT :limit
    """
    rows = db.execute(query, {"after": after, "limit": limit})
    return [(seq, value if isinstance(value, str) else _decode(value)) for seq, value in rows]


def floor(db: Connection) -> int:
    """A reader whose cursor is below this has missed deletions."""
    return int(database.get(db, "feed_floor", 0))


def given(db: Connection) -> int:
    """The highest number that has gone to any follower."""
    return int(database.get(db, "feed_given", 0))


def note_given(db: Connection, number: int) -> None:
    if number > given(db):
        database.put(db, "feed_given", number)


def prune_feed(db: Connection, kept: int) -> None:
    query = "SELECT seq FROM tombstones ORDER BY seq DESC LIMIT 1 OFFSET ?"
    if row := db.execute(query, (kept,)).fetchone():
        db.execute("DELETE FROM tombstones WHERE seq <= ?", row)
        database.put(db, "feed_floor", row[0])


def links(db: Connection) -> dict[str, Link]:
    return {row[0]: Link(*row) for row in db.execute("SELECT * FROM links")}


def open_link(db: Connection, remote: str) -> Link:
    db.execute("INSERT OR IGNORE INTO links (remote) VALUES (?)", (remote,))
    return links(db)[remote]


def link_up(db: Connection, remote: str, now: float) -> None:
    db.execute("UPDATE links SET up_at = ?, problem = '' WHERE remote = ?", (now, remote))


def link_down(db: Connection, remote: str, problem: str) -> None:
    db.execute("UPDATE links SET problem = ?1 WHERE remote = ?2 AND problem != ?1", (problem, remote))


def count_skipped(db: Connection, remote: str, count: int, why: str, now: float) -> None:
    query = "UPDATE links SET skipped = skipped + ?, skipped_why = ?, skipped_at = ? WHERE remote = ?"
    db.execute(query, (count, why, now, remote))


def delete_link(db: Connection, remote: str) -> None:
    db.execute("DELETE FROM links WHERE remote = ?", (remote,))


def host(db: Connection, name: str) -> Host | None:
    row = db.execute("SELECT * FROM hosts WHERE name = ?", (name,)).fetchone()
    return Host(*row) if row else None


def hosts(db: Connection, remote: str | None = None) -> list[Host]:
    query = "SELECT * FROM hosts WHERE ?1 IS NULL OR remote = ?1 ORDER BY name"
    return [Host(*row) for row in db.execute(query, (remote,))]


def count_hosts(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM hosts").fetchone()[0])


def is_silent(db: Connection, name: str, now: float) -> bool:
    """Whether this host's rows are stale: its link is down, or nothing has come from it lately."""
    query = f"SELECT 1 FROM hosts JOIN links USING (remote) WHERE name = :name AND {_IN_TOUCH}"
    return bool(name) and not db.execute(query, {"name": name, "now": now}).fetchone()


def save_host(db: Connection, saved: Host) -> None:
    db.execute("INSERT OR REPLACE INTO hosts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(saved))


def delete_host(db: Connection, name: str) -> None:
    db.execute("DELETE FROM hosts WHERE name = ?", (name,))


def session_ids(db: Connection, name: str) -> list[str]:
    return [key for (key,) in db.execute("SELECT id FROM sessions WHERE host = ?", (name,))]


def tallies(db: Connection, now: float) -> dict[str, tuple[int, int]]:
    """For each host, its sessions and how many of them are pending."""
    query = """
        SELECT shadows.host, sum(listed), count(CASE WHEN visible_at <= ? THEN urgency END)
        FROM shadows JOIN sessions ON id = session GROUP BY shadows.host
    """
    return {name: (listed, pending) for name, listed, pending in db.execute(query, (now,))}


def shadows(db: Connection, keys: Collection[str]) -> dict[str, tuple[bool, bytes]]:
    query = f"SELECT session, confirmed, record FROM shadows WHERE session {_AMONG}"
    rows = db.execute(query, (msgspec.json.encode(list(keys)).decode(),))
    return {key: (bool(confirmed), record) for key, confirmed, record in rows}


def count_shadows(db: Connection, name: str) -> int:
    return int(db.execute("SELECT count(*) FROM shadows WHERE host = ?", (name,)).fetchone()[0])


def save_shadows(db: Connection, rows: Iterable[tuple[str, str, bool, bytes]]) -> None:
    """Each is a session's id, its host, whether the host is owed anything, and the record."""
    update = "confirmed = 1, dirty = excluded.dirty, record = excluded.record"
    db.executemany(f"INSERT INTO shadows VALUES (?, ?, 1, ?, ?) ON CONFLICT DO UPDATE SET {update}", rows)


def delete_shadows(db: Connection, keys: Iterable[str]) -> None:
    db.executemany("DELETE FROM shadows WHERE session = ?", [(key,) for key in keys])


def doubt(db: Connection, name: str) -> None:
    db.execute("UPDATE shadows SET confirmed = 0 WHERE host = ?", (name,))


def doubted(db: Connection, name: str) -> list[str]:
    query = "SELECT session FROM shadows WHERE host = ? AND NOT confirmed"
    return [key for (key,) in db.execute(query, (name,))]


def dirty(db: Connection, remote: str, now: float) -> list[tuple[int, Session, bytes, float]]:
    """Rows that changed here, of hosts in touch: the change's number, the row, its shadow and the skew."""
    query = f"""
        SELECT seq, sessions.record, shadows.record, skew FROM shadows INDEXED BY shadows_dirty
        CROSS JOIN hosts ON name = shadows.host CROSS JOIN links USING (remote)
        CROSS JOIN sessions ON id = session
        WHERE dirty AND confirmed AND remote = :remote AND {_IN_TOUCH}
    """
    rows = db.execute(query, {"remote": remote, "now": now})
    return [(seq, _decode(record), shadow, skew) for seq, record, shadow, skew in rows]


def settle(db: Connection, rows: Iterable[tuple[str, int]]) -> None:
    """These sessions owe their host nothing, unless they have changed since that number."""
    unchanged = "(SELECT seq FROM sessions WHERE id = ?1) = ?2"
    db.executemany(f"UPDATE shadows SET dirty = 0 WHERE session = ?1 AND {unchanged}", rows)


def remote_id(db: Connection, key: str) -> str | None:
    """A session's id on its host."""
    query = "SELECT json_extract(CAST(record AS TEXT), '$.id') FROM shadows WHERE session = ?"
    row = db.execute(query, (key,)).fetchone()
    return row[0] if row else None

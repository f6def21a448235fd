"""Messages on their way through channels."""

from collections.abc import Collection, Iterable

import msgspec
from msgspec import Struct

from aan.store.database import Connection


class Delivery(Struct, frozen=True):
    id: int
    session: str
    channel: str
    state: str
    attempts: int
    next_attempt: float
    last_error: str
    evidence: str
    created_at: float
    message: bytes
    """A `Message` as JSON."""
    notice: int | None
    mark: str

    def public(self) -> dict[str, object]:
        """As `aan status` lists it: with no text."""
        return {name: getattr(self, name) for name in self.__struct_fields__[:8]}


_COLUMNS = ", ".join(Delivery.__struct_fields__)
_UNDELIVERED = "state IN ('pending', 'processing', 'dead')"
_AMONG = "id IN (SELECT value FROM json_each(?))"
_KEY = "json_extract(CAST(message AS TEXT), '$.key')"


def enqueue(
    db: Connection,
    session: str,
    channel: str,
    message: bytes,
    now: float,
    notice: int | None = None,
    mark: str = "",
    delay: float = 0.0,
) -> int:
    """Returns the delivery's id. `message` is a `Message` as JSON."""
    query = (
        "INSERT INTO deliveries (notice, session, mark, channel, message, created_at, next_attempt)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)"
    )
    return db.execute(query, (notice, session, mark, channel, message, now, now + delay)).lastrowid or 0


def supersede(db: Connection, ids: Collection[int]) -> None:
    """Those that have not gone out never will, and those on show are withdrawn."""
    for key in ids:
        _retract(db, "id = ?", key)


def retract(db: Connection, session: str, notice: int) -> None:
    """Supersede a notice's messages."""
    _retract(db, "session = ? AND notice = ?", session, notice)


def retract_marked(db: Connection, session: str, mark: str) -> None:
    _retract(db, "session = ? AND notice IS NOT NULL AND mark = ?", session, mark)


def retract_direct_banners(db: Connection, session: str) -> None:
    """Those that are on show, of the messages that skipped the policy."""
    _retract(db, "session = ? AND notice IS NULL AND banner IS NOT NULL", session)


def recent(db: Connection, limit: int = 100) -> list[Delivery]:
    """Newest first."""
    return _select(db, "1 ORDER BY id DESC LIMIT ?", limit)


def of_session(db: Connection, session: str, limit: int) -> list[Delivery]:
    """The newest, oldest first."""
    return _select(db, "session = ? ORDER BY id DESC LIMIT ?", session, limit)[::-1]


def channels_of(db: Connection, ids: Collection[int]) -> set[str]:
    return {
        channel for (channel,) in db.execute(f"SELECT channel FROM deliveries WHERE {_AMONG}", (_list(ids),))
    }


def totals(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT state, count(*) FROM deliveries GROUP BY state"))


def dead(db: Connection) -> list[Delivery]:
    return sorted(_select(db, "state = 'dead'"), key=lambda row: row.id)


def dead_count(db: Connection, channel: str) -> int:
    query = "SELECT count(*) FROM deliveries WHERE state = 'dead' AND channel = ?"
    return int(db.execute(query, (channel,)).fetchone()[0])


def has_gone(db: Connection, session: str, key: str) -> bool:
    """Whether a message of the policy's with this key has been accepted."""
    return bool(
        _select(db, f"session = ? AND notice > 0 AND state = 'accepted' AND {_KEY} = ?", session, key)
    )


def unsent(db: Connection, session: str, notice: int) -> tuple[str, ...]:
    """The channels on which a message of this notice has not gone out."""
    query = f"SELECT channel FROM deliveries WHERE session = ? AND notice = ? AND {_UNDELIVERED}"
    return tuple(sorted({channel for (channel,) in db.execute(query, (session, notice))}))


def next_due(db: Connection) -> dict[str, float]:
    """By channel. It hops along the index, so a long queue costs no more than a short one."""
    pending = "FROM deliveries WHERE state = 'pending'"
    query = (
        f"WITH RECURSIVE names (name) AS (SELECT min(channel) {pending} UNION ALL"
        f" SELECT (SELECT min(channel) {pending} AND channel > name) FROM names WHERE name IS NOT NULL)"
        f" SELECT name, (SELECT min(next_attempt) {pending} AND channel = name)"
        " FROM names WHERE name IS NOT NULL"
    )
    return dict(db.execute(query))


def due(
    db: Connection, channel: str, now: float, only: Collection[int] | None, since: float, limit: int
) -> list[Delivery]:
    """Those that have been due for longest, of the ones queued since that time."""
    condition = "state = 'pending' AND channel = ? AND next_attempt <= ? AND created_at >= ?"
    among = [] if only is None else [_list(only)]
    condition += f" AND {_AMONG}" * len(among) + " ORDER BY next_attempt, id LIMIT ?"
    return _select(db, condition, channel, now, since, *among, limit)


def digestible(db: Connection, channel: str, since: float) -> list[Delivery]:
    """All that wait for the channel and can share one message, due or not."""
    plain = "(mark = '' OR channel != 'email')"  # a workflow's email may hold steps, or take a reply
    condition = f"state = 'pending' AND channel = ? AND notice > 0 AND {plain} AND created_at >= ?"
    return sorted(_select(db, condition, channel, since), key=lambda row: row.id)


def waiting(db: Connection) -> list[tuple[str, int, float]]:
    """For each channel: how many messages wait, and since when."""
    query = (
        "SELECT channel, count(*), min(created_at) FROM deliveries WHERE state = 'pending' GROUP BY channel"
    )
    return db.execute(query).fetchall()


def defer(db: Connection, channel: str, now: float, until: float) -> None:
    """Put off the policy's messages that are due."""
    condition = "state = 'pending' AND channel = ? AND next_attempt <= ? AND notice > 0"
    db.execute(f"UPDATE deliveries SET next_attempt = ? WHERE {condition}", (until, channel, now))


def hasten(db: Connection, now: float) -> None:
    """Make every waiting message due."""
    db.execute(
        "UPDATE deliveries SET next_attempt = ? WHERE state = 'pending' AND next_attempt > ?", (now, now)
    )


def lease(db: Connection, ids: Collection[int], holder: str, until: float) -> None:
    change = "state = 'processing', attempts = attempts + 1, holder = ?, next_attempt = ?"
    db.execute(f"UPDATE deliveries SET {change} WHERE {_AMONG}", (holder, until, _list(ids)))


def renew(db: Connection, channel: str, holder: str, until: float) -> None:
    query = "UPDATE deliveries SET next_attempt = ? WHERE state = 'processing' AND holder = ? AND channel = ?"
    db.execute(query, (until, holder, channel))


def leases(db: Connection) -> list[tuple[Delivery, str, int]]:
    """Each message that is being sent, its holder, and how many of its leases have lapsed."""
    rows = db.execute(f"SELECT {_COLUMNS}, holder, lapses FROM deliveries WHERE state = 'processing'")
    return [(Delivery(*row), holder, lapses) for *row, holder, lapses in rows]


def lapse(db: Connection, key: int) -> None:
    db.execute("UPDATE deliveries SET lapses = lapses + 1 WHERE id = ?", (key,))


def accept(db: Connection, key: int, evidence: str) -> bool:
    """False if it was superseded while it was being sent. Its evidence is kept all the same."""
    db.execute("UPDATE deliveries SET evidence = ?, last_error = '' WHERE id = ?", (evidence, key))
    query = "UPDATE deliveries SET state = 'accepted' WHERE id = ? AND state != 'superseded'"
    return db.execute(query, (key,)).rowcount > 0


def fail(db: Connection, key: int, holder: str, error: str, retry_at: float | None, counted: bool) -> bool:
    """With no `retry_at` it is dead. False if the lease is no longer this holder's."""
    query = (
        "UPDATE deliveries SET state = ?, last_error = ?, next_attempt = coalesce(?, next_attempt),"
        " attempts = attempts - ? WHERE id = ? AND state = 'processing' AND holder = ?"
    )
    state = "dead" if retry_at is None else "pending"
    return db.execute(query, (state, error, retry_at, not counted, key, holder)).rowcount > 0


def revive(db: Connection, ids: Collection[int], now: float) -> None:
    change = "state = 'pending', attempts = 0, lapses = 0, last_error = '', next_attempt = ?"
    db.execute(f"UPDATE deliveries SET {change} WHERE state = 'dead' AND {_AMONG}", (now, _list(ids)))


def show(db: Connection, ids: Collection[int], banner: str) -> None:
    """A banner replaces the one before it of the same name."""
    hide(db, banner)
    db.execute(f"UPDATE deliveries SET banner = ? WHERE {_AMONG}", (banner, _list(ids)))


def hide(db: Connection, banner: str) -> None:
    db.execute("UPDATE deliveries SET banner = NULL WHERE banner = ?", (banner,))


def obsolete_banners(db: Connection) -> list[str]:
    query = (
        "SELECT DISTINCT banner FROM deliveries AS d WHERE banner IS NOT NULL AND obsolete"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE banner = d.banner AND NOT obsolete)"
    )
    return [banner for (banner,) in db.execute(query)]


def prune(db: Connection, before: float, most: int) -> None:
    """No notice goes undelivered while its need lasts, nor does an email that a reply may still answer."""
    _retract(db, "state = 'pending' AND notice IS NULL AND created_at < ?", before)
    _retract(db, "session != '' AND notice IS NOT NULL AND session NOT IN (SELECT id FROM sessions)")
    db.execute(
        "DELETE FROM deliveries"
        " WHERE (state IN ('accepted', 'superseded') OR (state = 'dead' AND created_at < ?1))"
        " AND (created_at < ?1 OR id <= (SELECT max(id) FROM deliveries) - ?2)"
        " AND NOT (state != 'superseded' AND session IN (SELECT id FROM sessions WHERE open_requests)"
        "          AND (channel = 'email' OR state = 'dead'))",
        (before, most),
    )


def _retract(db: Connection, condition: str, *values: object) -> None:
    state = f"CASE WHEN {_UNDELIVERED} THEN 'superseded' ELSE state END"
    db.execute(
        f"UPDATE deliveries SET obsolete = 1, state = {state} WHERE {condition} AND NOT obsolete", values
    )


def _select(db: Connection, condition: str, *values: object) -> list[Delivery]:
    return [
        Delivery(*row) for row in db.execute(f"SELECT {_COLUMNS} FROM deliveries WHERE {condition}", values)
    ]


def _list(ids: Iterable[int]) -> str:
    return msgspec.json.encode(list(ids)).decode()

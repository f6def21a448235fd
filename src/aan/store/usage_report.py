"""Reads the usage ledger, and keeps other hosts' daily totals."""

from collections.abc import Collection, Sequence
from operator import sub

from msgspec import Struct

from aan.core.observations import Origin
from aan.store.database import Connection, get
from aan.store.usage import SLOT, TURNS, as_json

DaySum = tuple[int, int, int, int, int, int, int, int, float]
"""The day's index, session, model, requests, fresh, write, cache, output and cost at list prices."""
HostRow = tuple[str, str, str, str, str, Origin, int, int, int, float, int, int]
"""A row of `usage_hosts`, up to its `ledger`."""

_TAKE_OVER = """
    UPDATE usage_hosts SET
        input = max(0, input - ?5), cache = max(0, cache - ?6), output = max(0, output - ?7),
        cost = max(0, cost - ?8), unpriced = max(0, unpriced - ?9), requests = max(0, requests - ?10)
    WHERE (host, date, source, model) = (?1, ?2, ?3, ?4)
        AND EXISTS (SELECT 1 FROM json_each(sessions) WHERE value IN (SELECT value FROM json_each(?11)))
"""
"""Takes what a row of `usage_hosts` has gained out of an earlier ledger's row with one of its sessions."""


class Known(Struct, gc=False):
    """What the ledger and the inbox know of a session."""

    id: str
    source: str | None
    session_id: str | None
    project: str | None
    parent: int | None
    host: str | None
    title: str | None
    settled: Origin | None
    """By the inbox, which has applied the person's overrides."""
    chosen: Origin | None
    reported: Origin | None


def day_sums(db: Connection, midnights: Sequence[float]) -> list[DaySum]:
    """Day n runs from `midnights[n]` to the next."""
    query = (
        "SELECT ?, session, model, sum(requests), sum(fresh), sum(write), sum(cache), sum(output), sum(cost)"
        f" FROM usage_slots WHERE slot >= ? AND slot < ? AND model != {TURNS} GROUP BY session, model"
    )
    slots = [int(at // SLOT) for at in midnights]
    return [*db.execute(query, (n, slots[n], slots[n + 1])) for n in range(len(slots) - 1)]


def activity(db: Connection, start: float, end: float) -> list[tuple[int, int, int, int]]:
    """The session, the start of a slot in minutes since 1970, its busy minutes as bits, and its turns."""
    query = (
        f"SELECT session, slot * {SLOT // 60}, minutes, CASE model WHEN {TURNS} THEN requests ELSE 0 END"
        " FROM usage_slots WHERE slot >= ? AND slot < ?"
    )
    return db.execute(query, (int(start // SLOT), int(end // SLOT))).fetchall()


def span(db: Connection) -> tuple[float, float] | None:
    """The times of the first and the last slot."""
    query = "SELECT (SELECT min(slot) FROM usage_slots), (SELECT max(slot) FROM usage_slots)"
    first, last = db.execute(query).fetchone()
    return None if first is None else (first * SLOT, last * SLOT)


def model_names(db: Connection) -> dict[int, tuple[str, bool]]:
    """Each one's name, and whether it has a list price."""
    rows = db.execute("SELECT id, name, priced FROM usage_models")
    return {number: (name, bool(priced)) for number, name, priced in rows}


def known(db: Connection, numbers: Collection[int]) -> dict[int, Known]:
    # "user" is also what the inbox says with no evidence, and that must not outvote the transcript.
    query = """
        WITH wanted AS (SELECT value AS number, printf('%012x', value) AS key FROM json_each(?))
        SELECT number, key, coalesce(u.source, s.source), coalesce(u.session_id, s.session_id),
            coalesce(nullif(u.project, ''), s.project), u.parent, s.host, s.title,
            CASE WHEN s.origin = 'user' AND coalesce(o.chosen, o.reported, u.origin) = 'agent' THEN coalesce(
                json_extract(CAST(s.record AS TEXT), '$.chosen_origin'),
                json_extract(CAST(s.record AS TEXT), '$.folder_origin'),
                json_extract(CAST(s.record AS TEXT), '$.declared_origin'),
                json_extract(CAST(s.record AS TEXT), '$.inferred_origin')
            ) ELSE s.origin END,
            o.chosen, coalesce(o.reported, u.origin)
        FROM wanted LEFT JOIN usage_sessions u ON u.id = number
        LEFT JOIN sessions s ON s.id = key LEFT JOIN usage_origins o ON o.id = key
    """
    return {row[0]: Known(*row[1:]) for row in db.execute(query, (as_json(sorted(numbers)),))}


def folder_rules(db: Connection) -> dict[str, Origin]:
    return dict(db.execute("SELECT folder, origin FROM folder_origins"))


def waits(db: Connection, start: float, end: float) -> list[tuple[str, float, float, str, str, Origin]]:
    """The rows of `waits` that overlap a stretch of time."""
    query = (
        "SELECT session, started_at, ended_at, need, project, origin FROM waits"
        " WHERE started_at < ? AND ended_at > ? ORDER BY started_at"
    )
    return db.execute(query, (end, start)).fetchall()


def sources_without_origin(db: Connection) -> set[str]:
    """The agents with a session of which the token rule could not say who started it."""
    query = "SELECT DISTINCT source FROM usage_sessions WHERE origin IS NULL"
    return {source for (source,) in db.execute(query)}


def any_live(db: Connection) -> bool:
    """If so, a wait may have ended since the inbox last looked."""
    return db.execute("SELECT 1 FROM sessions WHERE live LIMIT 1").fetchone() is not None


def host_totals(db: Connection, since: str, until: str) -> list[HostRow]:
    columns = "host, date, source, model, project, origin, input, cache, output, cost, unpriced, requests"
    query = f"SELECT {columns} FROM usage_hosts WHERE date BETWEEN ? AND ?"
    return db.execute(query, (since, until)).fetchall()


def hosts(db: Connection) -> list[str]:
    return [host for (host,) in db.execute("SELECT DISTINCT host FROM usage_hosts ORDER BY host")]


def ledger_id(db: Connection) -> str:
    """Made on first use, so that containers from one image do not share it as they do the database's."""
    db.execute("INSERT OR IGNORE INTO meta VALUES ('usage_ledger', lower(hex(randomblob(8))))")
    return str(get(db, "usage_ledger"))


def replace_host_totals(
    db: Connection, host: str, ledger: str, since: str, rows: Sequence[tuple[HostRow, list[str]]]
) -> None:
    """Each row comes with its sessions. Of another ledger's rows, what other sessions used stays."""
    replaced = (
        "FROM usage_hosts WHERE host = :host AND date >= date(:since, '-1 day') AND iif("
        " ledger = :ledger, date >= :since, sessions != '[]' AND NOT EXISTS"
        " (SELECT 1 FROM json_each(sessions) WHERE value NOT IN (SELECT value FROM json_each(:named))))"
    )
    named = as_json([*sessions for _, sessions in rows])
    chosen = {"host": host, "ledger": ledger, "since": since, "named": named}
    gains: dict[tuple[object, ...], Sequence[float]] = {row[:6]: row[6:] for row, _ in rows}
    for old in db.execute(f"SELECT * {replaced}", chosen):
        if gain := gains.get(old[:6]):
            gains[old[:6]] = [*map(sub, gain, old[6:12], strict=True)]
    db.execute(f"DELETE {replaced}", chosen)
    db.executemany(_TAKE_OVER, [(*row[:4], *gains[row[:6]], as_json(sessions)) for row, sessions in rows])
    values = [(*row, ledger, as_json(sessions)) for row, sessions in rows]
    db.executemany(f"INSERT INTO usage_hosts VALUES ({', '.join('?' * 14)})", values)


def forget_host(db: Connection, host: str) -> None:
    db.execute("DELETE FROM usage_hosts WHERE host = ?", (host,))

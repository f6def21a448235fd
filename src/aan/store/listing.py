"""Pages of the inbox, read from the indexed columns alone."""

from typing import Literal

from msgspec import Struct

from aan.core.redact import printable
from aan.store import relay
from aan.store.database import Connection

View = Literal["pending", "running", "all"]


class Row(Struct):
    """One line of the inbox, as `aan inbox --json` prints it."""

    id: str
    host: str
    source: str
    session_id: str
    title: str
    project: str
    state: str
    origin: str
    unread: bool
    revision: int
    open_requests: int
    need: str | None
    detail: str
    stale: bool
    activity_at: float
    attention_at: float | None
    snoozed_until: float | None


class Query(Struct, frozen=True):
    view: View = "pending"
    include_agents: bool = False
    search: str = ""
    source: str = ""
    host: str = ""
    limit: int = 100
    after: str = ""
    """The `next` of the page before."""


class Names(Struct, frozen=True):
    """What rows are shown with, and do not store."""

    here: str
    labels: dict[str, str]


_VIEWS = {
    "pending": ("urgency IS NOT NULL", "urgency, attention_at, id", ">"),
    "running": ("state = 'running' AND listed", "activity_at, id", "<"),
    "all": ("listed", "activity_at, id", "<"),
}


def page(
    db: Connection, query: Query, after: list[float | str], names: Names, now: float
) -> tuple[list[Row], list[float | str] | None]:
    """The rows, and the sort key of the last one if more follow."""
    condition, keys, beyond = _VIEWS[query.view]
    where, values = _filters(query, names, now)
    if after:
        where, values = f"{where} AND ({keys}) {beyond} ({', '.join('?' * len(after))})", [*values, *after]
    ordering = keys if beyond == ">" else "activity_at DESC, id DESC"
    found = db.execute(
        "SELECT id, host, source, session_id, title, project, state, origin, urgency, revision,"
        f" open_requests, need, detail, stale_at, activity_at, attention_at, snoozed_until, {keys}"
        f" FROM sessions WHERE {condition}{where} ORDER BY {ordering} LIMIT ?",
        [*values, query.limit + 1],
    ).fetchall()
    rows = [Row(*values[:17]) for values in found[: query.limit]]
    silent = {host for host in {row.host for row in rows} if host and relay.is_silent(db, host, now)}
    for row in rows:
        row.stale = (row.stale is not None and row.stale < now) or row.host in silent
        row.host, row.unread = row.host or names.here, row.unread is not None
        row.snoozed_until = row.snoozed_until if (row.snoozed_until or 0) > now else None
    return rows, list(found[query.limit - 1][17:]) if len(found) > query.limit else None


def count(db: Connection, query: Query, names: Names, now: float) -> int:
    where, values = _filters(query, names, now)
    (found,) = db.execute(
        f"SELECT count(*) FROM sessions WHERE {_VIEWS[query.view][0]}{where}", values
    ).fetchone()
    return int(found)


def hosts_and_sources(db: Connection) -> list[tuple[str, str]]:
    """Each pair once. It hops through the index, so the number of sessions does not matter."""
    first = "SELECT host, source FROM sessions WHERE {} ORDER BY host, source LIMIT 1"
    pairs = db.execute(first.format("1")).fetchall()
    while pairs and (
        found := db.execute(first.format("host = ? AND source > ?"), pairs[-1]).fetchone()
        or db.execute(first.format("host > ?"), pairs[-1][:1]).fetchone()
    ):
        pairs.append(found)
    return pairs


def recent_projects(db: Connection) -> list[str]:
    """Of the person's own newest sessions on this machine, with repeats."""
    query = "SELECT project FROM sessions WHERE listed AND +host = '' AND origin = 'user' AND project != ''"
    return [project for (project,) in db.execute(f"{query} ORDER BY activity_at DESC LIMIT 300")]


def _filters(query: Query, names: Names, now: float) -> tuple[str, list[float | str]]:
    tests: list[tuple[str, float | str]] = [] if query.include_agents else [("visible_at <= ?", now)]
    if query.source:  # the plus keeps SQLite on the index that gives the order
        tests.append(("+source = ?", query.source))
    if query.host:
        tests.append(("+host = ?", "" if query.host == names.here else query.host))
    groups = [[test] for test in tests] + [
        _matches(word, names) for word in printable(query.search).split()[:16]
    ]
    where = "".join(f" AND ({' OR '.join(test for test, _ in group)})" for group in groups)
    return where, [value for group in groups for _, value in group]


def _matches(word: str, names: Names) -> list[tuple[str, float | str]]:
    """Tests of which one must hold."""
    text, lower = "title || ' ' || project || ' ' || source || ' ' || host", word.lower()
    tests: list[tuple[str, float | str]] = [("+host = ?", "")] if lower in names.here.lower() else []
    tests += [("+source = ?", source) for source, label in names.labels.items() if lower in label.lower()]
    if not word.isascii():  # SQLite folds the case of ASCII alone
        return [*tests, (f"{text} GLOB ?", f"*{''.join(map(_either_case, word[:200]))}*")]
    tests.append((f"instr(lower({text}), ?)", lower))
    if len(word) >= 4:  # a shorter one would match some id by chance
        tests += [("instr(id, ?) = 1", word), ("instr(session_id, ?) = 1", word)]
    return tests


def _either_case(letter: str) -> str:
    cases = "".join(sorted({case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}))
    return f"[{cases}]" if len(cases) > 1 or letter in "*?[" else letter

"""ZCode's tokens: every row of `model_usage`, whatever its status, as the app's own usage page counts."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from aan.agents.metering import UNKNOWN_MODEL, Count, Entry, Log, Owner, Rows, Rule
from aan.agents.reading import columns, database
from aan.agents.zcode import places
from aan.agents.zcode.tables import Tables


class _Request(Struct):
    id: str | int
    session_id: str
    started_at: float
    model_id: str | None
    input_tokens: Count
    """Includes both kinds of cache."""
    output_tokens: Count
    """Includes reasoning."""
    cache_creation_input_tokens: Count
    cache_read_input_tokens: Count


_NEEDED = "id session_id started_at input_tokens output_tokens"
_OPTIONAL = "model_id cache_creation_input_tokens cache_read_input_tokens"
_LONGEST_TURN = 86_400_000
"""Milliseconds. A row is dated by its start, and written at its end."""


def _read(log: Log) -> Iterator[Entry]:
    sessions = set[str]()
    with database(log.path) as db:
        tables, roots = Tables(db), Tables(db).roots()
        if columns(db, "model_usage") and not tables.has("model_usage", _NEEDED):
            raise ValueError(f"model_usage lacks one of the columns {_NEEDED}")
        rows = log.rows(db, "model_usage") if tables.has("model_usage", _NEEDED) else Rows({})
        since = rows.since[1] - _LONGEST_TURN
        for row in tables.rows("model_usage", _NEEDED, _OPTIONAL, "started_at >= ?", since):
            try:
                r = msgspec.convert(row, _Request)
            except msgspec.ValidationError:
                log.bad_lines += since < 0
                continue
            rows.note(r.id, r.started_at)
            sessions.add(r.session_id)
            write, cache = r.cache_creation_input_tokens or 0, r.cache_read_input_tokens or 0
            counts = (max(0, (r.input_tokens or 0) - write - cache), write, cache, r.output_tokens or 0)
            name, model = f"{r.session_id} {r.id}", r.model_id or UNKNOWN_MODEL
            yield Entry(name, r.started_at / 1000, r.session_id, model, *counts)
        for row in tables.rows("turn_usage", "session_id turn_id started_at", "", "started_at >= ?", since):
            if (session := str(row["session_id"])) not in roots and isinstance(row["started_at"], int):
                sessions.add(session)
                yield Entry(f"{session} {row['turn_id']}", row["started_at"] / 1000, session)
        folders = {row["id"]: row["directory"] for row in tables.rows("session", "id directory")}
    sessions |= {roots[session] for session in sessions & roots.keys()}
    log.owners += [Owner(name, folders.get(name) or "", parent=roots.get(name, "")) for name in sessions]


RULE = Rule(lambda env: [places.runtime_database(env)], _read, databases=True)

"""Antigravity's tokens, from the protobuf in each conversation's database. A request is in two tables."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from aan.agents.agy import summaries
from aan.agents.metering import MOST_TOKENS, UNKNOWN_MODEL, Entry, Log, Owner, Rule, stem
from aan.agents.protobuf import MalformedError, Message
from aan.agents.reading import columns, database

_IDS = _RESPONSE_ID, _PROVIDER_ID, _MESSAGE_ID = 11, 12, 7
"""Of a usage message, best first."""
_COUNTS = (2, 4, 5, 3)
"""Fresh input, cache writes, cache reads, and output with its thinking."""


class _Request(Struct):
    ids: dict[int, str]
    counts: tuple[int, ...]
    at: float
    model: str
    places: list[str] = []
    """Where its records are: table, row and position."""


def _read(log: Log) -> Iterator[Entry]:
    session = stem(log.path)
    with database(log.path) as db:
        steps = _requests(log, db, "steps", "metadata", _of_step)
        generations = _requests(log, db, "gen_metadata", "data", _of_generation)
        created, project, parent = _describe(log, db)
    home = {"HOME": str(Path(log.path).parents[3])}
    log.owners.append(Owner(session, project, parent=parent or summaries.root_of(session, home)))
    model = ""
    for request in generations:  # a row names the model only when it changes
        model = request.model = request.model or model
    at = created or os.path.getmtime(log.path)
    # All rows are read each time, so only a rise in the damaged ones is news.
    log.bad_lines, log.memo["bad"] = log.bad_lines - log.memo.get("bad", 0), log.bad_lines
    for name, request in _named(log, session, _merged(steps, generations)):
        at, model = request.at or at, request.model or model
        fresh, write, cache, output = request.counts
        yield Entry(name, at, session, model or UNKNOWN_MODEL, fresh, write, cache, output)


def _named(log: Log, session: str, requests: list[_Request]) -> Iterator[tuple[str, _Request]]:
    """A request keeps the name that it was first booked under, though a later record gives it a better id."""
    earlier, log.memo["names"] = log.memo.get("names", {}), {}
    for request in requests:
        # Only the ids from the server are unique beyond one conversation.
        ids = [f"{session if n == _MESSAGE_ID else n} {request.ids[n]}" for n in _IDS if n in request.ids]
        best, *others = *ids, *(f"{session} {place}" for place in request.places)
        name = next((earlier.pop(known) for known in (best, *others) if known in earlier), best)
        if name != best or _RESPONSE_ID not in request.ids:
            log.memo["names"][best] = name
        yield name, request


def _requests(
    log: Log, db: sqlite3.Connection, table: str, column: str, parse: Callable[[Message], list[_Request]]
) -> list[_Request]:
    found: list[_Request] = []
    for row, blob in _blobs(db, table, column, "idx"):
        try:
            for n, request in enumerate(parse(Message(blob))):
                request.places.append(f"{table} {row} {n}")
                found.append(request)
        except MalformedError:
            log.bad_lines += 1
    return found


def _blobs(db: sqlite3.Connection, table: str, column: str, key: str) -> Iterator[tuple[object, bytes]]:
    if column in columns(db, table):
        query = f"SELECT {key}, CAST({column} AS BLOB) FROM {table} WHERE {column} IS NOT NULL ORDER BY 1"
        yield from db.execute(query)


def _of_step(step: Message) -> list[_Request]:
    at, model = _time(step.child(8)) or _time(step.child(1)), step.child(24)
    used = [step.child(9), *(retry.child(2) for retry in step.children(28))]
    return [_request(usage, at, model.text(12) or model.text(8)) for usage in used]


def _of_generation(row: Message) -> list[_Request]:
    chat = row.child(1)
    used = [chat.child(4), *(retry.child(2) for retry in chat.children(17))]
    return [_request(usage, _time(chat.child(9).child(4)), chat.text(19) or chat.text(21)) for usage in used]


def _request(usage: Message, at: float, model: str) -> _Request:
    counts = tuple(map(usage.number, _COUNTS))
    if max(counts) > MOST_TOKENS:
        raise MalformedError("a count is negative or absurd")
    return _Request({field: usage.text(field) for field in _IDS if usage.text(field)}, counts, at, model)


def _merged(steps: list[_Request], generations: list[_Request]) -> list[_Request]:
    """Two records are one request if they share an id, or have none and the same counts in both tables."""
    merged: list[_Request] = []
    by_id: dict[tuple[int, str], _Request] = {}
    nameless: dict[tuple[int, ...], list[_Request]] = {}
    for n, new in enumerate(steps + generations):
        if not any(new.counts):
            continue
        old = next((by_id[id_] for id_ in new.ids.items() if id_ in by_id and _agree(by_id[id_], new)), None)
        if not new.ids and n < len(steps):
            nameless.setdefault(new.counts, []).append(new)
        elif not new.ids and nameless.get(new.counts):
            old = nameless[new.counts].pop(0)
        if old:
            old.counts, old.ids = tuple(map(max, old.counts, new.counts, strict=True)), new.ids | old.ids
            old.at, old.model = old.at or new.at, new.model or old.model
            old.places += new.places
        else:
            merged.append(new)
        by_id |= dict.fromkeys(new.ids.items(), old or new)
    return merged


def _agree(a: _Request, b: _Request) -> bool:
    """A retry keeps the message's id and gets a new response id, so the best id that both have decides."""
    return next(a.ids[field] == b.ids[field] for field in _IDS if field in a.ids and field in b.ids)


def _describe(log: Log, db: sqlite3.Connection) -> tuple[float, str, str]:
    """When the conversation was created, its folder, and whose subagent it is."""
    with suppress(MalformedError):
        about = Message(next((blob for _, blob in _blobs(db, "trajectory_metadata_blob", "data", "0")), b""))
        parent = next(
            (name for name in (about.text(6), about.text(5)) if name not in ("", stem(log.path))), ""
        )
        return _time(about.child(2)), summaries.workspace(about.child(1).text(1)), parent
    log.bad_lines += 1
    return 0, "", ""


def _time(timestamp: Message) -> float:
    return timestamp.number(1) + timestamp.number(2) / 1e9


RULE = Rule(
    lambda env: [tree / "conversations" for tree in summaries.trees(env)], _read, (".db",), databases=True
)

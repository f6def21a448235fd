"""Writes the usage ledger."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from aan.store.database import LOCK_WAIT, Connection

SLOT = 900
"""Seconds."""
TURNS = 0
"""The model under which turns are counted."""
EDITION = "usage_prices"
"""In `meta`: which price data the costs were worked out from."""

SlotSum = tuple[int, int, int, int, int, int, int, int, float, int]
"""A row of `usage_slots`."""
SessionRow = tuple[int, str, str, str, str | None, int | None]


class Cursor(Struct):
    path: str
    stamp: str = ""
    offset: int = 0
    seam: int = 0
    memo: bytes = b"{}"
    bad_lines: int = 0
    unfinished: bool = False
    error: str = ""


class Batch(Struct, frozen=True):
    """Requests that are ready to be written, so that little is left to do under the write lock."""

    keys: str
    """A JSON list."""
    packed: bytes


def as_json(value: object) -> str:
    """For `json_each`, which takes a whole list in one call."""
    return msgspec.json.encode(value).decode()


def stamps(db: Connection) -> dict[str, str]:
    return {os.fsdecode(path): stamp for path, stamp in db.execute("SELECT path, stamp FROM usage_cursors")}


def cursors(db: Connection, paths: Sequence[str]) -> list[Cursor]:
    query = f"SELECT * FROM usage_cursors WHERE path IN ({', '.join('?' * len(paths))})"
    kept = {os.fsdecode(path): rest for path, *rest in db.execute(query, [*map(os.fsencode, paths)])}
    return [Cursor(path, *kept.get(path, ())) for path in paths]


def save_cursors(db: Connection, cursors: Iterable[Cursor]) -> None:
    rows = [(os.fsencode(c.path), *astuple(c)[1:]) for c in cursors]
    db.executemany("INSERT OR REPLACE INTO usage_cursors VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def forget_files(db: Connection, paths: Iterable[str]) -> None:
    db.executemany("DELETE FROM usage_cursors WHERE path = ?", [(os.fsencode(path),) for path in paths])


def troubled(db: Connection) -> list[Cursor]:
    query = "SELECT * FROM usage_cursors WHERE error != '' OR bad_lines OR unfinished"
    return [Cursor(os.fsdecode(path), *rest) for path, *rest in db.execute(query)]


def describe(db: Connection, firsthand: Iterable[SessionRow], secondhand: Iterable[SessionRow]) -> None:
    """What is known at first hand replaces what was known. The rest only fills gaps."""
    upsert = (
        "INSERT INTO usage_sessions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
        " project = coalesce(nullif({0}.project, ''), {1}.project),"
        " origin = coalesce({0}.origin, {1}.origin), parent = coalesce({0}.parent, {1}.parent)"
    )
    db.executemany(upsert.format("excluded", "usage_sessions"), firsthand)
    db.executemany(upsert.format("usage_sessions", "excluded"), secondhand)


def models(db: Connection) -> dict[int, tuple[str, str, bytes]]:
    """The name, tariff and price card of each."""
    rows = db.execute("SELECT id, name, tariff, card FROM usage_models")
    return {number: (name, tariff, card) for number, name, tariff, card in rows}


def card(db: Connection, model: int) -> bytes | None:
    row = db.execute("SELECT card FROM usage_models WHERE id = ?", (model,)).fetchone()
    return row[0] if row else None


def save_models(db: Connection, rows: Iterable[tuple[int, str, str, bool, bytes]]) -> None:
    db.executemany("INSERT OR REPLACE INTO usage_models VALUES (?, ?, ?, ?, ?)", rows)


def claim(db: Connection, new: Sequence[Batch]) -> dict[int, dict[int, int]]:
    """Store batches. Gives each one's number, and for its keys that were booked before, their batch.

    All keys go in one statement, in order: SQLite then reads and copies each page of the index once.
    """
    first = db.execute("SELECT coalesce(max(id), 0) + 1 FROM usage_batches").fetchone()[0]
    db.executemany("INSERT INTO usage_batches VALUES (?, ?)", enumerate((b.packed for b in new), first))
    repeats: list[str] = []
    db.create_function("note", 1, repeats.append)  # in a Python function, SQLite would swallow a Ctrl-C
    db.execute(
        "INSERT INTO usage_keys SELECT k.value, ? + b.key FROM json_each(?) b, json_each(b.value) k"
        " ORDER BY 1, 2 ON CONFLICT (key) DO UPDATE SET batch = batch"
        " WHERE note(json_array(excluded.batch, key, batch))",
        (first, f"[{','.join(b.keys for b in new)}]"),
    )
    seen: dict[int, dict[int, int]] = {first + n: {} for n in range(len(new))}
    for batch, key, earlier in map(msgspec.json.decode, repeats):
        if earlier != batch:
            seen[batch][key] = earlier
    return seen


def batch(db: Connection, number: int) -> bytes | None:
    """None if it was lost when a damaged database was set aside."""
    row = db.execute("SELECT requests FROM usage_batches WHERE id = ?", (number,)).fetchone()
    return row[0] if row else None


def batches(db: Connection) -> Iterator[bytes]:
    return (packed for (packed,) in db.execute("SELECT requests FROM usage_batches"))


def replace_batch(db: Connection, number: int, packed: bytes | None) -> None:
    db.execute("DELETE FROM usage_batches WHERE id = ?", (number,))
    if packed:
        db.execute("INSERT INTO usage_batches VALUES (?, ?)", (number, packed))


def add(db: Connection, sums: Sequence[SlotSum]) -> None:
    """Negative sums take requests back."""
    added = ", ".join(
        f"{n} = {n} + excluded.{n}" for n in ("requests", "fresh", "write", "cache", "output", "cost")
    )
    db.executemany(
        "INSERT INTO usage_slots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        f" ON CONFLICT (slot, session, model) DO UPDATE SET {added}, minutes = minutes | excluded.minutes",
        sums,
    )
    emptied = "DELETE FROM usage_slots WHERE slot = ? AND session = ? AND model = ? AND requests = 0"
    db.executemany(emptied, [row[:3] for row in sums if row[3] < 0])


def set_costs(db: Connection, costs: Iterable[tuple[float, int, int, int]]) -> None:
    db.executemany("UPDATE usage_slots SET cost = ? WHERE slot = ? AND session = ? AND model = ?", costs)


@contextmanager
def importing(db: Connection) -> Iterator[None]:
    """An import rewrites the same index pages over and over, and each checkpoint waits for the disk."""
    wanted = {"wal_autocheckpoint": 16000, "cache_size": -1000}
    before = {name: db.execute(f"PRAGMA {name}").fetchone()[0] for name in wanted}
    try:
        for name, value in wanted.items():
            db.execute(f"PRAGMA {name} = {value}")
        yield
    finally:
        for name, value in before.items():
            db.execute(f"PRAGMA {name} = {value}")


def is_writable(db: Connection) -> bool:
    """Whether the write lock is free at this instant."""
    db.execute("PRAGMA busy_timeout = 0")
    try:
        db.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError:
        return False
    else:
        db.execute("ROLLBACK")
        return True
    finally:
        db.execute(f"PRAGMA busy_timeout = {int(LOCK_WAIT * 1000)}")


def checkpoint(db: Connection) -> None:
    """It holds up no reader and no writer."""
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")

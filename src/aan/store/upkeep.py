"""Finds damage in the database, and moves a damaged one out of the way."""

import glob
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from aan.store import database
from aan.store.database import Connection
from aan.store.faults import is_damage

_JSON = {
    "sessions": ("record",),
    "tasks": ("record",),
    "shadows": ("record",),
    "notices": ("need", "progress"),
}
"""Columns that are decoded on every pass. SQLite checks its pages, but not what a row says."""
_NOT_COPIED = ("cursors", "tombstones")
"""The agents' files are read again, to fill the gaps, and followers start again."""


def damage(db: Connection) -> str:
    """Empty for a sound database."""
    try:
        verdict = str(db.execute("PRAGMA quick_check(1)").fetchone()[0])
        if verdict != "ok":
            return " ".join(verdict.removeprefix("*** in database main ***").split())
        for table in _JSON.keys() & _tables(db):
            if db.execute(f"SELECT 1 FROM {table} WHERE NOT ({_is_whole(table)})").fetchone():
                return f"a row of {table} is garbled"
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return ""


def set_aside(path: str, now: float) -> str:
    """Replace the database by one with the rows that can still be read, and return the old one's new name.

    The new one is whole before anything moves, so a crash or a full disk on the way costs nothing.
    """
    draft = f"{path}.rebuilt"
    kept = f"{path}.damaged-{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{os.urandom(2).hex()}"
    _remove(draft)
    try:
        with closing(sqlite3.connect(path, timeout=database.LOCK_WAIT, isolation_level=None)) as old:
            old.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is refused as a whole
            with suppress(sqlite3.DatabaseError):
                old.execute("BEGIN IMMEDIATE")  # an event that is accepted now would not be copied
            with closing(database.connect(draft)) as new:
                with new:
                    _copy(old, new, now)
                new.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # closing would keep a failure of it quiet
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(path + suffix, kept + suffix)
        os.replace(draft, path)
    finally:
        _remove(draft)
    return kept


def set_aside_files(path: str) -> list[str]:
    return sorted(
        name for name in glob.glob(f"{glob.escape(path)}.damaged-*") if not name.endswith(("-wal", "-shm"))
    )


def _copy(old: Connection, new: Connection, now: float) -> None:
    new.execute("BEGIN IMMEDIATE")
    # Followers start again on a new id. What happened in the last hour is still news.
    fresh = {"database_id": database.get(new, "database_id"), "history_before": now - 3600}
    # The counters come first: each later row raises its own, and would otherwise add a second.
    for table in sorted(_tables(new).difference(_NOT_COPIED), key=lambda name: name != "sqlite_sequence"):
        for row in _readable(old, new, table):
            with suppress(sqlite3.IntegrityError):
                new.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    newest = new.execute("SELECT coalesce(max(seq), 0) FROM sessions").fetchone()[0]
    for key, value in {**fresh, "seq": newest, "feed_floor": 0, "swept_at": 0}.items():
        database.put(new, key, value)


def _readable(old: Connection, new: Connection, table: str) -> Iterator[tuple[object, ...]]:
    """The rows before the first bad page, and those after the last."""
    key = new.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,)).fetchall()
    sql = new.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).fetchone()[0]
    columns = [name for (name,) in key] if sql.endswith("WITHOUT ROWID") else ["rowid"]
    for direction in ("ASC", "DESC"):
        order = ", ".join(f"{name} {direction}" for name in columns)
        with suppress(sqlite3.DatabaseError):
            yield from old.execute(f"SELECT * FROM {table} WHERE {_is_whole(table)} ORDER BY {order}")
            return


def _is_whole(table: str) -> str:
    return " AND ".join(f"json_valid(CAST({name} AS TEXT))" for name in _JSON.get(table, ())) or "1"


def _tables(db: Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _remove(path: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(path + suffix).unlink(missing_ok=True)

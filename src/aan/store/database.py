"""Opens the database, and brings it up to this version."""

import os
import sqlite3
import stat
import sys
import time
from pathlib import Path
from typing import Any

from aan.errors import AanError
from aan.store.format import APPLICATION_ID, MIGRATIONS, migrations

Connection = sqlite3.Connection
LOCK_WAIT = 10.0


def connect(path: str, was_ours: bool = False) -> Connection:
    """A connection in autocommit mode. A file that is not ours, or is newer, is refused untouched.

    If the file `was_ours` and is no database at all now, that is damage.
    """
    _check_file(path)
    db = sqlite3.connect(path, timeout=LOCK_WAIT, isolation_level=None)
    try:
        if _version(db, path, was_ours) < len(migrations()):
            _check_private(path)
            _migrate(db, path)
        _check_private(path)
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA journal_size_limit = 8388608")
    except BaseException:
        db.close()
        raise
    return db


def get(db: Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else default


def put(db: Connection, key: str, value: str | float | bytes) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def _check_file(path: str) -> None:
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except FileExistsError:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            message = f"{path} is a link or not a file. Point AAN_DB at an ordinary file."
            raise AanError(message, "unsafe_database_path") from None


def _check_private(path: str) -> None:
    if sys.platform != "win32" and os.stat(path).st_mode & 0o077:
        raise AanError(f"Other users can read {path}. Run: chmod 600 {path}", "database_permissions_too_open")


def _version(db: Connection, path: str, was_ours: bool = False) -> int:
    foreign = AanError(
        f"{path} is not an aan database, so it was left alone. Point AAN_DB at another file.",
        "foreign_database",
    )
    try:
        owner, version, tables = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB and not was_ours:
            raise foreign from None
        raise
    if owner != APPLICATION_ID and (owner or version or tables):
        raise foreign
    if version > len(migrations()):
        message = f"{path} was written by a newer aan (format {version}), so it was left alone. Upgrade aan."
        raise AanError(message, "unsupported_database_version")
    return int(version)


def _migrate(db: Connection, path: str) -> None:
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # SQLite does not wait for this one lock by itself
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for name in migrations()[_version(db, path) :]:  # another process may have got here first
            statement = ""  # `executescript` would commit the transaction
            for line in Path(MIGRATIONS, name).read_text("utf-8").splitlines(keepends=True):
                if sqlite3.complete_statement(statement := statement + line):
                    db.execute(statement)
                    statement = ""
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(migrations())}")
        db.execute("INSERT OR IGNORE INTO meta VALUES ('history_before', ?)", (time.time(),))

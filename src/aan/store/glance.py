"""The few reads behind `aan count`. A status bar runs it all day, so it imports nothing but sqlite3."""

import os
import sqlite3

from aan.store.format import APPLICATION_ID, migrations

NEWEST_WATCHED = 200


def open_current(path: str) -> sqlite3.Connection | None:
    """The database, if it is ours and of this version. Anything else is for `database.connect`."""
    if not os.path.isfile(path) or os.path.islink(path):
        return None
    db = sqlite3.connect(path, timeout=10, isolation_level=None)
    found = (
        db.execute("PRAGMA application_id").fetchone()[0],
        db.execute("PRAGMA user_version").fetchone()[0],
    )
    if found == (APPLICATION_ID, len(migrations())):
        return db
    db.close()
    return None


def pending(db: sqlite3.Connection, now: float) -> int:
    query = "SELECT count(*) FROM sessions WHERE urgency IS NOT NULL AND visible_at <= ?"
    return int(db.execute(query, (now,)).fetchone()[0])


def watched(db: sqlite3.Connection) -> dict[str, str]:
    """The stamps of the files and folders in which news is likely. A sweep covers the rest."""
    query = """
        SELECT path, stamp FROM cursors WHERE pinned
        UNION ALL SELECT * FROM (SELECT path, stamp FROM cursors ORDER BY modified_at DESC LIMIT ?)
        UNION ALL SELECT path, stamp FROM cursors WHERE path IN (SELECT transcript FROM sessions WHERE live)
    """
    return dict(db.execute(query, (NEWEST_WATCHED,)))


def processes(db: sqlite3.Connection) -> list[tuple[int, str]]:
    return db.execute("SELECT DISTINCT pid, pid_start FROM sessions WHERE live AND pid").fetchall()


def timer_due(db: sqlite3.Connection, now: float) -> bool:
    return db.execute("SELECT 1 FROM sessions WHERE wake_at <= ?", (now,)).fetchone() is not None


def last_pass(db: sqlite3.Connection) -> tuple[float, bool, str]:
    """When all files were last swept, whether some session needs sampling, and the variables then set."""
    meta = dict(db.execute("SELECT key, value FROM meta WHERE key IN ('swept_at', 'sampling', 'variables')"))
    return meta.get("swept_at", 0.0), bool(meta.get("sampling")), meta.get("variables", "")

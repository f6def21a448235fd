"""How far each of the agents' files has been read."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from aan.store.database import Connection


class Cursor(Struct):
    path: str
    source: str
    stamp: str = ""
    modified_at: float = 0.0
    pinned: bool = False
    """Looked at on every read of the inbox, however old it is."""
    root: bool = False
    offset: int = 0
    memo: bytes = b"{}"
    bad_lines: int = 0
    unfinished: bool = False
    error: str = ""


def get(db: Connection, path: str) -> Cursor | None:
    row = db.execute("SELECT * FROM cursors WHERE path = ?", (path,)).fetchone()
    return Cursor(*row) if row else None


def stamps_under(db: Connection, folder: str) -> dict[str, str]:
    """`folder` ends with its separator."""
    bounds = (folder, folder + "\U0010ffff")
    return dict(db.execute("SELECT path, stamp FROM cursors WHERE path > ? AND path < ?", bounds))


def below_roots(db: Connection) -> list[str]:
    return [path for (path,) in db.execute("SELECT path FROM cursors WHERE NOT root")]


def failing(db: Connection, source: str) -> list[str]:
    query = "SELECT path FROM cursors WHERE error != '' AND source = ?"
    return [path for (path,) in db.execute(query, (source,))]


def forget(db: Connection, paths: Iterable[str]) -> None:
    db.executemany("DELETE FROM cursors WHERE path = ?", [(path,) for path in paths])


def forget_source(db: Connection, source: str) -> None:
    db.execute("DELETE FROM cursors WHERE source = ?", (source,))


def save(db: Connection, cursors: Iterable[Cursor]) -> None:
    """A path that no longer exists is forgotten, unless it is a root that may come back."""
    for cursor in cursors:
        if cursor.stamp or cursor.root:
            db.execute(
                "INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(cursor)
            )
        else:
            forget(db, [cursor.path])


def first_error(db: Connection, source: str) -> str:
    query = "SELECT path || ': ' || error FROM cursors WHERE error != '' AND source = ?"
    return str(next(db.execute(query, (source,)), [""])[0])


def troubled(db: Connection, before: float) -> list[Cursor]:
    """Files that have held bad lines, or have ended in half a line since `before`."""
    query = "SELECT * FROM cursors WHERE bad_lines OR (unfinished AND modified_at < ?)"
    return [Cursor(*row) for row in db.execute(query, (before,))]

"""The present trouble of each part of aan."""

from msgspec import Struct

from aan.store.database import Connection


class Problem(Struct, frozen=True):
    part: str
    since: float
    problem: str


def report(db: Connection, part: str, problem: str, now: float) -> None:
    """An empty problem means that the part is well again."""
    if problem:
        update = "ON CONFLICT (part) DO UPDATE SET problem = excluded.problem"
        db.execute(f"INSERT INTO health VALUES (?, ?, ?) {update}", (part, now, problem))
    else:
        db.execute("DELETE FROM health WHERE part = ?", (part,))


def problems(db: Connection) -> list[Problem]:
    return [Problem(*row) for row in db.execute("SELECT * FROM health ORDER BY part")]

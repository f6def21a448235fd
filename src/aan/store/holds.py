"""What keeps this machine from alerting: the person's mutes, and followers that alert in its place."""

from msgspec import Struct
from msgspec.structs import astuple

from aan.store.database import Connection


class Mute(Struct, frozen=True):
    """An empty project or kind stands for all of them."""

    project: str = ""
    kind: str = ""
    until: float | None = None
    hold: bool = False
    """Send what is still unread when it ends, rather than drop it."""


class Follower(Struct, frozen=True):
    name: str
    heard_at: float
    idle: float | None
    locked: bool
    escalates: bool


def mutes(db: Connection, now: float) -> list[Mute]:
    rows = db.execute("SELECT * FROM mutes WHERE until IS NULL OR until > ?", (now,))
    return [Mute(project, kind, until, bool(hold)) for project, kind, until, hold in rows]


def save_mute(db: Connection, mute: Mute) -> None:
    db.execute("INSERT OR REPLACE INTO mutes VALUES (?, ?, ?, ?)", astuple(mute))


def delete_mute(db: Connection, project: str, kind: str) -> None:
    db.execute("DELETE FROM mutes WHERE project = ? AND kind = ?", (project, kind))


def followers(db: Connection, since: float, until: float) -> list[Follower]:
    rows = db.execute("SELECT * FROM alert_followers WHERE heard_at > ? AND heard_at <= ?", (since, until))
    return [
        Follower(name, at, idle, bool(locked), bool(escalates)) for name, at, idle, locked, escalates in rows
    ]


def save_follower(db: Connection, follower: Follower) -> None:
    db.execute("INSERT OR REPLACE INTO alert_followers VALUES (?, ?, ?, ?, ?)", astuple(follower))


def prune(db: Connection, now: float) -> None:
    db.execute("DELETE FROM mutes WHERE until < ?", (now,))
    db.execute("DELETE FROM alert_followers WHERE heard_at < ?", (now - 86400,))

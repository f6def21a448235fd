"""Where the person is: at this machine, away from it, or looking at one session."""

import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from aan.context import Context
from aan.core.sessions import Session
from aan.errors import AanError
from aan.inbox import jump
from aan.store import sessions
from aan.system import presence
from aan.system.notice_settings import NoticeSettings
from aan.terminals import DISPLAY_HINTS, seats

LOOKING_WITHIN = 30.0
"""Seconds since the last input after which a focused pane no longer proves that anyone sees it."""


class Presence(Struct, frozen=True):
    state: Literal["active", "away", "unknown"] = "unknown"
    """Unknown also covers a pause in input that is too short to call the person away."""
    idle: float | None = None
    locked: bool = False
    sources: tuple[str, ...] = ()


def sense(ctx: Context) -> Presence:
    """It runs a few small programs, so keep it off any path that must be quick."""
    hints = [s.place.hints for s in sorted(sessions.live(ctx.db), key=lambda s: s.activity_at) if s.place]
    # A login service may have started before the desktop, whose variables the agents have.
    env = {name: found[name] for found in hints for name in DISPLAY_HINTS if name in found} | ctx.env
    return judge(presence.read(env, hints, time.time()), ctx.settings.notices)


def judge(readings: Sequence[presence.Reading], settings: NoticeSettings) -> Presence:
    """The newest input counts, wherever it was given. A locked screen shows no banner, so it is away."""
    idle = min((reading.idle for reading in readings if reading.idle is not None), default=None)
    locked = any(reading.locked for reading in readings)
    sources = tuple(dict.fromkeys(reading.source for reading in readings))
    if locked or (idle is not None and idle >= settings.away_after):
        return Presence("away", idle, locked, sources)
    active = idle is not None and idle < settings.active_within
    return Presence("active" if active else "unknown", idle, locked, sources)


def may_be_looking(session: Session) -> bool:
    """Whether the session's own terminal has just had input. It starts no program on Linux."""
    if session.host or not session.place or not session.place.process:
        return False
    try:
        seat = seats.of(session.place.process.pid)
    except AanError:
        return False
    idle = presence.tty_idle(seat.tty, time.time()) if seat else None
    return idle is not None and idle < LOOKING_WITHIN


def is_looking(ctx: Context, session: Session, here: Presence) -> bool:
    """Recent input, no lock, and the focus on that very pane."""
    attentive = here.state == "active" and here.idle is not None and here.idle < LOOKING_WITHIN
    return attentive and jump.is_looking(ctx, session)

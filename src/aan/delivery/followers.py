"""Lets a machine that follows this one alert in its place, for as long as it is heard from."""

from typing import Annotated

from msgspec import Meta, Struct

from aan.channels import LOCAL
from aan.context import Context
from aan.delivery import policy, presence, routing, trouble
from aan.store import holds, notices
from aan.store.holds import Follower
from aan.system.presence import Reading

SILENCE = 60.0
"""Seconds without a heartbeat after which this machine alerts by itself again."""


class Report(Struct, frozen=True):
    """What a follower says of itself with each heartbeat."""

    idle: Annotated[float, Meta(ge=0)] | None = None
    """Seconds since the person's last input there, if known."""
    locked: bool = False
    escalates: bool = False
    """It has email or push of its own, and that works."""


def report(ctx: Context) -> Report:
    """This machine's, for a host that it follows. It runs the presence probes, which can take a while."""
    here = presence.sense(ctx)
    working = set(routing.configured(ctx)) - {*LOCAL, *trouble.failing(ctx.db)}
    return Report(here.idle, here.locked, bool(working))


def heard(ctx: Context, name: str, report: Report) -> None:
    now = ctx.clock()
    with ctx.transaction() as db:
        before = next((follower for follower in connected(ctx) if follower.name == name), None)
        holds.save_follower(db, Follower(name, now, report.idle, report.locked, report.escalates))
        if before and (before.locked, before.escalates) != (report.locked, report.escalates):
            notices.reconsider(db, None, now)


def connected(ctx: Context) -> list[Follower]:
    now = ctx.clock()
    return holds.followers(ctx.db, now - SILENCE, now + SILENCE)


def leading(ctx: Context) -> policy.Follower | None:
    """Of several, one that escalates, or else the one where the person was last."""

    def rank(follower: Follower) -> tuple[bool, bool, float]:
        return not follower.escalates, follower.locked, 1e9 if follower.idle is None else follower.idle

    if not (first := min(connected(ctx), key=rank, default=None)):
        return None
    there = presence.judge([Reading(first.name, first.idle, first.locked)], ctx.settings.notices)
    return policy.Follower(first.name, first.heard_at + SILENCE, there, first.escalates)

"""Silences a project, a kind of need, or everything. The inbox still shows what is muted."""

import math

from aan.context import Context
from aan.core.durations import brief
from aan.delivery import policy
from aan.errors import AanError
from aan.store import holds, notices
from aan.store.holds import Mute

KINDS = ("request", "permission", "question", "finished", "failed", "exited", "completed")


def mute(
    ctx: Context, project: str = "", kind: str = "", seconds: float | None = None, hold: bool = False
) -> Mute:
    """`project` is a folder with all below it, or a folder's bare name. With no `seconds`, until undone."""
    if kind and kind not in KINDS:
        raise AanError(f"{kind!r} is not a kind of alert. The kinds are: {', '.join(KINDS)}.", "unknown_kind")
    if seconds is not None and seconds <= 0:
        raise AanError("A mute must last for some time. To end one, use --off.", "invalid_duration")
    now = ctx.clock()
    made = Mute(project, kind, None if seconds is None else now + seconds, hold)
    with ctx.transaction() as db:
        holds.save_mute(db, made)
        notices.reconsider(db, None, now)
    return made


def unmute(ctx: Context, project: str = "", kind: str = "") -> bool:
    """False if there was no such mute."""
    with ctx.transaction() as db:
        existed = any((m.project, m.kind) == (project, kind) for m in mutes(ctx))
        holds.delete_mute(db, project, kind)
        notices.reconsider(db, None, ctx.clock())
    return existed


def mutes(ctx: Context) -> list[Mute]:
    return holds.mutes(ctx.db, ctx.clock())


def pause(ctx: Context, seconds: float | None) -> None:
    """Hold every alert for that long, or with None until `resume`."""
    mute(ctx, seconds=seconds, hold=True)


def resume(ctx: Context) -> None:
    unmute(ctx)


def paused_until(ctx: Context) -> float | None:
    """None if alerts are on, and infinity if they are off until `resume`."""
    return next((m.until or math.inf for m in mutes(ctx) if not m.project and not m.kind), None)


def summary(mute: Mute, now: float) -> str:
    length = f"for {brief(mute.until - now + 1)}" if mute.until else "until you unmute them"
    return f"{'Holding' if mute.hold else 'Dropping'} {policy.describe(mute)} {length}."

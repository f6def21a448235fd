"""Retention, and the checks of `aan doctor`."""

import os
from contextlib import closing, suppress

from aan.channels import LOCAL, desktop
from aan.channels.protocol import ChannelError
from aan.context import Context
from aan.core.checks import Check
from aan.core.durations import brief
from aan.delivery import muting, policy, presence, routing, trouble
from aan.delivery.courier import Courier
from aan.errors import AanError
from aan.store import holds, notices, outbox

MOST_ROWS = 50_000
_FORGET_TROUBLE_AFTER = 86400.0


def prune(ctx: Context) -> None:
    now, channels = ctx.clock(), routing.configured(ctx)
    before = now - ctx.settings.notices.keep
    with ctx.transaction() as db:
        outbox.prune(db, before, MOST_ROWS)
        notices.prune(db, before, MOST_ROWS)
        holds.prune(db, now)
        waiting = outbox.next_due(db)
        for name, problem in trouble.problems(db).items():
            if name not in waiting and (name not in channels or now - problem.since > _FORGET_TROUBLE_AFTER):
                trouble.recovered(ctx, name)
    banners = os.path.join(ctx.paths.state, "banners")
    with suppress(OSError), os.scandir(banners) as records:
        for record in records:
            if record.stat().st_mtime < before:
                os.unlink(record)


def checks(ctx: Context) -> list[Check]:
    """Dead deliveries and failing channels are in `store.health`, which the doctor lists by itself."""
    try:
        channels = routing.configured(ctx)
    except AanError as error:
        return [Check("channels", "error", str(error), "Correct --channels or AAN_CHANNELS.")]
    found = [_channels(ctx, channels)]
    if "desktop" in channels:
        found.append(_desktop(ctx))
    if channels != ("stdout",):
        found.append(_presence(ctx))
    return found + _outbox(ctx) + _holds(ctx)


def _channels(ctx: Context, channels: tuple[str, ...]) -> Check:
    if channels == ("stdout",):
        fix = (
            "`aan up` turns on desktop notices" if desktop.available(ctx.env) else "There is no desktop here"
        )
        return Check(
            "channels", "note", "Notices are only printed.", f"{fix}; `aan channel add` reaches a phone."
        )
    away = "" if any(name not in LOCAL for name in channels) else "To be reached elsewhere: aan channel add"
    return Check("channels", "ok", ", ".join(channels), away)


def _desktop(ctx: Context) -> Check:
    with closing(Courier(ctx, "desktop")) as carrier:
        channel = carrier.connect()
    if isinstance(channel, desktop.Desktop) and desktop.available(ctx.env):
        return Check("desktop", "ok", f"Through {channel.description} ({channel.proof}).")
    code = channel.code if isinstance(channel, ChannelError) else "desktop_unavailable"
    return Check("desktop", "error", "A notice cannot be shown from here.", trouble.explain(code))


def _presence(ctx: Context) -> Check:
    here = presence.sense(ctx)
    if here.idle is None and not here.locked:
        finding = "Idle time is unknown here, so every notice is shown, and escalates by the clock alone."
        return Check("presence", "note", finding)
    state = "The screen is locked" if here.locked else f"Last input {brief(here.idle or 0)} ago"
    return Check("presence", "ok", f"{state}, by {', '.join(here.sources)}.")


def _outbox(ctx: Context) -> list[Check]:
    now, found = ctx.clock(), []
    for channel, count, since in outbox.waiting(ctx.db):
        if now - since > trouble.PATIENCE:
            finding = f"{count} waiting for {channel}, the oldest for {brief(now - since)}."
            found.append(
                Check("outbox", "warning", finding, "Keep `aan up` running. `aan status` has the errors.")
            )
    return found


def _holds(ctx: Context) -> list[Check]:
    now, settings = ctx.clock(), ctx.settings.notices
    found = [
        Check("mute", "note" if m.project or m.kind else "warning", muting.summary(m, now), "See `aan mute`.")
        for m in muting.mutes(ctx)
    ]
    if policy.quiet_until(settings, now):
        found.append(Check("quiet hours", "note", f"They are on now ({settings.quiet_hours})."))
    return found

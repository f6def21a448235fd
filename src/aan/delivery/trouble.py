"""What happens when a channel fails: the wait before the next attempt, and telling the person."""

import msgspec
from msgspec.structs import replace

from aan.channels import advice, desktop
from aan.channels.protocol import ChannelError
from aan.context import Context
from aan.delivery import routing, wording
from aan.store import database, health, outbox
from aan.store.outbox import Delivery

MOST_ATTEMPTS = 100
"""A little over a day of them."""
LONGEST_WAIT = 900.0
PATIENCE = 120.0
"""Seconds for which a channel may keep failing before it is shown as unhealthy."""
INTERNAL_ERROR, INTERRUPTED, STUCK = "transport_internal_error", "delivery_interrupted", "delivery_stuck"

_PART = "channel "
_DEAD = "A notice was not delivered"
_ADVICE = {
    **desktop.ADVICE,
    "stdout_failed": "Standard output is closed or full.",
    "unsupported_channel": "This version of aan has no such channel.",
    "invalid_notification": "The stored message cannot be read.",
    INTERNAL_ERROR: "The channel failed in a way that aan did not expect. The service's log has the cause.",
    INTERRUPTED: "The process that was sending it stopped.",
    STUCK: "A send has not returned. Restart the service.",
}


def explain(code: str) -> str:
    """The cause and the fix."""
    return _ADVICE.get(code) or advice.explain(code)


def backoff(error: ChannelError, attempts: int, age: float, jitter: float) -> float | None:
    """Seconds until the next attempt, or None if there will be none. `jitter` is from 0 to 1."""
    if error.offline:  # attempts are not counted, so the wait follows the message's age
        wait = min(60.0, max(5.0, age / 2))
    elif error.permanent or attempts >= MOST_ATTEMPTS:
        return None
    else:
        wait = 60.0 if error.code == INTERNAL_ERROR else min(LONGEST_WAIT, 5.0 * 2 ** (attempts - 1))
    return wait * (1 + 0.2 * jitter)


def problems(db: database.Connection) -> dict[str, health.Problem]:
    """By channel."""
    return {p.part.removeprefix(_PART): p for p in health.problems(db) if p.part.startswith(_PART)}


def failing(db: database.Connection) -> tuple[str, ...]:
    return tuple(problems(db))


def died(ctx: Context, row: Delivery, code: str) -> list[int]:
    """Show it in the inbox, and say so once on the channels that work. Returns those deliveries."""
    db, now, before = ctx.db, ctx.clock(), problems(ctx.db)
    health.report(
        db, _PART + row.channel, f"{_DEAD} ({code}). {explain(code)} Then run `aan retry-dead`.", now
    )
    if row.channel in before and before[row.channel].problem.startswith(_DEAD):
        return []
    warning = wording.failure(wording.voice(ctx), row.channel, code)
    database_id = database.get(db, "database_id")
    return [
        outbox.enqueue(
            db,
            "",
            name,
            msgspec.json.encode(replace(warning, key=wording.key(database_id, row.id, name, now))),
            now,
        )
        for name in routing.configured(ctx)
        if name != row.channel and name not in before
    ]


def struggling(ctx: Context, channel: str, code: str) -> None:
    if not outbox.dead_count(ctx.db, channel):
        outlook = "aan keeps trying for as long as a notice waits. `aan channel test` checks it now."
        problem = f"The last attempts failed ({code}). {explain(code)} {outlook}"
        health.report(ctx.db, _PART + channel, problem, ctx.clock())


def recovered(ctx: Context, channel: str) -> None:
    """It stays unhealthy for as long as it has a dead delivery."""
    if not outbox.dead_count(ctx.db, channel):
        health.report(ctx.db, _PART + channel, "", ctx.clock())

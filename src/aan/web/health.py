"""What the health view reads and does."""

from typing import Annotated

from msgspec import Meta, Struct

from aan.context import Context
from aan.delivery import routing
from aan.relay import status as remotes
from aan.store import health, outbox, sessions
lazy from aan.delivery import sending
lazy from aan.inbox import setup
lazy from aan.replies import inbox as replies
lazy from aan.workflows import status

LISTED = 100


class Retrying(Struct):
    ids: list[Annotated[int, Meta(ge=0, lt=2**53)]] | None = None
    """None means all of them."""


class Testing(Struct):
    channel: str


def troubles(ctx: Context) -> int:
    """A channel with a dead delivery is among them."""
    unreachable = [remote for remote in remotes.listed(ctx) if remote.state == "unreachable"]
    return len(health.problems(ctx.db)) + len(unreachable)


def sources(ctx: Context, _: object) -> dict[str, str]:
    """How each installed agent is followed. This reads their settings, so a push does not repeat it."""
    return {agent.name: setup.observing(ctx, agent) for agent in setup.found(ctx)}


def report(ctx: Context, _: object) -> dict[str, object]:
    dead = outbox.dead(ctx.db)[-LISTED:]
    about = sessions.get_many(ctx.db, {row.session for row in dead})
    tasks = status.report(ctx, active=True)["tasks"]
    return {
        "troubles": troubles(ctx),
        "problems": health.problems(ctx.db),
        "channels": _channels(ctx),
        "dead": [
            {
                **row.public(),
                "created_at": row.created_at,
                "title": s.title if (s := about.get(row.session)) else "",
            }
            for row in dead
        ],
        "remotes": remotes.listed(ctx),
        "tasks": [task for task in tasks if task["pending_requests"]][:LISTED],
        "replies": replies.listed(ctx),
    }


def retry(ctx: Context, asked: Retrying) -> dict[str, int]:
    return {"retried": sending.retry_dead(ctx, asked.ids)}


def test(ctx: Context, asked: Testing) -> str:
    return sending.send_test(ctx, asked.channel)


def _channels(ctx: Context) -> list[dict[str, object]]:
    tried = [row for row in outbox.recent(ctx.db, LISTED) if row.attempts and row.state != "superseded"]
    latest = {row.channel: row.public() | {"created_at": row.created_at} for row in reversed(tried)}
    waiting = {channel: count for channel, count, _ in outbox.waiting(ctx.db)}
    names = dict.fromkeys([*routing.configured(ctx), *waiting])
    return [{"name": name, "waiting": waiting.get(name, 0), "latest": latest.get(name)} for name in names]

"""Gives the page something to show."""

import msgspec

from aan.channels.protocol import Message
from aan.core.observations import Facts, Observation
from aan.delivery import trouble
from aan.inbox import changes, listing
from aan.store import database, outbox


def finished(name, at, title=None, source="claude", project="/work/parser", **facts):
    about = {"via": "hook", "source": source, "session_id": name}
    return [
        Observation(
            at - 0.001, "turn", turn=str(at), facts=Facts(title or name, project=project, **facts), **about
        ),
        Observation(at, "end", turn=str(at), value="finished", **about),
    ]


def finish(ctx, *names, **options):
    """A turn of each of these sessions ends, in this order."""
    with ctx.transaction() as db:
        database.put(db, "history_before", 0)
    start = ctx.clock() - len(names) / 500
    changes.observe(
        ctx, [o for n, name in enumerate(names) for o in finished(name, start + n / 500, **options)]
    )


def lose_a_notice(ctx, title):
    with ctx.transaction() as db:
        key = outbox.enqueue(db, "", "stdout", msgspec.json.encode(Message(title, "")), ctx.clock())
        outbox.lease(db, [key], "test", ctx.clock() + 60)
        outbox.fail(db, key, "test", "stdout_failed", None, True)
        trouble.died(ctx, outbox.dead(db)[-1], "stdout_failed")


def pending(ctx):
    return [row.title for row in listing.page(ctx, listing.Query(limit=100_000)).sessions]


def row(page, title):
    return page.locator(".row").filter(has=page.get_by_text(title, exact=True))

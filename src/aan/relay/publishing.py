"""A host's end over NATS: pages go to the stream, and replies come back as plain messages."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable

lazy from nats.aio.msg import Msg

from aan.context import Context
from aan.relay import broker as brokers
from aan.relay import totals
from aan.relay.feed import Feed
from aan.relay.follower import own_name
from aan.relay.format import Reply
from aan.store import database
from aan.system.remotes import Broker

REPLY_WAIT = 1.0
"""Seconds for which a flush waits for a follower's acknowledgements."""


def publish(
    ctx: Context,
    broker: Broker,
    stop: threading.Event | None,
    connected: Callable[[], None] = lambda: None,
    tick: Callable[[], None] = lambda: None,
    pause: float = 2.0,
) -> None:
    """One connection. With no `stop` it flushes, and returns once the stream has stored everything.

    It looks for changes after each commit of this process, and calls `tick` at least every `pause` seconds.
    """
    asyncio.run(_publish(ctx, broker, stop, connected, tick, pause))


async def _publish(
    ctx: Context,
    broker: Broker,
    stop: threading.Event | None,
    connected: Callable[[], None],
    tick: Callable[[], None],
    pause: float,
) -> None:
    name, alarm, heard = own_name(ctx), brokers.Alarm(), deque[bytes](maxlen=100)
    saved = f"published {brokers.split_login(broker.url)[0]} {broker.stream} {name}"
    feed, counter = Feed(ctx, database.get(ctx.db, saved, 0)), totals.Counter(ctx, alarm.ring)

    async def hear(message: Msg) -> None:
        heard.append(message.data)
        alarm.ring()

    async def exchange(last: bool = False) -> bool:
        """Whether a follower has replied."""
        rewinds, replied = feed.rewinds, False
        while heard:
            replied |= isinstance(feed.hear(heard.popleft()), Reply)
        while page := feed.next():
            await brokers.publish(client, broker, f"feed.{name}", page[0], f"{name}.{page[1]}")
            if database.get(ctx.db, saved) != feed.cursor:
                with ctx.transaction() as db:
                    database.put(db, saved, feed.cursor)
        if feed.rewinds != rewinds:
            counter.resend()
        for data in counter.due(wait=last or (not stop and feed.rewinds != rewinds)):
            await brokers.publish(client, broker, f"feed.{name}", data)
        return replied

    async with brokers.connected(ctx, broker) as client:
        for subject in ("call", f"reply.{name}"):
            await client.subscribe(f"{broker.stream}.{subject}", cb=hear)
        await exchange(last=not stop)
        connected()
        with alarm.on_commits(ctx):
            deadline = time.monotonic() + REPLY_WAIT
            while not stop.is_set() if stop else time.monotonic() < deadline:
                await alarm.wait(pause if stop else deadline - time.monotonic())
                tick()
                if not client.is_connected:
                    raise ConnectionError("the connection closed")
                if await exchange() and not stop:
                    return

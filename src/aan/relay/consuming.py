"""A follower's end over NATS: a durable consumer of every host's subject."""

import asyncio
import threading
import time
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct
lazy from nats.aio.client import Client
lazy from nats.js import JetStreamContext
lazy from nats.js.api import ConsumerConfig

from aan.context import Context
from aan.relay import broker as brokers
from aan.relay import format
from aan.relay.follower import Arrival, Follower
from aan.relay.format import BEAT, Call
from aan.store import relay
from aan.system.remotes import Broker

BATCH = 200
ACK_WAIT = 10.0
"""Seconds after which the broker offers again what a follower took and did not commit."""
UNUSED_CONSUMER = 30 * 86400.0
OLD = 5.0
"""Seconds of age from which a message counts as backlog."""
ANSWER_WAIT = 1.0
"""Seconds for which a single sync waits for the hosts to answer its call."""


class _State(Struct):
    last_ts: datetime


class _Info(Struct):
    state: _State


def consume(follower: Follower, broker: Broker, stop: threading.Event | None) -> None:
    """One connection. With no `stop`, it ends when the backlog is read. A failure raises."""
    asyncio.run(_consume(follower, broker, stop))


def unsubscribe(ctx: Context, broker: Broker, token: str) -> None:
    async def delete() -> None:
        async with asyncio.timeout(3), brokers.connected(ctx, broker) as client:
            await client.jetstream().delete_consumer(broker.stream, f"aan-{token}")

    asyncio.run(delete())


async def _consume(follower: Follower, broker: Broker, stop: threading.Event | None) -> None:
    ctx, alarm = follower.ctx, brokers.Alarm()
    async with brokers.connected(ctx, broker) as client:
        reader = _Reader(follower, client, broker)
        await reader.open()
        reading = asyncio.create_task(reader.read())
        reading.add_done_callback(lambda _: alarm.ring())
        try:
            with alarm.on_commits(ctx):
                deadline = time.monotonic() + ANSWER_WAIT
                while not stop.is_set() if stop else reader.behind or time.monotonic() < deadline:
                    await alarm.wait(min(BEAT if stop else 0.1, reader.called_at + BEAT - ctx.clock()))
                    if reading.done():
                        reading.result()
                    if abs(ctx.clock() - reader.called_at) >= BEAT:
                        await reader.call()
                    for host, reply in follower.replies():
                        await client.publish(f"{broker.stream}.reply.{host}", reply)
            await client.flush()
        finally:
            reading.cancel()
            with suppress(
                Exception, asyncio.CancelledError
            ):  # its failure has been raised, or follows from ours
                await asyncio.wait_for(reading, 1)


class _Reader:
    def __init__(self, follower: Follower, client: Client, broker: Broker) -> None:
        self.follower, self.ctx, self.client, self.broker = follower, follower.ctx, client, broker
        self.called_at = self._skew = 0.0
        self._pending = 0
        self.behind = False
        self._subscription: JetStreamContext.PullSubscription

    async def open(self) -> None:
        await brokers.create_stream(self.client, self.broker)
        stream, token = self.broker.stream, relay.links(self.ctx.db)[self.follower.remote].token
        config = ConsumerConfig(ack_wait=ACK_WAIT, inactive_threshold=UNUSED_CONSUMER)
        self._subscription = await self.client.jetstream(timeout=10).pull_subscribe(
            f"{stream}.feed.*", f"aan-{token}", stream, config
        )
        await self.call()
        self._pending = (await self._subscription.consumer_info()).num_pending or 0
        self.behind = self._pending > 0

    async def call(self) -> None:
        """Check the consumer, read the broker's clock, and ask every host for a page."""
        ctx, client, stream = self.ctx, self.client, self.broker.stream
        await self._subscription.consumer_info()
        # A message's age needs the broker's time, which servers before 2.10 tell in no other way.
        await brokers.publish(client, self.broker, "clock", b"")
        self.called_at = ctx.clock()
        info = await client.request(f"$JS.API.STREAM.INFO.{stream}", timeout=10)
        self._skew = msgspec.json.decode(info.data, type=_Info).state.last_ts.timestamp() - self.called_at
        await client.publish(f"{stream}.call", format.encode(Call()))
        with ctx.transaction() as db:
            relay.link_up(db, self.follower.remote, self.called_at)
        self.follower.forget_silent()

    async def read(self) -> None:
        while self.client.is_connected:
            # The library holds a batch back until it is full, so only what is known to be there is asked for.
            count, messages = min(max(self._pending, 1), BATCH), []
            with suppress(TimeoutError):
                messages = await self._subscription.fetch(count, timeout=BEAT if count == 1 else 1)
            self._pending = messages[-1].metadata.num_pending if messages else 0
            now, arrivals = self.ctx.clock(), []
            for message in messages:
                at = min(message.metadata.timestamp.timestamp() - self._skew, now)
                host, repeated = message.subject.rpartition(".")[2], message.metadata.num_delivered > 1
                arrivals.append(Arrival(host, message.data, at, repeated))
            was_behind, self.behind = self.behind, bool(self._pending) and now - arrivals[-1].at > OLD
            if arrivals or was_behind:
                self.follower.take(arrivals, self.behind)
            for message in messages:
                await message.ack()
        raise ConnectionError("the connection closed")

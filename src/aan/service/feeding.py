"""Gives this machine's feed from a process of its own, whether or not the service runs."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from aan.context import Context
from aan.errors import AanError
from aan.inbox import ingest
from aan.relay import format, links, pipes
from aan.service import housekeeping
from aan.service.watching import Watcher
from aan.system import locks
from aan.system.lines import Lines
from aan.system.remotes import Broker
lazy from aan.relay import publishing

LOOK_INTERVAL = 1.0


def serve(ctx: Context) -> None:
    """On standard input and output, until the follower hangs up."""
    # Files of its own: Python aborts at exit if a thread is still reading `sys.stdin`.
    lines = Lines(open(os.dup(0), "rb"), format.MESSAGE_BYTES)  # noqa: SIM115 - the reader closes it
    with open(1, "wb", closefd=False) as out:
        pipes.greet(ctx, out)
        with _ingesting(ctx, lines.wake.set) as tick:
            pipes.serve(ctx, lines, out, tick)


def publish(ctx: Context, broker: Broker, stop: threading.Event, failed: Callable[[str], None]) -> None:
    """Until `stop`, through any outage of the broker."""
    with _ingesting(ctx, lambda: None) as tick:
        links.persist(
            ctx, stop, partial(publishing.publish, ctx, broker, stop, tick=tick, pause=pipes.POLL), failed
        )


def flush(ctx: Context, broker: Broker, seconds: float) -> None:
    """Take in the last news, and return once the stream has it. It keeps trying for that long."""
    ingest.Ingester(ctx).run(scan="all")
    deadline = time.monotonic() + seconds
    while True:
        try:
            return publishing.publish(ctx, broker, None)
        except AanError as error:
            if error.code != "remote_unreachable" or time.monotonic() + 1 > deadline:
                raise
            time.sleep(1)


@contextmanager
def _ingesting(ctx: Context, wake: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Stands in for the service's ingest loop while there is none. Call the result often."""
    stand_in: _StandIn | None = None
    ingest.catch_up(ctx)
    look_at, inode = 0.0, os.stat(ctx.paths.database).st_ino

    def tick() -> None:
        nonlocal stand_in, look_at
        if time.monotonic() < look_at:
            return
        look_at = time.monotonic() + LOOK_INTERVAL
        if not os.path.exists(ctx.paths.database) or os.stat(ctx.paths.database).st_ino != inode:
            raise SystemExit("aan: the database was replaced, so the feed has to start again.")
        served = locks.is_held(ctx.paths.service_lock)
        if stand_in and (served or not stand_in.is_alive()):
            stand_in.end()
            stand_in = None
            ctx.changed()  # the service has not heard of the stand-in's last commits
        elif not stand_in and not served:
            stand_in = _StandIn(ctx, wake)

    try:
        yield tick
    finally:
        if stand_in:
            stand_in.end()


class _StandIn:
    def __init__(self, outer: Context, wake: Callable[[], None]) -> None:
        ctx = Context(outer.variables, outer.paths.database, outer.clock)
        ctx.is_service = True  # or it would ring the bell that it listens for
        ctx.listeners.append(wake)
        self._stop, self._watcher = threading.Event(), Watcher(ctx)
        parts = (self._watcher.run, partial(housekeeping.run, ctx))
        self._threads = [threading.Thread(target=part, args=(self._stop,), daemon=True) for part in parts]
        for thread in self._threads:
            thread.start()

    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def end(self) -> None:
        self._stop.set()
        self._watcher.wake.set()
        for thread in self._threads:
            thread.join(2)

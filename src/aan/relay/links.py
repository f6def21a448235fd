"""The service's part: a thread for each remote and for publishing, each reconnecting with backoff."""

import logging
import random
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aan.context import Context
from aan.delivery import followers
from aan.errors import AanError
from aan.store import health, relay
from aan.system.remotes import Broker, Remote
lazy from aan.relay import consuming, pipes, publishing, remotes
lazy from aan.relay.follower import Follower

LONGEST_PAUSE = 60.0
STEADY = 10.0
"""Seconds for which a connection must last to start the backoff afresh."""
SETTINGS_INTERVAL = 10.0
"""Commands ring the bell, but an edit of the settings by hand does not."""
PRESENCE_INTERVAL = 10.0
PUBLISHING = "feed to NATS"
"""The part that health reports name."""

Link = tuple[str, Remote] | Broker
"""A remote to follow, or a broker to publish to."""

log = logging.getLogger("aan")


def backoff(failures: int, chance: float) -> float:
    """Seconds before the next try. `chance`, from 0 to 1, keeps a fleet from coming back all at once."""
    return min(LONGEST_PAUSE, 2.0 ** min(failures, 10)) * (1 + chance) / 2


def run(ctx: Context, stop: threading.Event) -> None:
    wake, report = threading.Event(), _Presence(ctx).report
    running: dict[Link, tuple[threading.Thread, threading.Event]] = {}
    ctx.listeners.append(wake.set)
    try:
        while not stop.is_set():
            settings = ctx.settings
            wanted: set[Link] = {*settings.remotes.items()}
            wanted |= {settings.publish} if settings.publish else set()
            if unwanted := running.keys() - wanted:
                _end(ctx, [running.pop(key) for key in unwanted], 15)
                remotes.prune(ctx)
            for key in wanted - running.keys():
                work = (
                    partial(_publish, ctx, key)
                    if isinstance(key, Broker)
                    else partial(_follow, ctx, *key, report)
                )
                ended = threading.Event()
                running[key] = threading.Thread(target=work, args=(ended,), name="relay", daemon=True), ended
                running[key][0].start()
            stop.wait(0.2)  # a burst of commits costs one look
            wake.wait(SETTINGS_INTERVAL)
            wake.clear()
    finally:
        ctx.listeners.remove(wake.set)
        _end(ctx, list(running.values()), 0.5)


def connect(
    ctx: Context,
    name: str,
    remote: Remote,
    stop: threading.Event | None = None,
    report: Callable[[], followers.Report] | None = None,
) -> None:
    """Follow a remote over one connection. With no `stop`, only until both sides are up to date."""
    with ctx.transaction() as db:
        relay.open_link(db, name)
    follower = Follower(ctx, name, report)
    if remote.nats:
        consuming.consume(follower, remote.nats, stop)
    else:
        pipes.follow(follower, remote, stop)


def persist(
    ctx: Context, stop: threading.Event, attempt: Callable[[], None], failed: Callable[[str], None]
) -> None:
    """Make `attempt` again and again until `stop`, and tell `failed` why each one ended."""
    failures = 0
    while not stop.is_set():
        started = time.monotonic()
        try:
            attempt()
        except Exception as error:  # a full disk passes too, and one remote must not end the others
            if not isinstance(error, AanError | OSError | sqlite3.Error):
                log.exception("A link to another machine failed and starts again.")
            with suppress(sqlite3.Error, OSError, AanError):
                failed(
                    str(error) if isinstance(error, AanError) else f"{type(error).__name__}: {error}"[:300]
                )
        failures = 0 if time.monotonic() - started > STEADY else failures
        stop.wait(backoff(failures, random.random()))
        failures += 1
    ctx.close()


def _follow(
    ctx: Context, name: str, remote: Remote, report: Callable[[], followers.Report], stop: threading.Event
) -> None:
    def failed(problem: str) -> None:
        with ctx.transaction() as db:
            relay.link_down(db, name, problem)

    persist(ctx, stop, partial(connect, ctx, name, remote, stop, report), failed)


def _publish(ctx: Context, broker: Broker, stop: threading.Event) -> None:
    def failed(problem: str) -> None:
        with ctx.transaction() as db:
            health.report(db, PUBLISHING, problem, ctx.clock())

    while not ctx.reconciled_at and not stop.wait(0.1):
        pass  # what was true when the service last ran may no longer be
    persist(ctx, stop, partial(publishing.publish, ctx, broker, stop, partial(failed, "")), failed)


def _end(ctx: Context, links: list[tuple[threading.Thread, threading.Event]], seconds: float) -> None:
    for _, ended in links:
        ended.set()
    ctx.changed()
    deadline = time.monotonic() + seconds
    for thread, _ in links:
        thread.join(max(0, deadline - time.monotonic()))


class _Presence:
    """One for all remotes. After the first, the probes run in a thread, so that they delay no alert."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self._known: followers.Report | None = None
        self._asked_at = 0.0

    def report(self) -> followers.Report:
        if not self._known:
            self._asked_at, self._known = time.monotonic(), followers.report(self.ctx)
        elif time.monotonic() - self._asked_at > PRESENCE_INTERVAL:
            self._asked_at = time.monotonic()
            threading.Thread(target=self._ask, name="presence", daemon=True).start()
        return self._known

    def _ask(self) -> None:
        with suppress(AanError):  # the settings name a channel that does not exist, which doctor reports
            self._known = followers.report(self.ctx)
        self.ctx.close()

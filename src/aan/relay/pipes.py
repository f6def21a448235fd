"""The feed as lines on a pipe: a host serves it on standard streams, and a follower reads it from ssh."""

import threading
import time
from collections.abc import Callable
from typing import IO

from aan.context import Context
from aan.errors import AanError
from aan.relay import format, totals
from aan.relay.feed import Feed
from aan.relay.follower import Arrival, Follower
from aan.relay.format import BEAT, Call, Hello
from aan.store import database, relay
from aan.system import ssh
from aan.system.lines import Lines, send
from aan.system.remotes import Remote

POLL = 0.1
"""The service rings no bell for other processes, so a feed looks at the change counter this often."""
ABANDONED = 180.0
"""Seconds without a call after which a feed ends. sshd may take hours to notice a dead connection."""
FIRST_PAGE_WAIT = 150.0
"""A host may have a long history to read first."""
SYNC_WAIT = 180.0


def greet(ctx: Context, out: IO[bytes]) -> None:
    """On a line of its own, whatever the login scripts have printed."""
    send(out, b"\n" + format.encode(Hello(database.get(ctx.db, "database_id"))))


def serve(ctx: Context, lines: Lines, out: IO[bytes], tick: Callable[[], None]) -> None:
    """Until the follower hangs up. `tick` is called on each pass."""
    feed, counter = Feed(ctx), totals.Counter(ctx, lines.wake.set)
    called_at = time.monotonic()
    while not lines.ended and time.monotonic() - called_at < ABANDONED:
        for line in lines.wait(POLL):
            feed.hear(line)
            called_at = time.monotonic()
        tick()
        if feed.rewinds and not lines.ended:  # the follower has said where to start
            while page := feed.next():
                send(out, page[0])
            for data in counter.due():
                send(out, data)


def follow(follower: Follower, remote: Remote, stop: threading.Event | None) -> None:
    """One connection. With no `stop`, it ends when both sides are up to date. A failure raises."""
    ctx = follower.ctx
    with ssh.Connection(remote, ctx.env, longest=format.MESSAGE_BYTES) as connection:
        ctx.listeners.append(connection.lines.wake.set)
        try:
            _converse(follower, remote, connection, stop)
        finally:
            ctx.listeners.remove(connection.lines.wake.set)


def _converse(
    follower: Follower, remote: Remote, connection: ssh.Connection, stop: threading.Event | None
) -> None:
    ctx, lines = follower.ctx, connection.lines
    connection.send(follower.opening(follower.remote))
    greeted = up = False
    started_at = heard_at = called_at = ctx.clock()
    while not (stop.is_set() if stop else follower.caught_up and follower.has_totals):
        found = lines.wait(min(BEAT, called_at + BEAT - ctx.clock()))
        now = ctx.clock()
        # By the wall clock, which goes on while a laptop sleeps. What is in the pipe by then is old.
        if abs(now - heard_at) > (FIRST_PAGE_WAIT if greeted and not up else relay.HOST_SILENCE):
            raise AanError(f"{remote.ssh} has stopped answering.", "remote_unreachable")
        if not stop and now - started_at > SYNC_WAIT:
            if follower.caught_up:
                return  # its totals can follow later
            raise AanError(f"The feed of {remote.ssh} does not come to an end.", "remote_failed")
        while found and not greeted:
            greeted = _is_greeting(ctx, follower.remote, remote, found.pop(0))
        if found:
            with ctx.transaction() as db:
                follower.take([Arrival(follower.remote, line, now) for line in found])
                host = relay.host(db, follower.remote)
                if host and host.heard_at == now:
                    relay.link_up(db, follower.remote, now)
                    up, heard_at = True, now
        if lines.ended:
            raise connection.failure()
        for _, reply in follower.replies() if up else ():
            connection.send(reply)
        if abs(now - called_at) >= BEAT:
            connection.send(format.encode(Call()))
            called_at = now


def _is_greeting(ctx: Context, name: str, remote: Remote, line: bytes) -> bool:
    try:
        message = format.from_host(line)
    except format.Incompatible as error:
        raise AanError(f"{remote.ssh} cannot be followed: {error}.", "remote_incompatible") from None
    except format.Unreadable:
        return False  # from a login script
    if not isinstance(message, Hello):
        return False
    if message.database == database.get(ctx.db, "database_id"):
        raise AanError(
            f"{remote.ssh} has the same database as this machine, or a copy of it. Name another machine.",
            "remote_is_here",
        )
    others = () if name in ctx.settings.remotes else relay.hosts(ctx.db)  # only while it is being added
    if twin := next((host for host in others if host.database == message.database), None):
        raise AanError(
            f"{remote.ssh} is followed already, as {twin.name}, so its alerts and tokens would count twice."
            " If it is another machine made from the same image, give --no-check.",
            "remote_exists",
        )
    return True

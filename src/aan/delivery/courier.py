"""Carries messages through one channel: it claims them, sends them, and keeps the books."""

import logging
import math
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import TextIO

import msgspec
from msgspec import Struct

from aan import channels
from aan.channels.desktop import Desktop
from aan.channels.protocol import Channel, ChannelError, Message, Surroundings
from aan.context import Context
from aan.delivery import clicks, policy, trouble, wording
from aan.store import outbox
from aan.store.outbox import Delivery
from aan.system import processes

LEASE = 60.0
RENEW_EVERY = 5.0
STUCK_AFTER = 180.0
MOST_LAPSES = 20
_STDOUT_BATCH = 200
_FOLDERS = ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")

log = logging.getLogger("aan")
_decode = msgspec.json.Decoder(Message).decode


class Parcel(Struct):
    """What goes out as one message: a delivery, or several as a digest."""

    rows: list[Delivery]
    banner: str = ""
    evidence: str = ""
    error: ChannelError | None = None


def surroundings(ctx: Context, out: TextIO | None = None) -> Surroundings:
    moved = [f"{name}={ctx.variables[name]}" for name in _FOLDERS if name in ctx.variables]
    command = ("/usr/bin/env", *moved, sys.executable, "-P", "-m", clicks.__name__, ctx.paths.database)
    return Surroundings(ctx.settings, ctx.env, ctx.paths, partial(clicks.follow, ctx), command, out)


def recover(ctx: Context, busy: Collection[str] = ()) -> bool:
    """Take back each lease whose holder has died or fallen silent. True if another process still has one.

    This process is sending through the `busy` channels, so its leases there stand, also after a sleep.
    """
    now, foreign = ctx.clock(), False
    for row, holder, lapses in outbox.leases(ctx.db):
        pid, _, start = holder.partition(" ")
        own = int(pid) == os.getpid()
        if own and row.channel in busy:
            continue
        if abs(row.next_attempt - LEASE - now) < LEASE and processes.start_of(int(pid)) == start:
            foreign = foreign or not own
            continue
        with ctx.transaction() as db:
            retry_at = now if lapses + 1 < MOST_LAPSES else None
            if outbox.fail(db, row.id, holder, trouble.INTERRUPTED, retry_at, counted=True):
                outbox.lapse(db, row.id)
                if retry_at is None:
                    trouble.died(ctx, row, trouble.INTERRUPTED)
    return foreign


class Courier:
    """One thread uses it, except for `renew`."""

    def __init__(self, ctx: Context, name: str, out: TextIO | None = None) -> None:
        self.ctx, self.name, self.out = ctx, name, out
        self.counts: Counter[str] = Counter()
        self.warnings: list[int] = []
        """The deliveries that tell other channels of this one's failure."""
        self._holder = f"{os.getpid()} {processes.start_of(os.getpid())}"
        self._desktop: Desktop | None = None
        self._sending_since: float | None = None
        self._renewed_at = 0.0

    def connect(self) -> Channel | ChannelError:
        """The desktop is kept, because it listens for clicks. Any other reads its settings afresh."""
        try:
            channel = self._desktop or channels.connect(self.name, surroundings(self.ctx, self.out))
        except ChannelError as error:
            return error
        if self.name == "desktop" and not self._desktop and isinstance(channel, Desktop):
            self._desktop = channel
        return channel

    def prepare(self) -> None:
        """Do now what would slow the first notice."""
        self.connect()

    def carry(self, only: Collection[int] | None = None, since: float = -math.inf, own: bool = True) -> bool:
        """Send what is due, of the messages that were queued since that time.

        If this process cannot use the channel, another may have the settings for it. So unless the channel
        is this process's `own`, its messages are then left alone, and the result is False.
        """
        channel, started = self.connect(), self.ctx.clock()
        self._withdraw(channel)
        if isinstance(channel, ChannelError) and not own and channel.code != "unsupported_channel":
            if outbox.next_due(self.ctx.db).get(self.name, started) < started - trouble.PATIENCE:
                with self.ctx.transaction():
                    trouble.struggling(self.ctx, self.name, channel.code)
            return False
        while parcels := self._claim(started, only, since):
            self._sending_since = self._renewed_at = began = time.monotonic()
            try:
                voice = wording.voice(self.ctx)
                for parcel in parcels:
                    self._send(channel, parcel, voice)
            finally:
                self._sending_since = None
            self._settle(parcels)
            self._withdraw(channel)
            if parcels[-1].error and time.monotonic() - began > RENEW_EVERY:
                break  # the rest would only wait for the same dead server
        if self.counts["retrying"] and not self.counts["accepted"]:
            self.close()  # a service that started before the desktop may have chosen a poor back end
        return True

    def renew(self) -> None:
        """Call this from another thread every few seconds while `carry` runs."""
        since, now = self._sending_since, time.monotonic()
        if since is not None and now - self._renewed_at >= RENEW_EVERY:
            self._renewed_at = now
            with self.ctx.transaction() as db:
                outbox.renew(db, self.name, self._holder, self.ctx.clock() + LEASE)
                if now - since > STUCK_AFTER:
                    trouble.struggling(self.ctx, self.name, trouble.STUCK)

    def close(self) -> None:
        if self._desktop:
            self._desktop.close()
            self._desktop = None

    def _withdraw(self, channel: Channel | ChannelError) -> None:
        if self.name == "desktop" and (banners := outbox.obsolete_banners(self.ctx.db)):
            for banner in banners:
                if not isinstance(channel, ChannelError):
                    channel.withdraw(banner)
            with self.ctx.transaction() as db:
                for banner in banners:
                    outbox.hide(db, banner)

    def _claim(self, due_by: float, only: Collection[int] | None, since: float) -> list[Parcel]:
        ctx, settings = self.ctx, self.ctx.settings.notices
        is_quiet = channels.kind(self.name) in settings.quiet_channels
        limit = _STDOUT_BATCH if self.name == "stdout" else 1
        with ctx.transaction() as db:
            now = ctx.clock()
            if is_quiet and (until := policy.quiet_until(settings, now)):
                outbox.defer(db, self.name, now, until)  # a retry must not wake anyone either
            rows = outbox.due(db, self.name, due_by, only, since, limit)
            parcels = [Parcel([row]) for row in rows]
            if rows and rows[0].notice and self.name != "stdout" and only is None:
                crowd = outbox.digestible(db, self.name, since)
                if len(crowd) >= settings.digest_from and rows[0] in crowd:
                    parcels = [Parcel(crowd)]
            if parcels:
                outbox.lease(
                    db, [row.id for parcel in parcels for row in parcel.rows], self._holder, now + LEASE
                )
        return parcels

    def _send(self, channel: Channel | ChannelError, parcel: Parcel, voice: wording.Voice) -> None:
        if isinstance(channel, ChannelError):
            parcel.error = channel
            return
        try:
            first, *others = messages = [_decode(row.message) for row in parcel.rows]
            message = wording.digest(voice, messages, self.name) if others else first
            waited = self.ctx.clock() - min(row.created_at for row in parcel.rows)
            parcel.evidence = channel.send(wording.delayed(voice, message, waited))
            parcel.banner = message.banner if self.name == "desktop" else ""
        except ChannelError as error:
            parcel.error = error
        except msgspec.DecodeError:
            parcel.error = ChannelError("invalid_notification", permanent=True)
        except Exception as error:  # its text may quote a secret, so only its kind is logged
            log.error("The %s channel failed with %s.", self.name, type(error).__name__)
            parcel.error = ChannelError(trouble.INTERNAL_ERROR)

    def _settle(self, parcels: Sequence[Parcel]) -> None:
        outcomes = []
        with self.ctx.transaction() as db:
            for parcel in parcels:
                jitter = random.random()
                for row in parcel.rows:
                    if parcel.error:
                        outcome = self._fail(row, parcel.error, jitter)
                    else:
                        outcome = "accepted" if outbox.accept(db, row.id, parcel.evidence) else "superseded"
                    if row.session:  # aan's own warnings are not what a script counts on
                        outcomes.append(outcome)
                if parcel.banner:
                    outbox.show(db, [row.id for row in parcel.rows], parcel.banner)
            if not parcels[-1].error:
                trouble.recovered(self.ctx, self.name)
        self.counts.update(outcomes)

    def _fail(self, row: Delivery, error: ChannelError, jitter: float) -> str:
        ctx, now = self.ctx, self.ctx.clock()
        wait = trouble.backoff(error, row.attempts + 1, now - row.created_at, jitter)
        retry_at = None if wait is None else now + wait
        if not outbox.fail(ctx.db, row.id, self._holder, error.code, retry_at, counted=not error.offline):
            return "superseded"
        if wait is None:
            self.warnings += trouble.died(ctx, row, error.code)
            return "dead"
        if now - row.created_at > trouble.PATIENCE:
            trouble.struggling(ctx, self.name, error.code)
        return "retrying"

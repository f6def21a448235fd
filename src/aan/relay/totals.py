"""Daily token totals, from a host to the report of its follower."""

import threading
import time
from collections.abc import Callable
from itertools import groupby

import msgspec
from msgspec import Raw

from aan.context import Context
from aan.errors import AanError
from aan.relay import format
from aan.relay.format import Totals
from aan.store import faults, health
from aan.usage.records import DailyTotals
lazy from aan.usage import hosts, ledger

INTERVAL = 900.0
RESEND_INTERVAL = 86400.0
"""Totals have no cursor, so a broker that dropped some goes unnoticed. All are sent again this often."""
CHUNK_BYTES = 200_000
PART = "feed totals"

_read = format.Reader[DailyTotals | None](DailyTotals | None)


def accept(ctx: Context, host: str, message: Totals) -> None:
    if usage := _read(message.usage):
        try:
            hosts.accept(ctx, host, usage)
        except AanError as error:
            raise format.Unreadable(str(error).rstrip(".")[:160]) from None


class Counter:
    """Counts in a thread, because the first count of a long history must not hold up an alert."""

    def __init__(self, ctx: Context, wake: Callable[[], None]) -> None:
        self.ctx, self._wake = ctx, wake
        self._sent: dict[str, int] = {}
        self._counted: DailyTotals | None = None
        self._thread: threading.Thread | None = None
        self._count_at = self._resend_at = 0.0

    def resend(self) -> None:
        self._count_at = self._resend_at = 0.0

    def due(self, wait: bool = False) -> list[bytes]:
        """The messages to send now. `wait` counts afresh, and returns when that is done."""
        if wait and self._thread:
            self._thread.join()
        if (wait or time.monotonic() >= self._count_at) and not (self._thread and self._thread.is_alive()):
            self._count_at = time.monotonic() + INTERVAL
            self._thread = threading.Thread(target=self._count, name="totals", daemon=True)
            self._thread.start()
            self._thread.join(None if wait else 0)
        if (counted := self._counted) is None:
            return []
        self._counted = None
        if time.monotonic() >= self._resend_at:
            self._sent, self._resend_at = {}, time.monotonic() + RESEND_INTERVAL
        return self._messages(counted)

    def _count(self) -> None:
        ctx, problem, counted = self.ctx, "", DailyTotals("", [])
        try:
            try:
                ledger.update(ctx)
                counted = hosts.export(ctx)
            except faults.FORESEEN as error:
                problem = f"Token totals could not be counted for the feed: {error}"[:300]
            with ctx.transaction() as db:
                health.report(db, PART, problem, ctx.clock())
        finally:
            self._counted = counted
            ctx.close()
            self._wake()

    def _messages(self, counted: DailyTotals) -> list[bytes]:
        """A message replaces every day from its first on, so they go oldest first, in whole days."""
        chunks: list[DailyTotals] = []
        size = 0
        for date, group in groupby(counted.totals, lambda total: total.date):
            day = list(group)
            encoded = msgspec.json.encode(day)
            if not chunks and self._sent.get(date) == hash(encoded):
                continue
            self._sent[date] = hash(encoded)
            if not chunks or size + len(encoded) > CHUNK_BYTES:
                chunks.append(DailyTotals(date, [], counted.ledger))
                size = 0
            chunks[-1].totals += day
            size += len(encoded)
        messages = [format.encode(Totals(Raw(format.encode(chunk)), more=True)) for chunk in chunks]
        fitting = [data for data in messages if len(data) <= format.MESSAGE_BYTES]
        if len(fitting) < len(messages):
            with self.ctx.transaction() as db:
                health.report(db, PART, "A day's totals are too large for the feed.", self.ctx.clock())
        return [*fitting, format.encode(Totals())]

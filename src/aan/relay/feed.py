"""A host's end, whatever the transport: the next message to send, and what to do with a reply."""

import hashlib
import secrets

from msgspec import Raw

from aan.context import Context
from aan.delivery import followers
from aan.inbox import marks
from aan.relay import format, records
from aan.relay.format import Call, Deletion, Mark, Page, Reply
from aan.store import database, health, relay, sessions
from aan.system import locks

PAGE_BYTES = 200_000


class Feed:
    """It holds only this machine's own sessions, so machines that follow each other make no loop."""

    def __init__(self, ctx: Context, cursor: int = 0) -> None:
        self.ctx = ctx
        self.database: str = database.get(ctx.db, "database_id")
        self.rewinds = 0
        self._round = ""
        self._troubled = self._first = True
        self._start(cursor)

    def _start(self, cursor: int) -> None:
        # A cursor that was never given out comes from before the database was put back from a backup.
        self.cursor = self._scanned = self._noted = cursor if cursor <= relay.given(self.ctx.db) else 0
        self._floor = 0
        self._called = True

    def next(self) -> tuple[bytes, str] | None:
        """A page and its message id, which is the same if a publisher that died sends the page again."""
        ctx, db = self.ctx, self.ctx.db
        if self.cursor > self._noted:  # only now that the last page has gone, so that it delays no alert
            with ctx.transaction():
                relay.note_given(db, self.cursor)
            self._noted = self.cursor
        last = sessions.last_seq(db)
        if last == self._scanned and not self._called:
            return None
        changes = relay.changes(db, self._scanned, format.PAGE_RECORDS)
        if self._floor != (floor := relay.floor(db)):
            self._floor = floor
            if 0 < self._scanned < floor:
                self.cursor = self._scanned = 0
                return self.next()
        encoded, size, more = list[Raw](), 0, len(changes) == format.PAGE_RECORDS
        titles = ctx.settings.titles
        for seq, item in changes:
            self._scanned = seq
            record = Deletion(seq, item) if isinstance(item, str) else records.describe(item, seq, titles)
            encoded.append(Raw(format.encode(record)))
            if (size := size + len(encoded[-1])) > PAGE_BYTES:
                more = True
                break
        if not more:
            self._scanned = max(self._scanned, last)
        if not encoded and not self._called:
            return None
        after, self.cursor, self._called = self.cursor, self._scanned, more
        served = locks.is_held(ctx.paths.service_lock)
        page = Page(self.database, after, self.cursor, ctx.clock(), encoded, more, served, self._first)
        self._first = False
        # Containers from one image have the same database and numbers, but not the same records.
        digest = hashlib.sha256(format.encode([self._round, encoded])).hexdigest()[:12]
        attempt = digest if encoded else secrets.token_hex(6)
        return format.encode(page), f"{self.database}.{after}.{self.cursor}.{attempt}"

    def hear(self, data: bytes) -> Call | Reply | None:
        """None for a message that was skipped."""
        try:
            message = format.from_follower(data)
        except format.Unreadable as error:
            self._report(f"A follower's message was skipped: {error}.")
            return None
        self._report("")
        if isinstance(message, Call):
            self._called = True
            return message
        known = message.database == self.database
        if message.rewind is not None:
            self._start(message.rewind if known else 0)
            self._round, self.rewinds = secrets.token_hex(4), self.rewinds + 1
        if known:
            with self.ctx.transaction():
                self._apply(message.marks)
                if message.report:
                    followers.heard(self.ctx, message.follower, message.report)
        return message

    def _apply(self, heard: list[Mark]) -> None:
        ctx = self.ctx
        found = sessions.get_many(ctx.db, [mark.id for mark in heard])
        own = [mark for mark in heard if mark.id in found and not found[mark.id].host]
        for jumped in (False, True):
            marks.acknowledge(ctx, [(m.id, m.read) for m in own if m.read and m.jumped == jumped], jumped)
        for mark in own:
            if mark.snoozed_until is not None:
                marks.snooze(ctx, mark.id, mark.snoozed_until - ctx.clock())

    def _report(self, problem: str) -> None:
        if problem or self._troubled:
            self._troubled = bool(problem)
            with self.ctx.transaction() as db:
                health.report(db, "feed", problem, self.ctx.clock())

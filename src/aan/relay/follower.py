"""A follower's end, whatever the transport: applies what hosts send, and says what to send back."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from aan.context import Context
from aan.core import attention
from aan.core.sessions import Change, Session
from aan.delivery.followers import Report
from aan.inbox import changes
from aan.relay import format, records, totals
from aan.relay.format import BEAT, Deletion, Hello, Mark, Page, Record, Reply, Totals, Unreadable
from aan.store import database, notices, relay, sessions
from aan.store.relay import Host
from aan.system.remotes import HOST_NAME

SKEW_SLACK = 5.0
"""Seconds of difference between two clocks that are put down to the time in transit."""
BACKLOG_HOLD = 120.0
"""The longest that an alert waits for the rest of a backlog, which may show that its need is gone."""
MOST_HOSTS = 10_000
MOST_SESSIONS = 100_000
"""Of one host."""

_shadow = msgspec.json.Decoder(Record).decode


class Arrival(Struct, frozen=True):
    host: str
    """From the transport: the remote's name over SSH, and the subject over NATS."""
    data: bytes
    at: float
    """When it was sent, by our clock."""
    repeated: bool = False
    """The broker has offered it before, so newer ones may have overtaken it."""


class _Exchange(Struct):
    """Where the conversation with one host stands."""

    gap: bool = False
    answer: bool = False
    rewound_at: float = 0.0
    replied_at: float = 0.0
    marks: list[Mark] = []
    replaced: set[str] = set()
    """The databases that its present one took over from."""


def own_name(ctx: Context) -> str:
    """This machine's name, as one word of a NATS subject."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", ctx.host).strip("_-")[:63] or "host"


def drop(ctx: Context, keys: Collection[str], keep_results: bool = False) -> None:
    """Remove remote sessions, and withdraw their notices."""
    now = ctx.clock()
    with ctx.transaction() as db:
        found = sessions.get_many(db, keys)
        kept = {key: c for key, s in found.items() if keep_results and (c := records.abandon(s, now))}
        closed = [attention.attend(s, (), now) for key, s in found.items() if key not in kept and s.unread]
        changes.commit(ctx, [*kept.values(), *closed], "its host no longer reports the session")
        relay.delete_shadows(db, keys)
        if gone := found.keys() - kept.keys():
            sessions.delete(db, gone)


class Follower:
    """`report` is given by a follower that alerts. Only then do its hosts hold their own alerts."""

    def __init__(self, ctx: Context, remote: str, report: Callable[[], Report] | None = None) -> None:
        self.ctx, self.remote, self._report = ctx, remote, report
        self.caught_up = self.has_totals = False
        self._database = database.get(ctx.db, "database_id")
        self._exchanges: dict[str, _Exchange] = defaultdict(_Exchange)
        self._held: set[str] = set()
        self._skipped: list[str] = []

    def opening(self, name: str) -> bytes:
        """Asks a host for its feed from the saved cursor."""
        host = relay.host(self.ctx.db, name) or Host(name, self.remote)
        return format.encode(Reply(own_name(self.ctx), host.database or None, rewind=host.cursor))

    def take(self, arrivals: Sequence[Arrival], backlog: bool = False) -> None:
        """Commits the changes with their cursors. `backlog` says that more old messages are to come."""
        with self.ctx.transaction() as db:
            if self.remote not in relay.links(db):
                return  # it was removed a moment ago
            now, announced = self.ctx.clock(), set[str]()
            for arrival in arrivals:
                try:
                    announced |= self._take(arrival)
                except Unreadable as error:
                    self._skipped.append(f"A message from {arrival.host[:63]!r} was skipped: {error}.")
            if self._skipped:
                relay.count_skipped(db, self.remote, len(self._skipped), self._skipped[-1], now)
                self._skipped = []
            for key in announced if backlog else self._held:
                notices.reconsider(db, key, now + BACKLOG_HOLD if backlog else now)
            self._held = self._held | announced if backlog else set()

    def _take(self, arrival: Arrival) -> set[str]:
        db, message = self.ctx.db, format.from_host(arrival.data)
        host = relay.host(db, arrival.host)
        if isinstance(message, Hello) or (isinstance(message, Page) and message.database == self._database):
            return set()  # a machine may publish to the fleet that it follows
        if host and host.remote != self.remote:
            raise Unreadable(f"that name is taken by the remote {host.remote}. Set AAN_HOST on the host")
        if isinstance(message, Totals):
            self.has_totals = not message.more
            if host and not (arrival.repeated and arrival.at < host.heard_at):
                totals.accept(self.ctx, host.name, message)
            return set()
        if message.upto < message.after:
            raise Unreadable("it ends before it starts")
        return self._page(host or self._new_host(arrival.host), message, arrival)

    def _new_host(self, name: str) -> Host:
        if not re.match(HOST_NAME, name):
            raise Unreadable("that is not a host's name")
        if name != self.remote and name in self.ctx.settings.remotes:
            raise Unreadable(f"that name is taken by the remote {name}. Set AAN_HOST on the host")
        if relay.count_hosts(self.ctx.db) >= MOST_HOSTS:
            raise Unreadable(f"{MOST_HOSTS:,} hosts are followed already")
        return Host(name, self.remote)

    def _page(self, host: Host, page: Page, arrival: Arrival) -> set[str]:
        db, exchange = self.ctx.db, self._exchanges[host.name]
        same = page.database == host.database
        if page.first:
            exchange.rewound_at = exchange.replied_at = 0.0
        if arrival.repeated and (page.upto <= host.cursor if same else arrival.at <= host.heard_at):
            return set()
        if not same and host.database:
            if page.database in exchange.replaced and arrival.at - host.heard_at < relay.HOST_SILENCE:
                raise Unreadable("two machines use that name. Give each its own AAN_HOST")
            exchange.replaced = {*list(exchange.replaced - {page.database})[:100], host.database}
        late = same and arrival.repeated
        # A host that connects with less than it had sent has been put back from a backup or an image.
        if not same or (not late and (page.after == 0 or (page.first and page.after < host.cursor))):
            relay.doubt(db, host.name)
            host.database, host.cursor, host.syncing = page.database, 0, True
        skew = page.now - arrival.at
        if abs(skew - host.skew) > SKEW_SLACK:
            host.skew = skew if abs(skew) > SKEW_SLACK else 0.0
        announced = self._apply(host, self._read(host, page), late)
        exchange.answer, exchange.gap = True, page.after > host.cursor
        if not exchange.gap:
            host.cursor, exchange.rewound_at = page.upto, 0.0
            if host.syncing and not page.more:
                drop(self.ctx, relay.doubted(db, host.name), keep_results=True)
                host.syncing = False
        self.caught_up = not (exchange.gap or page.more)
        host.heard_at = max(host.heard_at, arrival.at) if late else arrival.at
        host.service = page.service
        relay.save_host(db, host)
        return announced

    def _read(self, host: Host, page: Page) -> dict[str, Record | Deletion]:
        found = {}
        for raw in page.records:
            try:
                record = format.from_page(raw)
            except Unreadable as error:
                self._skipped.append(f"A record from {host.name!r} was skipped: {error}.")
            else:
                found[records.key_of(host.name, record.id)] = record
        return found

    def _apply(self, host: Host, news: dict[str, Record | Deletion], late: bool) -> set[str]:
        """Returns the sessions that have a new notice."""
        if not news:
            return set()
        ctx, db, now = self.ctx, self.ctx.db, self.ctx.clock()
        known, shadows, titles = sessions.get_many(db, news), relay.shadows(db, news), ctx.settings.titles
        room = MOST_SESSIONS - relay.count_shadows(db, host.name) if len(known) < len(news) else 0
        reborn = bool(self._exchanges[host.name].replaced)
        made, saved, deleted = list[Change](), [], []
        for key, record in news.items():
            before = known.get(key) or Session(id=key, source="", session_id="", host=host.name)
            confirmed, data = shadows.get(key, (False, b""))
            shadow = _shadow(data) if confirmed else None
            if before.host != host.name or (late and shadow and shadow.seq >= record.seq):
                continue
            if isinstance(record, Deletion):
                deleted.append(key)
            elif key not in known and (room := room - 1) < 0:
                self._skipped.append(f"A record from {host.name!r} was skipped: it has too many sessions.")
            else:
                change = records.merge(
                    before, shadow, record if titles else replace(record, title=""), host.skew, now, reborn
                )
                made += [change] if change.session != before else []
                owes = records.owed(change.session, record, host.skew, now) is not None
                saved.append((key, host.name, owes, format.encode(records.shadow_of(record))))
        changes.commit(ctx, made, f"the need is gone or was read on {host.name}")
        relay.save_shadows(db, saved)
        for change in made:
            was = known.get(change.session.id)
            if was and (was.snoozed_until, was.origin) != (
                change.session.snoozed_until,
                change.session.origin,
            ):
                notices.reconsider(db, was.id, now)
        if deleted:
            drop(ctx, deleted)
        return {change.session.id for change in made if change.announce}

    def replies(self) -> list[tuple[str, bytes]]:
        """For each host that is due one. A host is told that we alert for it only after we have heard it."""
        ctx, now, due = self.ctx, self.ctx.clock(), []
        owed = self._owed()
        for name in {*owed, *(name for name, exchange in self._exchanges.items() if exchange.answer)}:
            exchange, marks = self._exchanges[name], owed.get(name, [])[: format.PAGE_RECORDS]
            heard, exchange.answer = exchange.answer, False
            rewind = heard and exchange.gap and abs(now - exchange.rewound_at) >= BEAT
            beat = heard and abs(now - exchange.replied_at) >= BEAT / 2
            if not (rewind or beat or (marks and marks != exchange.marks)):
                continue
            if not (host := relay.host(ctx.db, name)) or abs(now - host.heard_at) > 2 * BEAT:
                continue
            report = self._report() if self._report and heard and not exchange.gap else None
            exchange.marks = marks
            exchange.replied_at = now if heard and not exchange.gap else exchange.replied_at
            exchange.rewound_at = now if rewind else exchange.rewound_at
            reply = Reply(own_name(ctx), host.database, host.cursor if rewind else None, report, marks)
            due.append((name, format.encode(reply)))
        return due

    def _owed(self) -> dict[str, list[Mark]]:
        now, owed, settled = self.ctx.clock(), defaultdict[str, list[Mark]](list), []
        for seq, session, shadow, skew in relay.dirty(self.ctx.db, self.remote, now):
            if mark := records.owed(session, _shadow(shadow), skew, now):
                owed[session.host].append(mark)
            else:
                settled.append((session.id, seq))
        if settled:
            with self.ctx.transaction() as db:
                relay.settle(db, settled)
        for name, exchange in self._exchanges.items():
            if exchange.marks and name not in owed:
                exchange.marks = []
        return owed

    def forget_silent(self) -> None:
        """Short-lived hosts come and go, and each leaves an exchange behind."""
        known = {host.name for host in relay.hosts(self.ctx.db, self.remote)}
        for name in self._exchanges.keys() - known:
            del self._exchanges[name]

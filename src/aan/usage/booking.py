"""Books requests in the ledger, each once, in whatever order and however often they are reported."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace
from xxhash import xxh3_64_intdigest as _digest

from aan.agents.metering import TURN, Entry, Owner
from aan.context import Context
from aan.core.redact import clip, printable
from aan.core.sessions import session_key
from aan.store import database, usage
from aan.store.database import Connection
from aan.store.usage import EDITION, SLOT, TURNS, Cursor, SessionRow, SlotSum
from aan.usage import catalog, prices
from aan.usage.prices import Card, Rates
lazy from aan.usage.catalog import library

BATCH = 500
"""Requests in one row. To correct one of them, the row is rewritten."""
TRANSACTION = 2500
"""Requests in one transaction. It holds the write lock for a few milliseconds, so no alert waits."""
SHARED_TRANSACTION = 20_000
"""In a long import that a person is waiting for: about 25 ms, in return for fewer rewrites of the index."""
_LATEST = 2.0**33
"""Epoch seconds. Anything later is no time at all."""


class Request(Struct, array_like=True, gc=False):
    """An `Entry` as the ledger keeps it, with numbers for its names."""

    key: int
    at: int
    session: int
    model: int
    fresh: int
    write: int
    cache: int
    output: int
    long_write: int
    searches: int
    copied: bool


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[Request]).decode


class Clerk:
    """Collects what files say, and writes it in short transactions. Several may work at once."""

    def __init__(self, ctx: Context, shared: bool = False) -> None:
        self.ctx = ctx
        self._full = SHARED_TRANSACTION if shared else TRANSACTION
        self._cards: dict[int, Card] = {TURNS: Card()}
        self._numbers = {(TURN, ""): TURNS}
        self._rates: dict[tuple[int, int, int], Rates] = {}
        self._new_models: list[tuple[int, str, str, bool, bytes]] = []
        self._batches: list[tuple[usage.Batch, list[SlotSum]]] = []
        self._size = 0
        self._firsthand: list[SessionRow] = []
        self._secondhand: list[SessionRow] = []
        self._cursors: list[Cursor] = []

    def take(self, source: str, entries: Iterable[Entry], owners: Sequence[Owner]) -> int:
        """Gives the number of entries that were left out for having no time."""
        requests: dict[int, Request] = {}
        sessions: set[str] = set()
        seed, undated = _digest(source.encode()), 0
        last, session, model = None, 0, TURNS
        for e in entries:
            if not (e.output or e.fresh or e.cache or e.write or e.model == TURN):
                continue
            if not 0.0 < e.at < _LATEST:
                undated += 1
                continue
            if last is None or e.model != last.model or e.session != last.session or e.tariff != last.tariff:
                last, session, model = e, number(source, e.session), self._model(e.model, e.tariff)
                sessions.add(e.session)
            key = _digest(e.id.encode(), seed) >> 1
            new = Request(
                key, int(e.at), session, model, e.fresh, e.write, e.cache, e.output,
                e.long_write, e.searches, e.copied,
            )  # fmt: skip
            if (old := requests.setdefault(key, new)) is not new:
                requests[key] = _merged(old, new)
        self._describe(source, owners, sessions - {owner.session for owner in owners})
        keys, listed = list(requests), list(requests.values())
        for start in range(0, len(listed), BATCH):
            part = listed[start : start + BATCH]
            batch = usage.Batch(usage.as_json(keys[start : start + BATCH]), _pack(part))
            self._batches.append((batch, self._sums(part)))
            self._grow(len(part))
        return undated

    def note(self, cursor: Cursor) -> None:
        """It is saved with the last of its file's requests or after them, so a crash loses none."""
        self._cursors.append(cursor)
        self._grow(4)

    def _grow(self, size: int) -> None:
        """While someone else is writing, reading on is better than waiting."""
        self._size += size
        if self._size >= self._full and (self._size >= 1.5 * self._full or usage.is_writable(self.ctx.db)):
            self.flush()

    def flush(self) -> None:
        if not self._size and not self._firsthand:
            return
        with self.ctx.transaction() as db:
            usage.save_models(db, self._new_models)
            usage.describe(db, self._firsthand, self._secondhand)
            sums: list[SlotSum] = []
            claims = usage.claim(db, [batch for batch, _ in self._batches])
            for (batch, fresh_sums), (row, seen) in zip(self._batches, claims.items(), strict=True):
                sums += self._reconcile(db, row, _unpack(batch.packed), seen) if seen else fresh_sums
            usage.add(db, sums)
            usage.save_cursors(db, self._cursors)
        self._new_models, self._batches, self._size = [], [], 0
        self._firsthand, self._secondhand, self._cursors = [], [], []

    def reprice(self) -> None:
        """After an upgrade of the price data, work out every cost again."""
        ctx, edition = self.ctx, catalog.edition()
        if database.get(ctx.db, EDITION) == edition:
            return
        for model, (name, tariff, _) in usage.models(ctx.db).items():
            self._look_up(model, name, tariff)
        costs: dict[tuple[int, int, int], float] = defaultdict(float)
        for packed in usage.batches(ctx.db):
            for row in self._sums(_unpack(packed)):
                costs[row[:3]] += row[8]
        rows = sorted(((cost, *key) for key, cost in costs.items()), key=lambda row: row[1])
        for start in range(0, len(rows), TRANSACTION):
            with ctx.transaction() as db:
                usage.set_costs(db, rows[start : start + TRANSACTION])
        with ctx.transaction() as db:
            usage.save_models(db, self._new_models)
            database.put(db, EDITION, edition)
        self._new_models = []

    def _describe(self, source: str, owners: Sequence[Owner], sessions: Iterable[str]) -> None:
        """A session that a file only mentions, such as a fork's parent, is taken to be like its own."""
        like = owners[0] if len(owners) == 1 else Owner("")
        mentioned = [Owner(name, like.project, like.origin, secondhand=True) for name in sessions]
        for o in (*owners, *mentioned):
            parent = number(source, o.parent) if o.parent and o.parent != o.session else None
            row = (number(source, o.session), source, o.session, o.project, o.origin, parent)
            (self._secondhand if o.secondhand else self._firsthand).append(row)

    def _model(self, written: str, tariff: str) -> int:
        if (model := self._numbers.get((written, tariff))) is None:
            name = clip(printable(written), 120)
            model = int.from_bytes(blake2b(f"{name}\0{tariff}".encode(), digest_size=6).digest())
            self._numbers[written, tariff] = model
            if not self._card(model):
                self._look_up(model, name, tariff)
        return model

    def _look_up(self, model: int, name: str, tariff: str) -> None:
        card = self._cards[model] = prices.card(name, tariff)
        self._new_models.append((model, name, tariff, card.is_priced, _pack(card)))

    def _card(self, model: int) -> Card | None:
        if model not in self._cards and (packed := usage.card(self.ctx.db, model)):
            self._cards[model] = msgspec.msgpack.decode(packed, type=Card)
        return self._cards.get(model)

    def _reconcile(
        self, db: Connection, batch: int, requests: list[Request], seen: dict[int, int]
    ) -> list[SlotSum]:
        """Some of a new batch was booked before. Correct that where it is, and keep the rest."""
        added = [request for request in requests if request.key not in seen]
        usage.replace_batch(db, batch, _pack(added) if added else None)
        again: dict[int, dict[int, Request]] = defaultdict(dict)
        for request in requests:
            if request.key in seen:
                again[seen[request.key]][request.key] = request
        removed: list[Request] = []
        for earlier, news in again.items():
            before = _unpack(usage.batch(db, earlier) or _pack([]))
            after = [_merged(old, news[old.key]) if old.key in news else old for old in before]
            if changes := [(old, new) for old, new in zip(before, after, strict=True) if old != new]:
                usage.replace_batch(db, earlier, _pack(after))
                removed += [old for old, _ in changes]
                added += [new for _, new in changes]
        return self._sums(added) + [_negated(row) for row in self._sums(removed)]

    def _sums(self, requests: Iterable[Request]) -> list[SlotSum]:
        groups: dict[tuple[int, int, int, int], list[Request]] = defaultdict(list)
        model, tiers = TURNS, list[int]()
        for r in requests:
            if r.model != model:
                model, tiers = r.model, card.tiers if (card := self._card(r.model)) else []
            tier = bisect_left(tiers, r.fresh + r.write + r.cache) if tiers else 0
            groups[r.at // SLOT, r.session, model, tier].append(r)
        sums: list[SlotSum] = []
        for (slot, session, model, tier), group in groups.items():
            fresh = write = cache = output = long_write = searches = minutes = 0
            for r in group:
                fresh += r.fresh
                write += r.write
                cache += r.cache
                output += r.output
                long_write += r.long_write
                searches += r.searches
                minutes |= 1 << r.at % SLOT // 60
            card = self._cards.get(model) or Card()
            if card.listing:
                cost = sum(library.cost(card.listing, r.at, *astuple(r)[4:10]) for r in group)
            else:
                rate = self._rate(card, model, tier, slot * SLOT)
                cost = fresh * rate.fresh + write * rate.write + cache * rate.cache + output * rate.output
                cost += min(long_write, write) * (rate.long_write - rate.write) + searches * rate.search
            sums.append((slot, session, model, len(group), fresh, write, cache, output, cost, minutes))
        return sums

    def _rate(self, card: Card, model: int, tier: int, at: int) -> Rates:
        key = (model, tier, at if card.by_the_hour else at // prices.DAY)
        return self._rates.get(key) or self._rates.setdefault(key, card.rates(at, tier))


@lru_cache(256)
def number(source: str, session: str) -> int:
    """The inbox's id for a session, as the number that the ledger uses."""
    return int(session_key(source, session), 16)


def _negated(row: SlotSum) -> SlotSum:
    slot, session, model, requests, fresh, write, cache, output, cost, _ = row
    return slot, session, model, -requests, -fresh, -write, -cache, -output, -cost, 0


def _merged(old: Request, new: Request) -> Request:
    """The counts of the fuller report, with the time and session of the original."""
    full = max(old, new, key=lambda r: (r.output, r.fresh + r.write + r.cache))
    first = new if (new.copied, new.at) < (old.copied, old.at) else old
    return replace(full, at=first.at, session=first.session, copied=first.copied)

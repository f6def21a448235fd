"""A model's list prices as a small card that the ledger keeps."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal

from msgspec import Struct

from aan.usage import catalog
from aan.usage.catalog.types import ConditionalPrice, ModelInfo, StartDateConstraint, TieredPrices
lazy from aan.usage.catalog import library

DAY = 86400
_KINDS = (
    "input_mtok", "cache_write_mtok", "cache_read_mtok", "output_mtok", "cache_write_1h_mtok",
    "web_searches_kcount",
)  # fmt: skip
_NEVER_COUNTED = "audio|image|video|document|storage|citation|mchars|text_messages"
"""Kinds of price for things that no agent writes down."""


class Rates(Struct, frozen=True):
    """Dollars for one token of each kind, and for one search."""

    fresh: float
    write: float
    cache: float
    output: float
    long_write: float
    search: float


class Terms(Struct, frozen=True, array_like=True):
    prices: dict[str, list[float]]
    """For each kind, a price for each tier."""
    since: float = 0.0
    hours: tuple[float, float] = (0.0, DAY)
    """Seconds after midnight UTC. The second is the smaller if they span midnight."""

    def apply(self, at: float) -> bool:
        start, end = self.hours
        return at >= self.since and (start <= at % DAY < end if start <= end else not end <= at % DAY < start)


class Card(Struct, frozen=True, array_like=True):
    tiers: list[int] = []
    """A request with more input than one of these, cache included, pays the next tier for all its tokens."""
    standard: list[Terms] = []
    """The last that applies counts."""
    special: list[Terms] = []
    """Of a tariff. For each kind, the first that applies beats the standard price."""
    by_the_hour: bool = False
    """If not, its prices change only at midnight UTC."""
    listing: tuple[str, str, str] | None = None
    """Set instead of the terms if only the library can work out the cost."""

    @property
    def is_priced(self) -> bool:
        return bool(self.standard or self.listing)

    def rates(self, at: float, tier: int) -> Rates:
        prices = self.standard[0].prices if self.standard else {}
        for terms in self.standard[1:]:
            prices = terms.prices if terms.apply(at) else prices
        for terms in reversed(self.special):
            prices = prices | terms.prices if terms.apply(at) else prices
        fresh, write, cache, output, long_write, search = (
            prices[kind][tier] if kind in prices else None for kind in _KINDS
        )
        fresh = fresh or 0.0
        write = fresh if write is None else write
        return Rates(
            fresh / 1e6,
            write / 1e6,
            (fresh if cache is None else cache) / 1e6,
            (output or 0.0) / 1e6,
            (write if long_write is None else long_write) / 1e6,
            (search or 0.0) / 1e3,
        )


def card(model: str, tariff: str = "") -> Card:
    if known := catalog.providers():
        found = catalog.find(known, model)
        if understood := _card(found, tariff) if found else Card():
            return understood
    return Card(listing=library.listing(model, tariff))


def _card(model: ModelInfo, tariff: str) -> Card | None:
    """None if it has a kind of price that a card cannot hold."""
    standard = model.prices if isinstance(model.prices, list) else [ConditionalPrice(prices=model.prices)]
    condition, _, value = tariff.partition("=")
    special = [variant for variant in model.price_variants or () if variant.when == {condition: value}]
    prices = [item for terms in (*standard, *special) for item in terms.prices.items() if item[1] is not None]
    if any(kind not in _KINDS and not re.search(_NEVER_COUNTED, kind) for kind, _ in prices):
        return None
    if not any(terms.prices.get(kind) is not None for terms in standard for kind in _KINDS):
        return Card()  # the data does not tell a free model from one whose price nobody has entered
    tiers = sorted({t.start for _, price in prices if isinstance(price, TieredPrices) for t in price.tiers})
    usual, other = ([_terms(terms, tiers) for terms in group] for group in (standard, special))
    return Card(tiers, usual, other, any(terms.hours != (0, DAY) for terms in usual + other))


def _terms(record: ConditionalPrice, tiers: list[int]) -> Terms:
    found = {kind: record.prices.get(kind) for kind in _KINDS}
    prices = {kind: _by_tier(price, tiers) for kind, price in found.items() if price is not None}
    if not (constraint := record.constraint):
        return Terms(prices)
    if isinstance(constraint, StartDateConstraint):
        return Terms(prices, since=_epoch(constraint.start_date, time()))
    start, end = (_epoch(date(1970, 1, 1), t) % DAY for t in (constraint.start_time, constraint.end_time))
    return Terms(prices, hours=(start, end))


def _by_tier(price: Decimal | TieredPrices, tiers: list[int]) -> list[float]:
    steps = (
        {-1: price.base} | {t.start: t.price for t in price.tiers}
        if isinstance(price, TieredPrices)
        else {-1: price}
    )
    return [float(steps[max(start for start in steps if start <= tier)]) for tier in (-1, *tiers)]


def _epoch(day: date, clock: time) -> float:
    return datetime.combine(day, clock, clock.tzinfo or UTC).timestamp()

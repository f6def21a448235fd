"""Adds usage up."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

from msgspec import Struct

from aan.context import Context
from aan.core.observations import Origin
from aan.store import usage_report
from aan.usage import overrides, owners
from aan.usage.records import Share, Usage


class Amount(Struct, gc=False):
    """What one session used of one model on one day. Another host's totals have no session."""

    host: str
    date: str
    source: str
    model: str
    project: str
    origin: Origin
    input: int
    cache: int
    output: int
    cost: float
    unpriced: int
    requests: int
    session: owners.Owner | None = None


def local(ctx: Context, days: Sequence[date], midnights: Sequence[float]) -> list[Amount]:
    sums = usage_report.day_sums(ctx.db, midnights)
    whose = owners.resolve(ctx.db, {row[1] for row in sums})
    own_prices = ctx.settings.prices
    models = {
        number: (name, priced, overrides.find(own_prices, name))
        for number, (name, priced) in usage_report.model_names(ctx.db).items()
    }
    host, dates, amounts = ctx.host, [day.isoformat() for day in days], []
    for day, session, model, requests, fresh, write, cache, output, cost in sums:
        owner, (name, priced, own) = whose[session], models.get(model, ("unknown", False, None))
        if own:
            cost = overrides.cost(own, fresh, write, cache, output)
        unpriced = 0 if own or priced else fresh + write + cache + output
        names = (host, dates[day], owner.source, name, owner.project, owner.origin or "user")
        amounts.append(Amount(*names, fresh + write, cache, output, cost, unpriced, requests, owner))
    return amounts


def total[U: Usage](kind: type[U], amounts: Iterable[Amount], **names: Any) -> U:
    fresh = cache = output = unpriced = requests = 0
    cost = 0.0
    for a in amounts:
        fresh += a.input
        cache += a.cache
        output += a.output
        cost += a.cost
        unpriced += a.unpriced
        requests += a.requests
    cost_usd = None if unpriced and unpriced == fresh + cache + output else round(max(0.0, cost), 8)
    names |= {"cost_usd": cost_usd, "unpriced_tokens": unpriced, "requests": requests}
    return kind(input=fresh, cache=cache, output=output, **names)


def grouped[K](amounts: Iterable[Amount], key: Callable[[Amount], K]) -> dict[K, list[Amount]]:
    groups: dict[K, list[Amount]] = defaultdict(list)
    for amount in amounts:
        groups[key(amount)].append(amount)
    return groups


def shares(amounts: Iterable[Amount], key: Callable[[Amount], str]) -> list[Share]:
    found = [total(Share, group, name=name) for name, group in grouped(amounts, key).items()]
    return sorted(found, key=lambda share: (-share.input - share.cache - share.output, share.name))

"""Asks genai-prices itself, through its public function. It is slow, and right for any release."""

import warnings
from datetime import UTC, datetime

from genai_prices import Usage, calc_price

from aan.usage import catalog

Listing = tuple[str, str, str]
"""A seller, its name for a model, and the tariff."""


def listing(model: str, tariff: str) -> Listing | None:
    """None if the model has no price."""
    for seller, name in catalog.listings(model):
        found = seller, name, tariff
        try:
            return found if cost(found, datetime.now().timestamp(), 1000, 0, 0, 1000, 0, 0) else None
        except LookupError:
            continue
    return None


def cost(
    of: Listing, at: float, fresh: int, write: int, cache: int, output: int, long_write: int, searches: int
) -> float:
    seller, name, tariff = of
    condition, _, value = tariff.partition("=")
    with warnings.catch_warnings(action="ignore"):
        usage = Usage(
            input_tokens=fresh + write + cache,
            cache_write_tokens=write,
            cache_write_1h_tokens=min(long_write, write),
            cache_read_tokens=cache,
            output_tokens=output,
            web_searches=searches,
        )
        found = calc_price(
            usage,
            name,
            provider_id=seller or None,
            genai_request_timestamp=datetime.fromtimestamp(at, UTC),
            price_context={condition: value} if tariff else None,
        )
    return float(found.total_price)

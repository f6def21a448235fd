"""Stand-ins for the classes that genai-prices' data file builds its records from.

They take only the fields whose meaning is known here, so a release that adds one fails to load.
"""

import datetime
import re
from decimal import Decimal

from msgspec import Struct

UsageExtractor = UsageExtractorMapping = ArrayMatch = ModelPrice = dict


class ClauseEquals(Struct):
    equals: str

    def fits(self, name: str) -> bool:
        return name == self.equals.lower()


class ClauseContains(Struct):
    contains: str

    def fits(self, name: str) -> bool:
        return self.contains.lower() in name


class ClauseStartsWith(Struct):
    starts_with: str

    def fits(self, name: str) -> bool:
        return name.startswith(self.starts_with.lower())


class ClauseEndsWith(Struct):
    ends_with: str

    def fits(self, name: str) -> bool:
        return name.endswith(self.ends_with.lower())


class ClauseRegex(Struct):
    regex: str

    def fits(self, name: str) -> bool:
        return bool(re.search(self.regex, name))


class ClauseOr(Struct):
    or_: list[Clause]

    def fits(self, name: str) -> bool:
        return any(part.fits(name) for part in self.or_)


class ClauseAnd(Struct):
    and_: list[Clause]

    def fits(self, name: str) -> bool:
        return all(part.fits(name) for part in self.and_)


Clause = (
    ClauseEquals | ClauseContains | ClauseStartsWith | ClauseEndsWith | ClauseRegex | ClauseOr | ClauseAnd
)


class Tier(Struct):
    start: int
    price: Decimal


class TieredPrices(Struct):
    base: Decimal
    tiers: list[Tier]


Prices = dict[str, Decimal | TieredPrices | None]


class StartDateConstraint(Struct):
    start_date: datetime.date


class TimeOfDateConstraint(Struct):
    start_time: datetime.time
    end_time: datetime.time


class ConditionalPrice(Struct, kw_only=True):
    prices: Prices
    constraint: StartDateConstraint | TimeOfDateConstraint | None = None


class PriceVariant(ConditionalPrice, kw_only=True):
    when: dict[str, str]


class ModelInfo(Struct):
    id: str
    match: Clause
    prices: Prices | list[ConditionalPrice] = []
    price_variants: list[PriceVariant] | None = None
    name: object = None
    description: object = None
    context_window: object = None
    price_comments: object = None
    deprecated: object = None


class Provider(Struct):
    id: str
    models: list[ModelInfo] = []
    model_match: Clause | None = None
    fallback_model_providers: list[str] | None = None
    name: object = None
    api_pattern: object = None
    pricing_urls: object = None
    description: object = None
    price_comments: object = None
    provider_match: object = None
    extractors: object = None

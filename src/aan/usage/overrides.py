"""The person's own prices. They are applied as a report is built, so a change reaches past days at once."""

from collections.abc import Mapping

from aan.system.settings import ModelPrice


def find(prices: Mapping[str, ModelPrice], model: str) -> ModelPrice | None:
    """The person's price for a model, whatever the case, with or without a provider before its name."""
    lowered = {name.lower(): price for name, price in prices.items()}
    return lowered.get(model.lower()) or lowered.get(model.lower().rpartition("/")[2])


def cost(price: ModelPrice, fresh: int, write: int, cache: int, output: int) -> float:
    written = price.input if price.cache_write is None else price.cache_write
    read = price.input if price.cache_read is None else price.cache_read
    return (fresh * price.input + write * written + cache * read + output * price.output) / 1e6

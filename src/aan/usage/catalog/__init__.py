"""Looks models up in the prices that genai-prices bundles. Nothing here can go online.

Importing that library brings in pydantic and an HTTP client, and it takes a quarter of a millisecond to price
a request. Its data file needs only `from .types import *`, so it is run against this package's `types`
instead. What those do not understand is left to the library itself, in `library`.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any
lazy from importlib.metadata import version

from aan import __version__
from aan.system.paths import stamp
lazy from aan.usage.catalog.types import ModelInfo, Provider

MAKER = ""
_RESELLERS = ("zai", "openrouter", "aws")
"""Asked after the maker, which lists neither all of its models nor the names that others give them."""


def edition() -> str:
    """Changes when the prices do, or the way that we read them."""
    if not ((spec := _data()) and (release := stamp(spec.origin or ""))):  # in an archive, as in the app
        release = version("genai-prices")
    return f"{__version__} {release}"


@cache
def providers() -> dict[str, Provider] | None:
    """None if this release of the data holds something that has no stand-in."""
    spec: Any = _data()
    names: dict[str, Any] = {"__name__": f"{__name__}.data", "__package__": __name__}
    try:
        exec(spec.loader.get_code(spec.name), names)
        return {provider.id: provider for provider in names["providers"]}
    except AttributeError, ImportError, KeyError, NameError, TypeError:
        return None


def find(known: dict[str, Provider], model: str) -> ModelInfo | None:
    """By the name that an agent gave it."""
    for seller, name in listings(model):
        sellers = [seller]
        if seller == MAKER:
            maker = next((p for p in known.values() if p.model_match and p.model_match.fits(name)), None)
            sellers = [maker.id, *(maker.fallback_model_providers or ())] if maker else []
        for provider in filter(None, map(known.get, sellers)):
            if found := next((m for m in provider.models if m.match.fits(name)), None):
                return found
    return None


def listings(model: str) -> Iterator[tuple[str, str]]:
    """Who may list a model, and under which name, best first.

    Agents put a provider before the name, and gateways write its date without dashes.
    """
    name = model.lower()
    sellers = ("openrouter",) if name.endswith(":free") else (MAKER, *_RESELLERS)
    for spelling in dict.fromkeys((name.rpartition("/")[2], name)):
        dashed = re.sub(r"-(20\d\d)(\d\d)(\d\d)(?=-|:|$)", r"-\1-\2-\3", spelling)
        yield from ((seller, each) for seller in sellers for each in dict.fromkeys((spelling, dashed)))


def _data() -> ModuleSpec | None:
    """Found without running the package's `__init__`."""
    package = find_spec("genai_prices")
    return package and PathFinder.find_spec("genai_prices.data", package.submodule_search_locations)

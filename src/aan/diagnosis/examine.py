"""Gathers every part's checks. A part that cannot even be checked is a finding, not a crash."""

import importlib
from collections.abc import Callable

from aan.context import Context
from aan.core.checks import Check
from aan.diagnosis import observers, state
from aan.store import faults
from aan.terminals import diagnosis as terminals

PARTS = (
    "aan.service.login",
    "aan.delivery.upkeep",
    "aan.reach.overview",
    "aan.workflows.upkeep",
    "aan.relay.status",
    "aan.usage.upkeep",
)
"""Modules with a `checks(ctx)`."""


def examine(ctx: Context) -> list[Check]:
    found = _guarded(ctx, "settings", state.settings)
    found += _guarded(ctx, "database", state.database)
    if any(check.level == "error" for check in found):
        return found  # every other check needs both
    found += _guarded(ctx, "service", state.service)
    found += _guarded(ctx, "agents", observers.checks)
    found += _guarded(ctx, "sources", state.sources)
    found += _guarded(ctx, "terminals", lambda ctx: terminals.checks(ctx.env))
    for name in PARTS:
        found += _guarded(ctx, name.split(".")[1], importlib.import_module(name).checks)
    return found


def _guarded(ctx: Context, name: str, checks: Callable[[Context], list[Check]]) -> list[Check]:
    try:
        return checks(ctx)
    except faults.FORESEEN as error:
        if faults.is_damage(error):
            raise  # the command line sets the database aside
        return [Check(name, "error", str(error))]

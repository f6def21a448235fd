"""Keeps the ledger current in the service, and tells `aan doctor` what could not be read."""

import os
import threading
from contextlib import suppress

from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
from aan.store import health, sessions, usage, usage_report
from aan.store.usage import Cursor
lazy from aan.usage import ledger, overrides

FIRST_PAUSE = 120.0
INTERVAL = 1800.0
STILL_WRITING = 60.0
"""Seconds for which half a line at the end of a file is no fault."""


def run(ctx: Context, stop: threading.Event) -> None:
    """Agents delete old transcripts, so their days have to be booked without anyone asking for a report."""
    pause, seen = FIRST_PAUSE, None
    while not stop.wait(pause):
        pause = INTERVAL
        if (seq := sessions.last_seq(ctx.db)) != seen and update(
            ctx
        ):  # no session has moved: no tokens either
            seen = seq


def update(ctx: Context) -> bool:
    problem = ""
    try:
        ledger.update(ctx)
    except AanError as error:
        problem = str(error)
    with ctx.transaction() as db:
        health.report(db, "usage", problem, ctx.clock())
    return not problem


def checks(ctx: Context) -> list[Check]:
    ledger.update(ctx)
    troubled = usage.troubled(ctx.db)
    found = [Check("usage", "ok", f"{len(usage.stamps(ctx.db)):,} of the agents' files are in the ledger.")]
    skipped = {c.path: n for c in troubled if (n := c.bad_lines + _is_cut_off(ctx, c))}
    if skipped:
        lines, worst = sum(skipped.values()), max(skipped, key=skipped.__getitem__)
        where = worst if len(skipped) == 1 else f"{len(skipped)} files, most of them in {worst}"
        finding = f"Skipped {lines:,} corrupt, half-written or oversized line{'s' * (lines > 1)} in {where}."
        found.append(Check("usage lines", "warning", finding, "Nothing needs doing: all other lines count."))
    if failed := [c for c in troubled if c.error]:
        more = f" The same goes for {len(failed) - 1} more." if len(failed) > 1 else ""
        finding = f"{failed[0].path} could not be read for tokens ({failed[0].error}).{more}"
        fix = "Make it readable, or move it away if it is damaged. Each report tries it again."
        found.append(Check("usage files", "warning", finding, fix))
    models = usage_report.model_names(ctx.db).values()
    if unpriced := sorted(
        {n for n, priced in models if not priced and not overrides.find(ctx.settings.prices, n)}
    ):
        table = f'[prices."{unpriced[0]}"]'
        fix = f"Upgrade genai-prices, or add {table} with input and output to {ctx.paths.config}."
        found.append(Check("prices", "note", f"No price is known for {', '.join(unpriced)}.", fix))
    return found


def _is_cut_off(ctx: Context, cursor: Cursor) -> bool:
    with suppress(OSError):
        return cursor.unfinished and os.path.getmtime(cursor.path) < ctx.clock() - STILL_WRITING
    return False

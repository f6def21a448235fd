"""Daily totals that one host gives another. The relay carries them."""

import math
from datetime import date

from aan.agents.metering import MOST_TOKENS
from aan.context import Context
from aan.core.redact import clip, printable
from aan.errors import AanError
from aan.store import usage_report
from aan.store.usage_report import HostRow
from aan.usage import amounts, days
from aan.usage.records import DailyTotal, DailyTotals


def export(ctx: Context, since: date | None = None, tz: str = "") -> DailyTotals:
    """This host's own usage, from `since` on or all of it, by the days of `tz`, oldest first."""
    zone, since = days.zone(tz), since or days.FIRST
    if not (span := usage_report.span(ctx.db)):
        return DailyTotals(since.isoformat(), [])
    first, last = max(since, days.today(span[0], zone)), days.today(span[1], zone)
    used = amounts.local(ctx, days.between(first, last), days.midnights(first, last, zone))
    groups = amounts.grouped(used, lambda a: (a.date, a.source, a.model, a.project, a.origin))
    totals = [
        amounts.total(
            DailyTotal, group, date=day, source=source, model=model, project=project, origin=origin,
            sessions=sorted({a.session.id for a in group if a.session}),
        )
        for (day, source, model, project, origin), group in sorted(groups.items())
    ]  # fmt: skip
    with ctx.transaction() as db:
        return DailyTotals(since.isoformat(), totals, usage_report.ledger_id(db))


def accept(ctx: Context, host: str, totals: DailyTotals) -> None:
    """Replace what is known of a host's ledger from `totals.since` on. Doing it twice changes nothing."""
    try:
        since = date.fromisoformat(totals.since).isoformat()
        rows = [(_row(host, since, total), total.sessions) for total in totals.totals]
    except ValueError as error:
        raise AanError(f"The usage from {host} was refused: {error}.", "invalid_usage") from None
    with ctx.transaction() as db:
        usage_report.replace_host_totals(db, host, totals.ledger, since, rows)


def forget(ctx: Context, host: str) -> None:
    with ctx.transaction() as db:
        usage_report.forget_host(db, host)


def _row(host: str, since: str, t: DailyTotal) -> HostRow:
    day, cost = date.fromisoformat(t.date).isoformat(), t.cost_usd or 0.0
    counts = (t.input, t.cache, t.output, t.unpriced_tokens, t.requests)
    if day < since:
        raise ValueError(f"{day} is before its first day, {since}")
    if not all(0 <= count <= MOST_TOKENS * 1024 for count in counts) or not math.isfinite(cost) or cost < 0:
        raise ValueError(f"{day} has a number that is out of range")
    source, model, project = (clip(printable(text), 1024) for text in (t.source, t.model, t.project))
    return (
        host,
        day,
        source,
        model,
        project,
        t.origin,
        t.input,
        t.cache,
        t.output,
        cost,
        t.unpriced_tokens,
        t.requests,
    )

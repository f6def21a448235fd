"""What the report view reads. The usage modules load on first use, to keep the idle service small."""

import datetime
import time
from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import asdict

from aan.context import Context
from aan.usage.records import By, Report
lazy from aan.usage import charts, days, documents, ledger, report

_progress: WeakKeyDictionary[Context, float] = WeakKeyDictionary()


class Scope(Struct, kw_only=True):
    include_agents: bool = False
    host: str = ""

    @property
    def hosts(self) -> list[str]:
        return [self.host] if self.host else []


class Range(Scope):
    days: Literal[7, 30, 182] = 7


class Export(Range):
    format: Literal["csv", "markdown"] = "csv"


class OneDay(Scope):
    date: datetime.date


def update(ctx: Context, _: object) -> None:
    """The first one may take a while, so the page asks for `progress` meanwhile."""
    try:
        ledger.update(ctx, lambda done, total: _progress.__setitem__(ctx, done / max(total, 1)))
    finally:
        _progress.pop(ctx, None)


def progress(ctx: Context, _: object) -> float | None:
    return _progress.get(ctx)


def overview(ctx: Context, asked: Range) -> dict[str, object]:
    whole = _build(ctx, asked, report.DAYS)
    weeks = [
        [cell and {"day": cell.day, "level": cell.level} for cell in week] for week in charts.heat_map(whole)
    ]
    today = _build(ctx, asked, 1)
    shown = whole if asked.days == report.DAYS else _build(ctx, asked, asked.days)
    return {"today": today, "weeks": weeks, "range": _with_offsets(shown)}


def day(ctx: Context, asked: OneDay) -> dict[str, object]:
    return _with_offsets(report.day(ctx, asked.date, include_agents=asked.include_agents, hosts=asked.hosts))


def export(ctx: Context, asked: Export) -> str:
    write = documents.csv if asked.format == "csv" else documents.markdown
    return write(_build(ctx, asked, asked.days))


def _with_offsets(found: Report) -> dict[str, object]:
    """Adds each offset from UTC in the report's days, and when it began.

    `tz` is an abbreviation such as CST, which tells a browser nothing. Clocks change on the half hour.
    """
    first, last = (int(datetime.datetime.fromisoformat(d).timestamp()) for d in (found.since, found.until))
    offsets = [(0, time.localtime(first).tm_gmtoff)]
    for at in range(first, last + 25 * 3600, 1800):
        if (offset := time.localtime(at).tm_gmtoff) != offsets[-1][1]:
            offsets.append((at, offset))
    return asdict(found) | {"offsets": offsets}


def _build(ctx: Context, scope: Scope, length: int) -> Report:
    until = days.today(ctx.clock(), days.zone(""))
    since = until - datetime.timedelta(length - 1)
    by: By = "week" if length > 31 else "day"
    return report.build(ctx, by, since, until, include_agents=scope.include_agents, hosts=scope.hosts)

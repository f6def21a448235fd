"""The shapes and the short numbers that the terminal and the page both draw."""

from bisect import bisect_left
from datetime import date, timedelta

from msgspec import Struct

from aan.usage import days
from aan.usage.records import Period, Report, Usage

WEEKS = 26


class Cell(Struct, frozen=True):
    day: Period
    level: int
    """0 for no usage, then 1 to 4 by quartile, so that one huge day does not flatten the rest."""


def heat_map(report: Report, weeks: int = WEEKS) -> list[list[Cell | None]]:
    """The last weeks of a report, each from Monday to Sunday. None is a day outside the report."""
    first, last = date.fromisoformat(report.since), date.fromisoformat(report.until)
    start = max(days.period(first, "week"), days.period(last, "week") - timedelta(weeks=weeks - 1))
    shown = _filled(report, max(first, start), last)
    sizes = sorted(day.tokens for day in shown if day.tokens)
    cells: list[Cell | None] = [None] * max(0, (first - start).days)
    cells += [
        Cell(day, 4 * bisect_left(sizes, day.tokens + 1) // (len(sizes) + 1) + 1 if day.tokens else 0)
        for day in shown
    ]
    cells += [None] * (-len(cells) % 7)
    return [cells[n : n + 7] for n in range(0, len(cells), 7)]


def trend(report: Report) -> list[Period]:
    """The last seven days of a report, those without usage too."""
    last = date.fromisoformat(report.until)
    return _filled(report, max(date.fromisoformat(report.since), last - timedelta(6)), last)


def count(number: int) -> str:
    """Three figures: `999`, `1.23K`, `12.3M`, `123B`."""
    rounded = float(f"{number:.3g}")
    size, unit = next(
        ((s, u) for s, u in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")) if rounded >= s), (1, "")
    )
    scaled = rounded / size
    return f"{scaled:.{2 if scaled < 10 else 1 if scaled < 100 else 0}f}{unit}" if unit else str(number)


def money(usage: Usage) -> str:
    """A plus says that some tokens have no price."""
    if usage.cost_usd is None:
        return "unpriced"
    amount = "<$0.01" if 0 < usage.cost_usd < 0.005 else f"${usage.cost_usd:,.2f}"
    return amount + "+" * bool(usage.unpriced_tokens)


def length(seconds: float) -> str:
    """`45s`, `3m 20s`, `25m`, `1h 05m`."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{rest}s" if not minutes else f"{minutes}m {rest:02}s" if minutes < 10 and rest else f"{minutes}m"


def _filled(report: Report, first: date, last: date) -> list[Period]:
    used = {day.date: day for day in report.days}
    return [used.get(name) or Period(date=name) for name in map(date.isoformat, days.between(first, last))]

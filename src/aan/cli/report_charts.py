"""The report's pictures. Each reads without colour too."""

import math
from collections.abc import Iterable
from datetime import date, datetime, tzinfo

from rich.text import Text

from aan.cli.output import text
from aan.usage import charts
from aan.usage.records import Day, Report

_LEVELS = (("·", "dim"), ("░", "green"), ("▒", "green"), ("▓", "green"), ("█", "green"))
_WEEKDAYS = ("Mon", "", "Wed", "", "Fri", "", "Sun")
_HOUR = 3600


def bar(part: float, width: int) -> Text:
    """Anything above nothing shows."""
    halves = math.ceil(part * width * 2)
    return Text("━" * (halves // 2) + "╸" * (halves % 2), "green")


def heat_map(report: Report, width: int) -> Text:
    pitch = min(3, max(1, (width - 3) // charts.WEEKS))
    weeks = charts.heat_map(report, max(1, min(charts.WEEKS, width - 4)))
    months = {}
    for n, week in enumerate(weeks):
        for day in (date.fromisoformat(cell.day.date) for cell in week if cell):
            if day.day == 1:
                months[n * pitch] = f"{day:%b}"
    lines = [Text("    " + _ruler(months, width - 4), "dim")]
    for row, weekday in enumerate(_WEEKDAYS):
        line = Text.assemble((weekday.ljust(4), "dim"))
        for week in weeks:
            cell = week[row]
            mark, style = _LEVELS[cell.level] if cell else (" ", "")
            line.append((mark * (max(1, pitch - 1) if cell and cell.level else 1)).ljust(pitch), style)
        line.rstrip()
        lines.append(line)
    lines.append(Text.assemble(("    less ", "dim"), *((f"{m} ", s) for m, s in _LEVELS), ("more", "dim")))
    return Text("\n").join(lines)


def timeline(day: Day, zone: tzinfo | None, width: int) -> Text:
    """A row for each session, over the hours in which anything happened."""
    times = [*span for s in day.sessions for span in (*s.activity, *s.waits)]
    first = math.floor((min(times, default=day.starts_at) - day.starts_at) / _HOUR)
    hours = max(1, math.ceil((max(times, default=day.ends_at) - day.starts_at) / _HOUR) - first)
    start, digits = day.starts_at + first * _HOUR, len(str(len(day.sessions)))
    names = min(24, width // 4) if width >= 80 else 0
    margin = digits + 2 + (names + 2 if names else 0)
    room = max(1, width - margin)
    cells = hours * min(60, room // hours) or room
    step = hours * _HOUR / cells
    every = next((n for n in (1, 2, 3, 4, 6) if n * _HOUR / step >= 7), 12)
    ticks = {round(h * _HOUR / step): start + h * _HOUR for h in range(0, hours, every)}
    labels = {cell: f"{datetime.fromtimestamp(at, zone):%H:%M}" for cell, at in ticks.items()}
    lines = [Text(" " * margin + _ruler(labels, room), "dim")]
    for n, session in enumerate(day.sessions, 1):
        line = Text.assemble((f"{n:<{digits}}  ", "dim"))
        if names:
            name = text(session.title or session.id)
            name.truncate(names, overflow="ellipsis", pad=True)
            line += name + "  "
        for cell in range(cells):
            begin, end = start + cell * step, start + (cell + 1) * step
            waited, worked = _overlap(session.waits, begin, end), _overlap(session.activity, begin, end)
            if waited and (waited >= step / 2 or not worked):
                line.append("░", "yellow")
            else:
                line.append(*(("█", "green") if worked else ("·" if cell in ticks else " ", "dim")))
        line.rstrip()
        lines.append(line)
    key = [("█", "green"), (" working  ", "dim"), ("░", "yellow"), (" waiting for you", "dim")]
    return Text("\n").join([*lines, Text.assemble(" " * margin, *key)])


def _overlap(spans: Iterable[tuple[float, float]], begin: float, end: float) -> float:
    return sum(max(0, min(stop, end) - max(start, begin)) for start, stop in spans)


def _ruler(labels: dict[int, str], width: int) -> str:
    """Each label at its column, unless it would touch the one before or the edge."""
    line = ""
    for column, label in sorted(labels.items()):
        if (not line or column > len(line)) and column + len(label) <= width:
            line = line.ljust(column) + label
    return line

"""Days, weeks and months in a time zone. None is this machine's zone."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
lazy from zoneinfo import ZoneInfo

from aan.errors import AanError
from aan.usage.records import By

FIRST, LAST = date(1971, 1, 1), date(2200, 1, 1)


def zone(name: str) -> tzinfo | None:
    """By its IANA name, or as an offset such as +05:45."""
    if name in ("", "local"):
        return None
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC)?([+-])(0?\d|1[0-4])(?::?(00|15|30|45))?", name):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(offset[1] + "1"))
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        message = f"{name!r} is not a time zone. Write it like Asia/Shanghai, UTC or +05:45."
        raise AanError(message, "unknown_time_zone") from None


def zone_name(tz: tzinfo | None, now: float) -> str:
    return str(tz or datetime.fromtimestamp(now, UTC).astimezone().tzname())


def today(now: float, tz: tzinfo | None) -> date:
    return datetime.fromtimestamp(now, tz).date()


def parse(text: str, current: date) -> date:
    """`2026-12-20`, `20261220`, `today`, `yesterday`, or so long ago: `7d`, `4w`."""
    word = {"today": "0d", "yesterday": "1d"}.get(text.strip().lower(), text.strip())
    try:
        ago = re.fullmatch(r"(\d{1,4})([dw])", word)
        day = (
            current - timedelta(int(ago[1]) * (7 if ago[2] == "w" else 1))
            if ago
            else date.fromisoformat(word)
        )
    except ValueError:
        message = f"{text!r} is not a date. Write it like 2026-12-20, today, yesterday or 7d."
        raise AanError(message, "invalid_date") from None
    return day


def between(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def midnights(first: date, last: date, tz: tzinfo | None) -> list[float]:
    """When each day starts, and when the last one ends. A day may have 23 or 25 hours."""
    return [
        datetime(d.year, d.month, d.day, tzinfo=tz).timestamp() for d in between(first, last + timedelta(1))
    ]


def period(day: date, by: By) -> date:
    """The first day of the period that holds a day."""
    return day - timedelta(day.weekday()) if by == "week" else day.replace(day=1) if by == "month" else day

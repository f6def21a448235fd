"""Lengths of time as people write and read them."""

import re

from aan.errors import AanError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_PART = (
    r"(\d{1,9}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:rs?|ours?)?|d(?:ays?)?|w(?:eeks?)?) ?"
)


def seconds(text: str) -> float:
    """`90`, `45s`, `10 min` or `1h30m`. A bare number is seconds."""
    text = text.strip().lower()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise AanError(f"{text!r} is not a duration. Write it like 45s, 10m or 1h30m.", "invalid_duration")
    return sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_PART, text))


def brief(length: float) -> str:
    """The largest whole unit: `12s`, `5m`, `3h`, `2d`."""
    unit = next((unit for unit in "dhm" if length >= _UNITS[unit]), "s")
    return f"{max(0, int(length // _UNITS[unit]))}{unit}"

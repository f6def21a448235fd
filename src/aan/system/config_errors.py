"""Says what is wrong with `config.toml`, and what to write instead."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from msgspec.inspect import LiteralType, StructType, type_info

from aan.system.settings import Settings

_SYNTAX = {
    r"[\u00a0\u3000\u200b]": "That line has a no-break or other unusual space. Type it again.",
    r"[“”‘’]": 'That line has curly quotes. Use straight ones: "',
    r"[，＝：【】]": "That line has full-width punctuation. Type it in ASCII.",
    r"^\s*```": "Remove the ``` lines.",
    r"\r.": "Its lines end in a bare carriage return. Save it with LF or CRLF.",
    r'"[^"]*\\': r"Put a Windows path in single quotes, like 'C:\Users\me'.",
    r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*(#|$)": "Write true or false, in lower case.",
    r"^\s*[\w.]+\s*:": "Write name = value.",
    r"=\s*\[?\s*[^\s\"'\[{]": 'Put text and durations in quotes, like "5m".',
}
_EXPECTED = {
    "`array`": 'Write a list, like ["a", "b"].',
    "`bool`": "Write true or false, without quotes.",
    "`int": "Write a whole number, without quotes.",
    "`float": "Write a number, without quotes.",
    "`str`": "Put it in quotes.",
}
_SECRETS = ("password", "token", "url", "urls")


def syntax(error: str, text: str) -> str:
    """The line is not quoted, since it may hold a secret and this may go to a log."""
    if re.match("Cannot (overwrite|declare)", error):
        return f"{error}. It is there twice: keep one."
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    return f"{error}. {next((hint for sign, hint in _SYNTAX.items() if re.search(sign, line)), '')}".rstrip()


def validation(error: str) -> str:
    problem, _, where = error.partition(" - at `$.")
    where = re.sub(r"\[\d+\]", "", where.rstrip("`").replace("[...]", ".*"))
    known = dict(every_setting())
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        return _unknown(where, unknown[1], list(known))
    kind = known.get(where)
    if isinstance(kind := getattr(kind, "item_type", kind), LiteralType) and "enum" in problem:
        choices = ", ".join(f'"{value}"' for value in kind.values)
        return f"{where} cannot be {problem.removeprefix('Invalid enum value ')}. Choose from {choices}."
    is_mistyped = ", got " in problem
    hint = next((h for k, h in _EXPECTED.items() if is_mistyped and problem.startswith(f"Expected {k}")), "")
    return f"{where}: {problem}. {hint}".removeprefix(": ").rstrip()


def every_setting(kind: Any = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted name, with its type. `*` stands for a name that the person chooses."""
    kind = kind or type_info(Settings)
    for field in kind.fields if isinstance(kind, StructType) else ():
        yield prefix + field.encode_name, field.type
        yield from every_setting(field.type, f"{prefix}{field.encode_name}.")
    if inner := getattr(kind, "value_type", None):
        yield from every_setting(inner, f"{prefix}*.")
    for member in getattr(kind, "types", ()):
        yield from every_setting(member, prefix)


def _unknown(where: str, key: str, valid: list[str]) -> str:
    name = f"{where}.{key}".lstrip(".")
    missing = f"there is no setting {name!r}."
    if where in ("email", "imap", "push") and key in _SECRETS:
        return f"{missing} Secrets stay out of this file: run `aan channel add {where}`."
    if key.startswith("AAN_"):
        return f"{missing} A variable goes under [environment]."

    def likeness(candidate: str) -> float:
        """Of the last word, since a setting is as often misplaced as misspelt. Its own section wins ties."""
        section, _, last = candidate.rpartition(".")
        return difflib.SequenceMatcher(None, key.lower(), last).ratio() + 0.15 * (section == where)

    nearest = max(valid, key=likeness)
    section = nearest.rpartition(".")[0]
    place = f"under [{section}]" if section else "above the first [section]"
    return f"{missing} The nearest is {nearest!r}." + f" It goes {place}." * (section != where)

"""Writes a changed document over its JSON text, so that all that has not changed keeps its bytes."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_decode = json.JSONDecoder().raw_decode
_SEPARATORS = " \t\r\n,:"


class _Member(NamedTuple):
    gap: str
    """What comes between it and the member before, or the bracket."""
    label: str
    """In an object, the key and the colon."""
    key: str | None
    text: str
    value: Any


class _Style(NamedTuple):
    newline: str
    indent: str
    margin: str | None
    """Of the line on which the value starts. None where new members are to stay on that line."""

    def dump(self, value: Any) -> str:
        if self.margin is None:
            return json.dumps(value, ensure_ascii=False)
        text = json.dumps(value, ensure_ascii=False, indent=self.indent)
        return text.replace("\n", self.newline + self.margin)

    def after(self, gap: str) -> _Style:
        return self._replace(margin=gap.rpartition("\n")[2] if "\n" in gap else None)


def patch(text: str, document: Any) -> str:
    """`text` is valid JSON with no key twice. New members go last, laid out like their neighbours."""
    indent = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    style, body = _Style("\r\n" if "\r\n" in text else "\n", indent, ""), text.strip()
    return text.replace(body, _patched(body, json.loads(body), document, style), 1)


def _patched(text: str, old: Any, new: Any, style: _Style) -> str:
    if old == new:
        return text
    if type(old) is not type(new) or not isinstance(new, dict | list) or not old or not new:
        return style.dump(new)
    members = list(_members(text))
    lead = members[0].gap
    between = members[-1].gap if members[1:] else "," + (lead if "\n" in lead else " ")
    parts: list[str] = []
    for member, key, value in _paired(members, new):
        gap = lead if not parts else member.gap if member and member is not members[0] else between
        if member:
            parts.append(gap + member.label + _patched(member.text, member.value, value, style.after(gap)))
        else:
            parts.append(gap + ("" if key is None else f"{json.dumps(key)}: ") + style.after(gap).dump(value))
    return text[0] + "".join(parts) + text[len(text[:-1].rstrip()) :]


def _members(text: str) -> Iterator[_Member]:
    end = 1
    while text[start := _skip(text, end)] not in "]}":
        key, at = _decode(text, start) if text[0] == "{" else (None, start)
        value, stop = _decode(text, at := _skip(text, at))
        yield _Member(text[end:start], text[start:at], key, text[at:stop], value)
        end = stop


def _skip(text: str, at: int) -> int:
    while text[at] in _SEPARATORS:
        at += 1
    return at


def _paired(members: list[_Member], new: Any) -> Iterator[tuple[_Member | None, str | None, Any]]:
    """Each new value, with the member that it was."""
    if isinstance(new, dict):
        by_key = {member.key: member for member in members}
        yield from ((by_key.get(key), key, value) for key, value in new.items())
        return
    left = list(members)
    for value in new:
        same = next((member for member in left if member.value == value), None)
        if was := same or next((member for member in left if member.value not in new), None):
            left.remove(was)
        yield was, None, value

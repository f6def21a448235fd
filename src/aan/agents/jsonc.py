"""Edits a JSON file with comments so that the edit can be undone, byte for byte."""

import json
import re
from typing import Any

from aan.agents import jsonpatch

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENTS = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_TOKENS = re.compile(rf"{_STRING}|\S")


def loads(text: str, **options: Any) -> Any:
    """An error has the line's number in the text as it was given."""
    return json.loads(_blank(_TRAILING_COMMAS, _blank(_COMMENTS, text)).rstrip() or "{}", **options)


def patch(text: str, document: Any) -> str:
    """Like `jsonpatch.patch`. A comment among the things that change is a ValueError."""
    bare = _blank(_TRAILING_COMMAS, _blank(_COMMENTS, text))
    new = jsonpatch.patch(bare, document)
    same = _alike(bare, new)
    start = len(bare[:same].rstrip())  # blanks may be a comment, which stays whole
    kept = _alike(bare[start:][::-1], new[start:][::-1])
    result = text[:start] + new[start : len(new) - kept] + text[len(text) - kept :]
    if [*filter(None, _COMMENTS.findall(result))] != [*filter(None, _COMMENTS.findall(text))]:
        raise ValueError("an edit would lose a comment")
    if loads(result) != document:
        raise ValueError("its comments are in the way of an edit")
    return result


def add(text: str, key: str, item: str) -> str:
    """It goes first, where it needs no comma after a line of the person's."""
    bare, quoted = _blank(_COMMENTS, text), json.dumps(item)
    if at := _list_start(bare, key):
        return text[:at] + quoted + ("" if bare[at:].lstrip().startswith("]") else ", ") + text[at:]
    if not bare.strip():
        return text + ("\n" if text.strip() and not text.endswith("\n") else "") + add("{}\n", key, item)
    at = bare.index("{") + 1
    indent = found[0] if (found := re.search(r'\r?\n[ \t]*(?=")', bare)) else ""
    comma = "" if bare[at:].lstrip().startswith("}") else ","
    return f"{text[:at]}{indent}{_member(key, item)}{comma}{text[at:]}"


def remove(text: str, key: str, item: str) -> str:
    bare = _blank(_COMMENTS, text)
    at = _list_start(bare, key)
    for member in re.finditer(rf"(?:\r?\n[ \t]*)?{re.escape(_member(key, item))},?", text):
        if member.start() < at < member.end() and bare[: member.start()].rstrip().endswith("{"):
            return text[: member.start()] + text[member.end() :]
    tokens = list(_TOKENS.finditer(bare, at))
    index = next(n for n, token in enumerate(tokens) if token[0][0] == '"' and json.loads(token[0]) == item)
    ours, after = tokens[index], tokens[index + 1]
    if after[0] == ",":
        rest = text[ours.end() : after.start()] + text[after.end() :].removeprefix(" ")
        return text[: ours.start()] + rest
    comma = tokens[index - 1].start() if index else ours.start()
    return text[:comma] + text[comma + 1 : ours.start()] + text[ours.end() :]


def _member(key: str, item: str) -> str:
    """The spaces tell a list that we made from an empty one that we filled."""
    return f"{json.dumps(key)}: [ {json.dumps(item)} ]"


def _alike(a: str, b: str) -> int:
    """The length of their common start."""
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def _list_start(bare: str, key: str) -> int:
    """The position after the bracket that opens the list, or 0. Of two equal keys, the last counts."""
    start, depth, recent = 0, 0, ("", "")
    for token in _TOKENS.finditer(bare):
        if token[0] == "[" and depth == 1 and recent == (json.dumps(key), ":"):
            start = token.end()
        depth += (token[0] in "[{") - (token[0] in "]}")
        recent = (recent[1], token[0])
    return start

"""Edits the JSON files in which agents list their hooks, and leaves the rest of them as it was."""

import codecs
import json
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from aan.agents import jsonc, jsonpatch
from aan.agents.launcher import is_ours
from aan.agents.protocol import Edit
from aan.errors import AanError
from aan.system.files import read_text
from aan.system.paths import stamp

Json = dict[str, Any]
Found = tuple[str, int, Json, int, Json]
"""A handler: its event, its group's position, the group, its own position, and itself."""


def load(path: Path, loads: Callable[..., Any] = json.loads) -> Json:
    def unique(pairs: list[tuple[str, Any]]) -> Json:
        if len(merged := dict(pairs)) < len(pairs):
            twice = next(key for key in merged if sum(key == other for other, _ in pairs) > 1)
            raise refusal(path, f"the key {twice!r} appears twice, and an edit would lose one")
        return merged

    try:
        document = loads((read_text(path) or "").rstrip() or "{}", object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise _syntax_error(path, error) from None
    if not isinstance(document, dict):
        raise refusal(path, "it does not hold a JSON object")
    return document


def _syntax_error(path: Path, error: json.JSONDecodeError) -> AanError:
    try:
        jsonc.loads(error.doc)
    except json.JSONDecodeError:
        cause = error.msg
    else:
        comment = error.doc.startswith("/", error.pos)
        cause = "it allows no comment" if comment else "it allows no comma before a closing bracket"
    return refusal(f"{path}, line {error.lineno}", f"it is not valid JSON ({cause})")


def refusal(where: object, why: str) -> AanError:
    return AanError(f"{where}: {why}. Nothing was changed. Correct it, then run `aan setup`.", "invalid_file")


def rewritten(path: Path, text: str) -> Edit:
    """The file keeps its byte-order mark."""
    marked = path.exists() and path.read_bytes().startswith(codecs.BOM_UTF8)
    return Edit(path, "\ufeff" + text if marked else text)


def edit(path: Path, change: Callable[[Json], None], comments: bool = False) -> list[Edit]:
    """Apply `change` to the document. What it leaves alone keeps its layout."""
    loads, patch = (jsonc.loads, jsonc.patch) if comments else (json.loads, jsonpatch.patch)
    document = load(path, loads)
    change(document)
    if document == load(path, loads):
        return []
    old = read_text(path) or ""
    try:
        return [rewritten(path, patch(old if old.strip() else "{}\n", document))]
    except ValueError as error:
        raise refusal(path, str(error)) from None


def section(document: Json, name: str) -> Json:
    """Empty where the person has written anything but an object."""
    return found if isinstance(found := document.get(name), dict) else {}


def items(document: Json, name: str) -> list[Any]:
    """Empty where the person has written anything but a list."""
    return found if isinstance(found := document.get(name), list) else []


def plan(
    path: Path,
    agent: str,
    wanted: Mapping[str, Json],
    under: tuple[str, ...] = ("hooks",),
    comments: bool = False,
) -> list[Edit]:
    """Make `wanted`, one group for each event, all that aan has in the table of events at the keys `under`.

    A group is updated in place or appended, because Codex voids trust when a position changes.
    """

    def change(document: Json) -> None:
        ours = list(_ours(document, path, agent, under))
        if not ours and not wanted:
            return
        parent = reduce(lambda table, key: table.setdefault(key, {}), under[:-1], document)
        events, placed = parent.setdefault(under[-1], {}), set()
        for event, _, group, _, handler in ours:
            if event in wanted and event not in placed and len(group["hooks"]) == 1:
                group.clear()
                group.update(wanted[event])
                placed.add(event)
                continue
            group["hooks"].remove(handler)
            events[event] = [other for other in events[event] if other is not group or group["hooks"]]
            if not events[event]:
                del events[event]
        for event in wanted:
            if event not in placed:
                events.setdefault(event, []).append(wanted[event])
        if not events:
            del parent[under[-1]]

    return edit(path, change, comments)


def installed(
    path: Path, agent: str, under: tuple[str, ...] = ("hooks",), comments: bool = False
) -> list[Found]:
    return list(_ours(load(path, jsonc.loads if comments else json.loads), path, agent, under))


def commands(
    path: Path, agent: str, under: tuple[str, ...] = ("hooks",), comments: bool = False
) -> list[str]:
    return sorted({handler["command"] for *_, handler in installed(path, agent, under, comments)})


def has_others(path: str, event: str, agent: str) -> bool:
    """Whether the person has a hook of their own for this event."""
    return _has_others(path, stamp(path), event, agent)


@lru_cache(maxsize=256)
def _has_others(path: str, _stamp: str, event: str, agent: str) -> bool:
    try:
        found = _handlers(load(Path(path)), Path(path), ("hooks",))
        return any(
            name == event and not is_ours(handler.get("command"), agent) for name, *_, handler in found
        )
    except AanError, OSError:  # the agent runs no hook from such a file
        return False


def _ours(document: Json, path: Path, agent: str, under: tuple[str, ...]) -> Iterator[Found]:
    return (found for found in _handlers(document, path, under) if is_ours(found[4].get("command"), agent))


def _handlers(document: Json, path: Path, under: tuple[str, ...]) -> Iterator[Found]:
    events = document
    for key in under:
        if not isinstance(events := events.get(key, {}), dict):
            raise refusal(path, f'"{key}" is not an object')
    for event, groups in events.items():
        if not isinstance(groups, list):
            raise refusal(path, f'the hooks of "{event}" are not a list')
        for position, group in enumerate(groups):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else []):
                if isinstance(handler, dict):
                    yield event, position, group, index, handler

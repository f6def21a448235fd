"""Finds the agents' files that have changed. Every report does this, so it imports no adapter."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec
from msgspec import Struct

from aan import __version__, agents
from aan.context import Context
from aan.store import database, usage
from aan.system.paths import stamp
lazy from aan.agents import metering

Source = tuple[str, str, int]
"""An agent, one of its files, and about how many bytes of it are new."""
_PLACES = "usage_places"
_COMPRESSION = 8


class _Place(Struct):
    """Where an agent's rule said to look, and on what that rested."""

    roots: list[str]
    endings: tuple[str, ...]
    version: str
    variables: dict[str, str | None]
    stamps: dict[str, str]

    def holds(self, env: Mapping[str, str]) -> bool:
        return (
            self.version == __version__
            and all(env.get(name) == value for name, value in self.variables.items())
            and all(stamp(path) == known for path, known in self.stamps.items())
        )


class _Noted(Mapping[str, str]):
    """An environment that notes which of its variables are asked for."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.asked: dict[str, str | None] = {}

    def __getitem__(self, name: str) -> str:
        self.asked[name] = self._env.get(name)
        return self._env[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._env)

    def __len__(self) -> int:
        return len(self._env)


def changes(ctx: Context) -> tuple[list[Source], list[str]]:
    """The files to read, and the paths that have a cursor and no longer exist."""
    known, ignored, changed = usage.stamps(ctx.db), ctx.settings.ignore_agents, []
    for agent, place in _places(ctx).items():
        for path in () if agent in ignored else _walk(place):
            if (now := stamp(path)) == (before := known.pop(path, "")) or not now:
                continue
            if not path.endswith(".zst"):
                grown = size(now) - size(before)
                changed.append((agent, path, grown if grown > 0 else size(now)))
            elif not os.path.exists(path.removesuffix(".zst")):  # until that goes, it may be half written
                changed.append((agent, path, size(now) * _COMPRESSION))
    return changed, [path for path in known if not os.path.exists(path)]


def size(of_stamp: str) -> int:
    return int(of_stamp.split()[1]) if of_stamp else 0


def _places(ctx: Context) -> dict[str, _Place]:
    env, kept = ctx.env, {}
    with suppress(msgspec.DecodeError):
        kept = msgspec.json.decode(database.get(ctx.db, _PLACES, b"{}"), type=dict[str, _Place])
    places = {
        agent: kept[agent] if agent in kept and kept[agent].holds(env) else _ask(agent, env)
        for agent in agents.LABELS
    }
    if places != kept:
        with suppress(UnicodeEncodeError), ctx.transaction() as db:  # such a folder is asked for each time
            database.put(db, _PLACES, msgspec.json.encode(places))
    return places


def _ask(agent: str, env: Mapping[str, str]) -> _Place:
    rule, noted = metering.rule(agent), _Noted(env)
    stamps = {str(path): stamp(str(path)) for path in rule.depends_on(noted)}
    return _Place(
        sorted({str(root) for root in rule.roots(noted)}), rule.endings, __version__, noted.asked, stamps
    )


def _walk(place: _Place) -> Iterator[str]:
    folders, linked = list(place.roots), set()
    while folders:
        try:
            with os.scandir(folder := folders.pop()) as listing:
                found = list(listing)
        except OSError:
            yield from [folder] if os.path.isfile(folder) else ()
            continue
        for item in found:
            if not item.is_dir():
                if item.path.endswith(place.endings) and item.is_file():
                    yield item.path
            elif not item.is_symlink():
                folders.append(item.path)
            elif (target := os.path.realpath(item.path)) not in linked:  # links can make a loop
                linked.add(target)
                folders.append(item.path)

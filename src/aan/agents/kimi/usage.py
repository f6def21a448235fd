"""Kimi Code's tokens: one request for each `usage.record` of every agent, less the history of a fork."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from aan.agents.kimi import install
from aan.agents.metering import UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule, stem
from aan.agents.reading import File
lazy from aan.agents.kimi.wire import is_automatic


class _Usage(Struct, rename="camel"):
    input_other: Count = 0
    input_cache_creation: Count = 0
    input_cache_read: Count = 0
    output: Count = 0


class _Origin(Struct):
    kind: str = ""


class _Line(Struct):
    type: str = ""
    time: float = 0
    model: str | None = None
    usage: _Usage | None = None
    origin: _Origin | str | None = None


class _State(Struct, rename="camel"):
    cwd: str | None = None
    work_dir: str | None = None
    forked_from: str | None = None
    created_at: float | str | None = None


_LINES = msgspec.json.Decoder(_Line)
_STATE = msgspec.json.Decoder(_State)


def _read(log: Log) -> list[Entry]:
    path, memo = Path(log.path), log.memo
    session, agent, state = stem(str(path.parents[2])), stem(str(path.parent)), _State()
    with suppress(FileNotFoundError):
        state = File(str(path.parents[2] / "state.json")).whole(_STATE) or state
    log.owners.append(Owner(session, state.cwd or state.work_dir or ""))
    # We may look while the history is being copied, before the line that marks its end.
    forked_at = state.created_at if state.forked_from and isinstance(state.created_at, float) else 0
    entries: list[Entry] = []
    for line in log.records(_LINES):
        name, at = f"{session} {agent} {line.time}", line.time / 1000
        if line.type == "forked":
            entries.clear()
        elif line.time < forked_at:
            continue
        elif line.type == "usage.record" and (u := line.usage):
            counts = (u.input_other or 0, u.input_cache_creation or 0, u.input_cache_read or 0, u.output or 0)
            # A record has no id, and two can share a millisecond.
            memo.update(repeat=memo["repeat"] + 1 if memo.get("time") == line.time else 0, time=line.time)
            entries.append(
                Entry(f"{name} {memo['repeat']}", at, session, line.model or UNKNOWN_MODEL, *counts)
            )
        elif line.type == "turn.prompt" and agent == "main" and not is_automatic(_starter(line)):
            entries.append(Entry(f"{name} turn", at, session))
    return entries


def _starter(prompt: _Line) -> str:
    return prompt.origin.kind if isinstance(prompt.origin, _Origin) else "user"


RULE = Rule(lambda env: [install.folder(env) / "sessions"], _read, (f"{os.sep}wire.jsonl",))

"""Reads OpenCode's database: titles, history, and the turns of sessions that run without the plugin."""

import sqlite3
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct

from aan.agents.opencode.events import ABORTED
from aan.agents.reading import File, database
from aan.core.observations import GENERATED_TITLE, Facts, Observation

FOLLOWED = 50
"""How many sessions in mid-turn are read at every change. The end of a turn does not touch their row."""

_SESSIONS = """
    SELECT id, directory, title, permission, time_created, time_updated, time_archived FROM session
    WHERE parent_id IS NULL AND (time_updated >= ? OR id IN (SELECT value FROM json_each(?)))
    ORDER BY time_updated
"""
_MESSAGES = """
    SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC
"""
_TOOL_ERRORS = """
    SELECT coalesce(json_extract(data, '$.state.error'), '') FROM part
    WHERE message_id = ? AND json_extract(data, '$.type') = 'tool'
"""
_FIRST_MESSAGE = "SELECT id, time_created FROM message WHERE session_id = ? ORDER BY time_created, id LIMIT 1"
_PROMPT = """
    SELECT substr(json_extract(data, '$.text'), 1, 2000) FROM part WHERE message_id = ?
    AND json_extract(data, '$.type') = 'text' AND json_extract(data, '$.synthetic') IS NOT 1 ORDER BY id
"""
_FORKED_FROM = """
    SELECT permission FROM session WHERE time_created <= ?1 AND permission IS NOT NULL
    AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id AND message.time_created = ?1)
"""
_REFUSALS = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)


class _Time(Struct):
    completed: float | None = None


class _Error(Struct):
    name: str = ""


class _Message(Struct):
    role: str = ""
    time: _Time = msgspec.field(default_factory=_Time)
    finish: str | None = None
    error: _Error | None = None


_MESSAGE = msgspec.json.Decoder(_Message)


def read(file: File) -> Iterator[Observation]:
    followed: list[str] = file.memo.get("followed", [])
    since = min(file.memo.get("since", 0), file.changed_at * 1000) - 1000  # commits can come out of order
    with database(file.path) as db:
        rows = db.execute(_SESSIONS, (since, msgspec.json.encode(followed).decode())).fetchall()
        followed = []
        for name, directory, title, permission, created, updated, archived in rows:
            if not (first := db.execute(_FIRST_MESSAGE, (name,)).fetchone()):
                continue
            say = partial(Observation, via="transcript", source="opencode", session_id=name)
            if first[1] < created:  # a fork keeps its parent's times, and drops its permissions
                permission = permission or next(db.execute(_FORKED_FROM, (first[1],)), [""])[0]
            # `opencode run` denies the tools that need a person.
            headless = all(f'"{tool}"' in (permission or "") for tool in ("question", "plan_exit"))
            facts = Facts(project=directory, inferred_origin="agent" if headless else "user")
            yield say(created / 1000, "facts", facts=facts)
            if title.startswith("New session - "):
                facts = Facts(title=next(db.execute(_PROMPT, (first[0],)), [""])[0] or "")
            else:
                facts = Facts(title=title, title_rank=GENERATED_TITLE)
            yield say(updated / 1000, "facts", facts=msgspec.structs.replace(facts, archived=bool(archived)))
            events = _last_turn(db, file, say, name, created)
            yield from events
            if events[-1].kind != "end":
                followed.append(name)
            elif headless and events[0].at * 1000 - created < 30_000:  # a later turn may be a person's
                yield say(events[-1].at + 0.001, "exit")
    file.memo.update(followed=followed[-FOLLOWED:], since=max((row[5] for row in rows), default=since + 1000))


def _last_turn(
    db: sqlite3.Connection, file: File, say: partial[Observation], session: str, created: float
) -> list[Observation]:
    ends: list[Observation] | None = None
    for name, at, data in db.execute(_MESSAGES, (session,)):
        if at < created:
            break
        try:
            message = _MESSAGE.decode(data)
        except msgspec.DecodeError:
            file.warning = f"A message of the session {session} could not be read."
            continue
        if message.role == "user":
            return [say(at / 1000, "turn"), *(ends or [])]
        if ends is None:
            outcome = _outcome(db, name, message)
            error = message.error.name if message.error and outcome == "failed" else ""
            ended = partial(say, (message.time.completed or at) / 1000, "end", value=outcome)
            # Compaction or a queued prompt may carry the turn on.
            ends = [ended(detail=error, tentative=outcome != "interrupted")] if outcome else []
    return [say(created / 1000, "open")]


def _outcome(db: sqlite3.Connection, name: str, message: _Message) -> str:
    """Empty while the turn goes on."""
    if not message.time.completed:
        return ""
    if message.error:
        return "interrupted" if message.error.name == ABORTED else "failed"
    if not message.finish:  # Esc in the pause before a retry
        return "interrupted"
    if errors := [error for (error,) in db.execute(_TOOL_ERRORS, (name,))]:
        return "interrupted" if any(error in _REFUSALS for error in errors) else ""
    return "" if message.finish in ("tool-calls", "unknown") else "finished"

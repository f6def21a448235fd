"""Reads Pi's session files: titles, history, and the turns of sessions that run without the extension."""

from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Raw, Struct

from aan.agents.prompts import first_text
from aan.agents.reading import File, epoch
from aan.core.observations import CHOSEN_TITLE, Facts, Observation


class _Message(Struct, rename="camel"):
    role: str = ""
    content: Raw = Raw(b'""')
    stop_reason: str | None = None


class _Entry(Struct, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str = ""
    cwd: str = ""
    name: str | None = None
    target_id: str | None = None
    message: _Message | None = None


_ENTRIES = msgspec.json.Decoder(_Entry)
_OUTCOMES = {"stop": "finished", "length": "finished", "error": "failed", "aborted": "interrupted"}


def read(file: File) -> Iterator[Observation]:
    memo = file.memo
    events: list[Observation] = []
    for entry in file.records(_ENTRIES, anchor=b'"role":"user"'):
        at = epoch(entry.timestamp)
        if entry.type == "session":
            memo.update(session=entry.id, began=at)
        if not at or not memo.get("session"):
            continue
        say = partial(Observation, at, via="transcript", source="pi", session_id=memo["session"])
        message = entry.message or _Message()
        if entry.type == "session":
            yield say("facts", facts=Facts(project=entry.cwd, transcript=file.path))
            events.append(say("open"))
        elif entry.type == "session_info" and entry.name:
            yield say("facts", facts=Facts(title=entry.name, title_rank=CHOSEN_TITLE))
        elif message.role == "user" and not memo.get("titled"):
            memo["titled"] = True
            yield say("facts", facts=Facts(title=first_text(message.content)))
        if at < memo["began"]:  # a fork starts with a copy of its parent's turns, which are not news
            continue
        if message.role == "user":
            events.append(say("turn"))
        elif message.role == "assistant" and (outcome := _OUTCOMES.get(message.stop_reason or "")):
            # A queued prompt or a retry follows within milliseconds.
            events.append(say("end", value=outcome, tentative=outcome != "interrupted"))
            memo["failed"] = entry.id if outcome == "failed" else ""
        elif entry.type == "context_edit" and entry.target_id == memo.get("failed", ""):
            # Pi drops a failed reply from the context, to try again.
            events.append(msgspec.structs.replace(say("turn", automatic=True), at=at + 0.0005))
    yield from events[-8:]

"""Reads Gemini CLI's chats: titles, history, errors, denials and Esc."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from aan.agents.prompts import first_text
from aan.agents.reading import File, epoch
from aan.core.observations import GENERATED_TITLE, Facts, Observation
from aan.system.files import read_text

TYPING = 1.0
"""Seconds after its start in which a session has had its prompt, if a program gave it."""


class _Call(Struct):
    status: str = ""
    timestamp: str = ""


class _Update(Struct):
    summary: str | None = None


class _Line(Struct, rename="camel"):
    session_id: str = ""
    start_time: str = ""
    kind: str = ""
    type: str = ""
    timestamp: str = ""
    content: Raw = Raw(b'""')
    display_content: Raw = Raw(b'""')
    tool_calls: list[_Call] | None = None
    update: _Update | None = msgspec.field(default=None, name="$set")


_LINES = msgspec.json.Decoder(_Line)
_NOT_PROMPTS = (
    "/", "?", "<session_context>", "<hook_context>", "<state_snapshot>", "I ran the following shell command:",
    "Here is the user's editor context", "Here is a summary of changes in the user's editor context",
)  # fmt: skip
_CANCELLED = ("Request cancelled.", "User cancelled the request.")
_DONE = ("success", "error", "cancelled")


def read(file: File) -> Iterator[Observation]:
    memo = file.memo
    events: list[Observation] = []
    for line in file.records(_LINES, anchor=b'"type":"user","content":[{"text"'):
        if line.session_id and line.kind != "subagent":
            memo.update(session=line.session_id, began=epoch(line.start_time))
        if not memo.get("session"):
            continue
        new = partial(Observation, via="transcript", source="gemini", session_id=memo["session"])
        if line.update and line.update.summary and memo.get("prompts"):
            facts = Facts(title=line.update.summary, title_rank=GENERATED_TITLE)
            yield new(file.modified_at, "facts", facts=facts)
        if not (at := epoch(line.timestamp)):
            continue
        text = first_text(line.content)
        if line.type == "user" and text and not text.startswith(_NOT_PROMPTS):
            memo.update(prompts=memo.get("prompts", 0) + 1, working=True)
            events.append(new(at, "turn"))
            if memo["prompts"] == 1:
                project = read_text(Path(file.path).parents[1] / ".project_root") or ""
                title = first_text(line.display_content) or text
                yield new(
                    at, "facts", facts=Facts(title, project=project.strip("\r\n"), transcript=file.path)
                )
            if memo["prompts"] <= 2:
                # Dated before every hook, so that it counts only where they could not tell.
                typed = memo["prompts"] == 2 or at - memo["began"] > TYPING or _logged(file, memo["session"])
                facts = Facts(inferred_origin="user" if typed else "agent")
                yield new(at if memo["prompts"] == 2 else memo["began"] - 1, "facts", facts=facts)
        elif memo.get("prompts"):
            events += _progress(line, text, at, memo, new)
    yield from events[-12:]


def _logged(file: File, session: str) -> bool:
    """Only the terminal keeps a history of prompts. One typed while Gemini starts is sent at once."""
    log = Path(file.path).parents[1] / "logs.json"
    return log.exists() and session.encode() in log.read_bytes()


def _progress(
    line: _Line, text: str, at: float, memo: dict[str, object], new: partial[Observation]
) -> Iterator[Observation]:
    if line.tool_calls:
        if memo.pop("replied", None) == line.timestamp:  # the reply is written again, now with its tools
            memo["working"] = True
            yield new(at + 0.0005, "turn", automatic=True)
        if all(call.status in _DONE for call in line.tool_calls):
            yield new(max(epoch(call.timestamp, at) for call in line.tool_calls), "answer")
    elif line.type == "gemini" and text and memo.get("working"):
        memo.update(working=False, replied=line.timestamp)
        yield new(at, "end", value="finished", tentative=True)
    elif line.type == "info" and text in _CANCELLED:
        memo["working"] = False
        yield new(at, "end", value="interrupted")
    elif line.type == "error" and memo.get("working") and text.startswith("[API Error"):
        memo["working"] = False
        yield new(at, "end", value="failed")

"""Reads Claude Code's transcripts: titles, history, and the turns of sessions that run without hooks."""

import os
import re
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Raw, Struct

from aan.agents.claude.hooks import origin
from aan.agents.reading import File, epoch
from aan.core.observations import CHOSEN_TITLE, GENERATED_TITLE, Facts, Observation


class _Message(Struct):
    content: Raw = Raw(b'""')
    stop_reason: str | None = None


class _Line(Struct, rename="camel"):
    type: str = ""
    subtype: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    prompt_id: str | None = None
    turn_origin: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    error: object = None
    request_session_id: str | None = None
    pending_background_agent_count: int | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    message: _Message | str | None = None


class _Block(Struct):
    type: str = ""
    text: str = ""


_LINES = msgspec.json.Decoder(_Line)
_CONTENT = msgspec.json.Decoder(str | list[_Block] | None)
_LOCAL = ("<command-name>", "<local-command", "<bash-", "<system-reminder>")


def read(file: File) -> Iterator[Observation]:
    session = os.path.basename(file.path).removesuffix(".jsonl")
    if session.startswith("agent-"):  # where older versions kept a subagent
        return
    new = partial(Observation, via="transcript", source="claude", session_id=session)
    events: list[Observation] = []
    titles: dict[int, str] = {}
    memo = file.memo
    for line in file.records(_LINES, anchor=b'"promptSource"'):
        if line.ai_title or line.custom_title:
            titles[CHOSEN_TITLE if line.custom_title else GENERATED_TITLE] = (
                line.custom_title or line.ai_title or ""
            )
        if line.type not in ("user", "assistant", "system") or line.is_sidechain:
            continue
        if not (at := epoch(line.timestamp or "")):
            continue
        message = line.message if isinstance(line.message, _Message) else _Message()
        if not memo.get("described") and line.cwd:
            memo["described"] = True
            facts = Facts(
                project=line.cwd, transcript=file.path, inferred_origin=origin(line.entrypoint or "")
            )
            yield new(at, "facts", facts=facts)
        if line.type == "user" and not line.is_meta and not line.is_compact_summary:
            text = _text(message)
            if text.startswith("[Request interrupted by user"):
                events.append(new(at, "end", value="interrupted", turn=memo.get("turn", "")))
            elif text and not text.startswith(_LOCAL):
                automatic = line.turn_origin not in (None, "human", "sdk") or text.startswith("<task-notif")
                memo.update(turn=line.prompt_id or "", copied=False)
                events.append(new(at, "turn", turn=memo["turn"], automatic=automatic))
                if not memo.get("titled") and not automatic:
                    memo["titled"] = True
                    yield new(at, "facts", facts=Facts(title=_without_tags(text)))
        elif line.request_session_id not in (None, session):
            # A fork starts with a copy of its parent's turns, which are not news.
            events, memo["copied"] = [new(at, "open")], True
        elif not memo.get("copied") and (outcome := _outcome(line, message)):
            error = line.error if isinstance(line.error, str) and line.error.isidentifier() else ""
            held = bool(line.pending_background_agent_count)
            events.append(
                new(at, "end", value=outcome, detail=error, turn=memo.get("turn", ""), background=held)
            )
    yield from events[-8:]
    for rank, title in titles.items():
        yield new(file.modified_at, "facts", facts=Facts(title=title, title_rank=rank))


def _outcome(line: _Line, message: _Message) -> str:
    if line.is_api_error_message:
        return "failed"
    headless = origin(line.entrypoint or "") == "agent"  # it writes no turn_duration
    return (
        "finished"
        if line.subtype == "turn_duration" or (headless and message.stop_reason == "end_turn")
        else ""
    )


def _text(message: _Message) -> str:
    try:
        content = _CONTENT.decode(message.content)
    except msgspec.DecodeError, UnicodeDecodeError:
        return ""
    if not isinstance(content, list):
        return content or ""
    if any(block.type == "tool_result" for block in content):
        return ""
    texts = [block.text for block in content if block.text]
    return next((text for text in texts if not text.startswith("<")), texts[0] if texts else "")


def _without_tags(prompt: str) -> str:
    """A slash command that starts a turn is stored as tags."""
    parts = re.findall(r"<command-(?:name|args)>([^<]*)", prompt) if prompt.startswith("<command-") else []
    return " ".join(parts) or prompt

"""Claude Code's tokens: one request for each `message.id`, by the line with the most output."""

import os
import re

import msgspec
from msgspec import Raw, Struct, field

from aan.agents.blocks import starting
from aan.agents.claude import install
from aan.agents.metering import UNDECODABLE, UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule, stem
from aan.agents.reading import epoch
lazy from aan.agents.claude.hooks import origin


class _Writes(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0


class _ServerTools(Struct, gc=False):
    web_search_requests: Count = 0


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    server_tool_use: _ServerTools | None = None
    cache_creation: _Writes | None = None
    speed: str | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: _Usage | None = None


class _Line(Struct, rename="camel", gc=False):
    """Only what every reply needs: each field costs a hundredth of a first import."""

    message: _Message | str | None = None
    type: str = ""
    timestamp: str | None = None
    request_session_id: str | None = None


class _Content(Struct):
    content: Raw = Raw(b"")


class _Details(Struct, rename="camel"):
    uuid: str | None = None
    cwd: str | None = None
    entrypoint: str | None = None
    session_id: str | None = None
    turn_origin: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    message: _Content = field(default_factory=_Content)


_LINES = msgspec.json.Decoder(_Line)
_DETAILS = msgspec.json.Decoder(_Details)
_IDLE = starting(
    rb'\{(?:[^{]*+\{(?:"role": "user", "content": \[\{(?:"tool_use_id"|"type": "tool_result")'
    rb'|(?<="attachment":\{)|(?<="snapshot":\{))|"type": "api-request)'
)
_NOT_A_PROMPT = re.compile(
    rb'"(?:<command-name>|<local-command|<bash-|<system-reminder>|<task-notif'
    rb'|\[Request interrupted|tool_result")'
)


def _read(log: Log) -> list[Entry]:
    memo = log.memo
    folder, nested, _ = log.path.rpartition(f"{os.sep}subagents{os.sep}")
    session = memo.get("session") or stem(folder if nested else log.path)
    child = bool(nested) or stem(log.path).startswith("agent-")  # older versions kept these beside the parent
    entries: list[Entry] = []
    turns: list[Entry] = []
    last, described = Entry("", 0, ""), "session" in memo
    log.idle = _IDLE
    for line in log.records(_LINES):
        if type(message := line.message) is not _Message:
            continue
        if not described and (details := _details(log)).cwd:
            described = True
            session = memo["session"] = details.session_id or session if child and not nested else session
            started_by = origin(details.entrypoint or "") or "user"  # older versions do not say
            log.owners.append(Owner(session, details.cwd, started_by, secondhand=child))
        if (usage := message.usage) and line.type == "assistant" and message.model != "<synthetic>":
            name = message.id or _details(log).uuid or f"{session} {line.timestamp}"
            if name != last.id or not last.at:  # each block of a reply has its own line
                last = Entry(name, epoch(line.timestamp or ""), session, message.model or UNKNOWN_MODEL)
                entries.append(last)
                if (
                    turns or line.request_session_id
                ):  # a fork marks the replies it copied, but not the prompts
                    source = line.request_session_id or session
                    for entry in (*turns, last):
                        entry.session, entry.copied = source, source != session
                    turns.clear()
            if (output := usage.output_tokens or 0) >= last.output:
                last.fresh, last.write = usage.input_tokens or 0, usage.cache_creation_input_tokens or 0
                last.cache, last.output = usage.cache_read_input_tokens or 0, output
                if usage.cache_creation:
                    last.long_write = usage.cache_creation.ephemeral_1h_input_tokens or 0
                if usage.server_tool_use:
                    last.searches = usage.server_tool_use.web_search_requests or 0
                if usage.speed == "fast":
                    last.tariff = "speed=fast"
        elif line.type == "user" and not child and _is_prompt(details := _details(log)):
            name = details.uuid or f"{session} {line.timestamp} turn"
            turns.append(Entry(name, epoch(line.timestamp or ""), session))
            entries.append(turns[-1])
    if not described:
        log.owners.append(Owner(session, origin="user", secondhand=True))
    return entries


def _details(log: Log) -> _Details:
    try:
        return _DETAILS.decode(log.line)
    except UNDECODABLE:
        return _Details(is_meta=True)


def _is_prompt(line: _Details) -> bool:
    if line.is_meta or line.is_sidechain or line.is_compact_summary:
        return False
    if line.turn_origin:
        return line.turn_origin in ("human", "sdk")
    return not _NOT_A_PROMPT.search(memoryview(line.message.content)[:200])


RULE = Rule(lambda env: [install.folder(env) / "projects"], _read, (".jsonl",))

"""Codex's tokens: one request for each `response_id`, or in older rollouts for each rise of the total."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from aan.agents.blocks import starting
from aan.agents.codex import install
from aan.agents.metering import UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule, stem
from aan.agents.reading import epoch

FOLDERS = ("sessions", "archived_sessions")
REPLAY_GAP = 1.0
"""Seconds. A fork writes its parent's history in one go, and no model answers as quickly."""


class _Usage(Struct, gc=False):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class _Info(Struct, gc=False):
    total_token_usage: _Usage | None = None
    last_token_usage: _Usage | None = None


class _Settings(Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class _Typed(Struct, gc=False):
    type: str | None = None
    turn_trigger: str | None = None


class _Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: Any = None
    cwd: str | None = None
    originator: str | None = None
    source: Any = None
    thread_source: str | None = None
    subagent_history_start_ordinal: int | None = None
    turn_id: str | None = None
    turn_attribution: _Typed | None = None
    item: _Typed | None = None
    thread_settings: _Settings | None = None
    response_id: str | None = None
    model: str | None = None
    usage: _Usage | None = None
    info: _Info | None = None


class _Line(Struct, gc=False):
    timestamp: str = ""
    ordinal: int | None = None
    type: str = ""
    payload: _Payload | None = None


class _Thread(Struct, omit_defaults=True):
    """What is remembered of a rollout between reads."""

    id: str = ""
    child: bool = False
    model: str = UNKNOWN_MODEL
    tariff: str = ""
    first_ordinal: int = 0
    has_records: bool = False
    total: tuple[int, ...] = (0, 0, 0, 0)
    attributed: bool = False
    """The turn said that the person started it, so its prompt need not be counted."""
    fork_of: str = ""
    """The parent, until the fork makes a request of its own."""
    replayed_at: float = 0.0
    refers: bool = False
    """A newer fork: it copies nothing, but its running total starts from its parent's."""


_LINES = msgspec.json.Decoder(_Line)
_CONTENT = (  # the first "y" is that of the line's type
    rb'\{[^y]*+ype": "(?:response_item"|compacted"|event_msg", '
    rb'"payload": \{"type": "(?:%bitem_completed", [^{]*+\{"type": "(?!UserMessage)|exec_command_end"))'
)
_IDLE, _IDLE_OR_COUNT = starting(_CONTENT % b""), starting(_CONTENT % b'token_count"|')


def _read(log: Log) -> list[Entry]:
    return _Rollout(log, ()).entries


class _Rollout:
    """Reads one file. `counted` maps each running total to the entry that brought it about, if any."""

    def __init__(self, log: Log, descendants: tuple[str, ...]) -> None:
        self.log, self.descendants = log, descendants
        self.thread = thread = msgspec.convert(log.memo, _Thread)
        self.session = thread.id or stem(log.path)[-36:]
        self.entries: list[Entry] = []
        self.counted: dict[tuple[int, ...], Entry | None] = {}
        self._inherited: dict[tuple[int, ...], Entry | None] | None = None
        log.idle = _IDLE
        for line in log.records(_LINES):
            if not (p := line.payload):
                continue
            if line.type == "token_usage_record":
                self._record(line, p)
            elif line.type == "session_meta":
                self._meta(line, p)
            elif line.ordinal is None or line.ordinal >= thread.first_ordinal:
                self._event(line, p)
        log.memo = msgspec.to_builtins(thread)

    def _meta(self, line: _Line, meta: _Payload) -> None:
        thread = self.thread
        if thread.id:  # the parent's, at the start of its replayed history
            if meta.id and meta.id != thread.id and not any(thread.total) and not thread.has_records:
                thread.fork_of = thread.fork_of or meta.id
            return
        thread.id = self.session = meta.id or self.session
        thread.fork_of, thread.refers = meta.forked_from_id or "", bool(meta.history_base)
        thread.replayed_at, thread.first_ordinal = (
            epoch(line.timestamp),
            meta.subagent_history_start_ordinal or 0,
        )
        spawn = meta.source.get("subagent") if isinstance(meta.source, dict) else None
        thread.child = bool(spawn) or meta.thread_source in ("subagent", "guardian_review")
        root = meta.session_id if meta.session_id != meta.id else None
        parent = (root or meta.parent_thread_id or _spawner(spawn)) if thread.child else ""
        originator = meta.originator or ""
        headless = meta.source in ("exec", "mcp") or originator == "codex_exec" or "_sdk" in originator
        automatic = headless or meta.thread_source == "automation" or (thread.child and not parent)
        self.log.owners.append(Owner(thread.id, meta.cwd or "", "agent" if automatic else "user", parent))

    def _record(self, line: _Line, p: _Payload) -> None:
        if not p.usage:
            return
        name = p.response_id or f"{self.session} {line.timestamp}"
        entry = self._entry(name, epoch(line.timestamp), p.usage, p.model)
        if not self.thread.has_records:
            self._leave_counts(entry)
        if self.thread.fork_of:
            entry.copied = self._in_burst(entry.at)
        self.entries.append(entry)

    def _leave_counts(self, first: Entry) -> None:
        """From the first record on, counts only repeat the records. Its own count may have come before it."""
        self.thread.has_records = True
        if not self.descendants:
            self.log.idle = _IDLE_OR_COUNT
        last = self.counted.get(self.thread.total)
        if last and last in self.entries and astuple(last)[4:8] == astuple(first)[4:8]:
            self.entries.remove(last)
            self.counted[self.thread.total] = None

    def _event(self, line: _Line, p: _Payload) -> None:
        thread, at = self.thread, epoch(line.timestamp)
        replayed = self._in_burst(at)
        if line.type == "turn_context":
            thread.model = p.model or thread.model
        elif p.thread_settings:
            tier = p.thread_settings.service_tier
            thread.model = p.thread_settings.model or thread.model
            thread.tariff = f"service_tier={tier}" if tier not in (None, "default", "auto") else ""
        elif p.type == "token_count" and p.info and p.info.total_token_usage:
            self._count(at, _counts(p.info.total_token_usage), p.info.last_token_usage, replayed)
        elif p.type == "task_started":
            thread.attributed = p.turn_attribution is not None and p.turn_attribution.turn_trigger == "user"
            if thread.attributed and not thread.child:
                self.entries.append(
                    Entry(p.turn_id or f"{self.session} {at}", at, self.session, copied=replayed)
                )
        elif _is_prompt(p) and not (thread.attributed or thread.child or replayed):
            self.entries.append(Entry(f"{self.session} {line.timestamp} turn", at, self.session))

    def _in_burst(self, at: float) -> bool:
        """Whether a line belongs to the run of lines that were written as the thread was forked."""
        thread = self.thread
        if within := bool(thread.fork_of) and at - thread.replayed_at < REPLAY_GAP:
            thread.replayed_at = at
        return within

    def _count(self, at: float, total: tuple[int, ...], last: _Usage | None, replayed: bool) -> None:
        """An older fork repeats its parent's events with new times. Only the totals tell which they are."""
        thread = self.thread
        before, thread.total = thread.total, total
        if total == before:
            return
        inherited = self._parents() if thread.fork_of and not thread.has_records else {}
        entry: Entry | None = None
        if total in inherited:
            entry = inherited[total]
        elif thread.refers and not inherited and not any(before):
            pass  # the last total of a parent whose file is gone
        elif not thread.has_records:
            rise = last or _Usage(*(max(0, a - b) for a, b in zip(total, before, strict=True)))
            entry = self._entry(f"{self.session} {total}", at, rise, None)
            if replayed and not inherited:  # the parent's file is gone, so the time has to tell
                entry.id, entry.session, entry.copied = f"{thread.fork_of} {total}", thread.fork_of, True
            else:
                thread.fork_of = ""
            self.entries.append(entry)
        self.counted[total] = entry

    def _parents(self) -> dict[tuple[int, ...], Entry | None]:
        if self._inherited is None:
            parent, line = self.thread.fork_of, (*self.descendants, self.session)
            path = None if parent in line or len(line) > 50 else _find(self.log.path, parent)
            self._inherited = _Rollout(Log(path), line).counted if path else {}
        return self._inherited

    def _entry(self, name: str, at: float, usage: _Usage, model: str | None) -> Entry:
        cache, write = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
        fresh = (usage.input_tokens or 0) - cache - write
        entry = Entry(
            name, at, self.session, model or self.thread.model, fresh if fresh > 0 else 0, write, cache
        )
        entry.output, entry.tariff = usage.output_tokens or 0, self.thread.tariff
        return entry


def _counts(usage: _Usage) -> tuple[int, ...]:
    return tuple(count or 0 for count in astuple(usage))


def _is_prompt(p: _Payload) -> bool:
    return p.type == "user_message" or (p.item is not None and p.item.type == "UserMessage")


def _spawner(spawn: object) -> str:
    details = spawn.get("thread_spawn") if isinstance(spawn, dict) else None
    parent = details.get("parent_thread_id") if isinstance(details, dict) else None
    return parent if isinstance(parent, str) else ""


def _find(beside: str, thread: str) -> str | None:
    """The rollout of a thread, in the same Codex folder as another."""
    home = next((folder.parent for folder in Path(beside).parents if folder.name in FOLDERS), None)
    if not home or not re.fullmatch(r"[\w-]+", thread):
        return None
    patterns = (f"{folder}/**/*-{thread}.jsonl*" for folder in FOLDERS)
    return min((str(path) for pattern in patterns for path in home.glob(pattern)), default=None)


RULE = Rule(lambda env: [install.folder(env) / name for name in FOLDERS], _read, (".jsonl", ".jsonl.zst"))

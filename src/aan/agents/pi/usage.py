"""Pi's tokens: one request for each entry with `usage`, known by its id and time, which a fork keeps."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from aan.agents.metering import UNDECODABLE, UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule, stem
from aan.agents.pi import install
from aan.agents.reading import epoch


class _Usage(Struct, rename="camel"):
    input: Count = 0
    cache_write: Count = 0
    cache_read: Count = 0
    output: Count = 0

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.input or 0, self.cache_write or 0, self.cache_read or 0, self.output or 0


class _Message(Struct):
    role: str = ""
    model: str | None = None
    usage: _Usage | None = None
    details: Raw = Raw(b"")
    """Each tool puts what it likes here."""


class _Line(Struct, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str = ""
    cwd: str | None = None
    parent_session: str | None = None
    model: str | None = None
    model_id: str | None = None
    usage: _Usage | None = None
    message: _Message | None = None


class _Subagent(Struct):
    model: str | None = None
    usage: _Usage | None = None
    messages: list[_Message] = []


class _Details(Struct):
    results: list[_Subagent]


_LINES = msgspec.json.Decoder(_Line)
_DETAILS = msgspec.json.Decoder(_Details)


def _read(log: Log) -> Iterator[Entry]:
    memo = log.memo
    for line in log.records(_LINES):
        at, message = epoch(line.timestamp), line.message or _Message()
        if line.type == "session" and "session" not in memo:
            memo.update(session=line.id, forked_at=at if line.parent_session else 0)
            log.owners.append(Owner(line.id, line.cwd or ""))
        if model := message.model if message.role == "assistant" else line.model_id:
            memo["model"] = model
        session = memo.get("session") or stem(log.path).rpartition("_")[2]
        name, copied = f"{line.id} {line.timestamp}", at < memo.get("forked_at", 0)
        if message.role == "user":
            yield Entry(name, at, session, copied=copied)
        usage = message.usage or line.usage
        for n, (model, used) in enumerate(
            [(message.model or line.model, usage)] if usage else _subagents(message)
        ):
            model = model or memo.get("model", UNKNOWN_MODEL)
            yield Entry(f"{name} {n}", at, session, model, *used.counts, copied=copied)


def _subagents(result: _Message) -> Iterator[tuple[str | None, _Usage]]:
    """The example subagent writes no file. Its requests are taken singly where they add up, for the tiers."""
    try:
        subagents = _DETAILS.decode(result.details).results
    except UNDECODABLE:
        return
    for subagent in subagents:
        if subagent.usage:
            requests = [(m.model or subagent.model, m.usage) for m in subagent.messages if m.usage]
            added = tuple(map(sum, zip(*(usage.counts for _, usage in requests), strict=True)))
            yield from requests if added == subagent.usage.counts else [(subagent.model, subagent.usage)]


RULE = Rule(
    lambda env: [install.sessions(env)],
    _read,
    (".jsonl",),
    depends_on=lambda env: [install.folder(env) / "settings.json"],
)

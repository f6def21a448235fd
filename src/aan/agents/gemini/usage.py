"""Gemini CLI's tokens: one request for each id of a message with `tokens`, even if it was rewound."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from aan.agents.gemini import install
from aan.agents.metering import UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule, stem
from aan.agents.protocol import Env
from aan.agents.reading import epoch
from aan.system.files import read_text


class _Tokens(Struct):
    input: Count = 0
    cached: Count = 0
    output: Count = 0
    thoughts: Count = 0


class _Part(Struct):
    text: str | None = None


class _Line(Struct, rename="camel"):
    session_id: str = ""
    id: str = ""
    timestamp: str = ""
    type: str = ""
    content: str | list[_Part | str] | _Part | None = None
    model: str | None = None
    tokens: _Tokens | None = None
    messages: list[_Line] = []
    """Older versions keep a chat as one document."""


_LINES = msgspec.json.Decoder(_Line)


def _read(log: Log) -> Iterator[Entry]:
    path, memo = Path(log.path), log.memo
    chats = next(folder for folder in path.parents if folder.name == "chats")
    parent = "" if path.parent == chats else stem(str(path.parent))
    for line in _lines(log):
        if "session" not in memo:
            memo["session"] = line.session_id or stem(log.path)
            project = (read_text(chats.parent / ".project_root") or "").strip("\r\n")
            log.owners.append(Owner(memo["session"], project, parent=parent))
        session, at = memo["session"], epoch(line.timestamp)
        if line.type == "user" and not parent and _has_text(line):
            memo["prompt"] = (line.id, at)  # context is sent like a prompt, but the prompt comes last
        elif t := line.tokens:
            if prompt := memo.pop("prompt", None):
                yield Entry(f"{prompt[0]} {prompt[1]}", prompt[1], session)
            name, cache = line.id or f"{session} {line.timestamp}", t.cached or 0
            fresh, output = max(0, (t.input or 0) - cache), (t.output or 0) + (t.thoughts or 0)
            yield Entry(name, at, session, line.model or UNKNOWN_MODEL, fresh, 0, cache, output)


def _lines(log: Log) -> Iterable[_Line]:
    if log.path.endswith(".jsonl"):
        return log.records(_LINES)
    chat = _LINES.decode(Path(log.path).read_bytes())
    return [chat, *chat.messages]


def _has_text(line: _Line) -> bool:
    parts = line.content if isinstance(line.content, list) else [line.content]
    return any(part.text if isinstance(part, _Part) else part for part in parts)


def _projects(env: Env) -> Path:
    return install.folder(env) / "tmp"


RULE = Rule(
    lambda env: [project / "chats" for project in _projects(env).glob("*")],
    _read,
    (".jsonl", ".json"),
    depends_on=lambda env: [_projects(env)],
)

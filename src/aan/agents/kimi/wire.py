"""Reads `agents/<id>/wire.jsonl`, which holds every turn and request, with or without hooks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from aan.agents.kimi import state
from aan.agents.prompts import first_text
from aan.agents.reading import File
from aan.core.observations import Facts, Observation, Origin


class _Detail(Struct, rename="camel"):
    kind: str = ""
    name: str | None = None
    tool_name: str = ""


class _Record(Struct, rename="camel"):
    """Dozens of kinds of record share these names, and give them values of any type."""

    type: str = ""
    time: float = 0
    id: object = None
    kind: object = None
    mode: object = None
    turn_id: int | str | None = None
    prompt_id: str | None = None
    tool_call_id: str | None = None
    reason: object = None
    continuation: object = None
    input: Raw = Raw(b'""')
    origin: _Detail | str | None = None
    request: _Detail | str | None = None
    error: _Detail | str | None = None


_RECORDS = msgspec.json.Decoder(_Record)
_OUTCOMES = {"completed": "finished", "cancelled": "interrupted"}


def subagent(agent_id: str) -> str:
    return "" if agent_id == "main" else agent_id


def is_automatic(origin_kind: str) -> bool:
    return origin_kind not in ("user", "skill_activation", "plugin_command", "shell_command")


def error_code(name: str | None) -> str:
    return name if name and name.isidentifier() else ""


def read(file: File) -> Iterator[Observation]:
    folder, agent = Path(file.path).parents[2], subagent(Path(file.path).parent.name)
    new = partial(Observation, via="transcript", source="kimi", session_id=folder.name, agent=agent)
    first, memo = not file.offset, file.memo
    events: list[Observation] = []
    facts: list[Observation] = []
    for record in file.records(_RECORDS, anchor=b'"type":"turn.prompt"'):
        say, turn = partial(new, record.time / 1000), "" if record.turn_id is None else str(record.turn_id)
        if record.type == "permission.set_mode":
            memo["auto"] = record.mode == "auto"
        elif record.type == "forked":  # what came before is a copy of the parent's turns, and not news
            events, facts, memo["person"] = [] if agent else [say("open")], [], False
        elif record.type == "turn.prompt":
            started_by = _detail(record.origin).kind or "user"
            events = [*events[-4:], say("turn", turn=turn, automatic=is_automatic(started_by))]
            if started_by == "user" and not agent and not memo.get("titled"):
                memo["titled"] = True
                yield say("facts", facts=Facts(title=first_text(record.input)))
            if started_by == "user" and not agent and not memo.get("person"):
                origin = _origin(record, bool(memo.get("auto")), folder)
                memo["person"] = origin == "user"
                facts = [say("facts", facts=Facts(transcript=file.path, inferred_origin=origin))]
        elif record.type == "interaction.request" and record.kind == "approval":
            tool = _detail(record.request).tool_name
            events.append(say("ask", value="permission", detail=tool, ref=str(record.id)))
        elif record.type == "interaction.request" and record.kind == "question":
            match = f"{agent}/{record.tool_call_id}"
            events.append(
                say("ask", value="question", detail="AskUserQuestion", ref=str(record.id), match=match)
            )
        elif record.type == "interaction.resolved":
            events.append(say("answer", ref=str(record.id)))
        elif record.type == "turn.ended":
            outcome = _OUTCOMES.get(str(record.reason), "failed")
            if outcome != "finished" or record.continuation != "turn":  # or else more work is queued
                error = error_code(_detail(record.error).name)
                events.append(say("end", value=outcome, detail=error, turn=turn))
    if first and events and events[-1].kind != "end" and not state.is_open(folder):
        events = [o for o in events if o.kind != "ask"]  # it was killed at a prompt, some time ago
    yield from facts + events


def _detail(value: _Detail | str | None) -> _Detail:
    return value if isinstance(value, _Detail) else _Detail()


def _origin(prompt: _Record, auto: bool, folder: Path) -> Origin:
    """Kimi erases its arguments. But `-p` switches to auto mode, and has the engine number its prompt,
    which the terminal's own prompts do not.
    """
    headless = auto and (prompt.prompt_id or "").startswith("msg_") and state.client(folder) == "cli"
    return "agent" if headless else "user"

"""Reads Codex's rollouts and thread names. No hook reports a failure, so this is the only evidence of one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from aan.agents.reading import File, epoch
from aan.core.observations import GENERATED_TITLE, Facts, Observation, Origin


class _Part(Struct):
    text: str = ""


class _Item(Struct):
    type: str = ""
    content: list[_Part] | str | None = None


class _Payload(Struct):
    type: str | None = None
    id: str | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    cwd: str | None = None
    originator: str | None = None
    source: Any = None
    thread_source: str | None = None
    subagent_history_start_ordinal: int | None = None
    approvals_reviewer: str | None = None
    turn_id: str | None = None
    turn_attribution: dict[str, Any] | None = None
    error: Any = None
    name: str | None = None
    call_id: str | None = None
    message: Any = None
    item: _Item | None = None


class _Line(Struct):
    timestamp: str = ""
    ordinal: int | None = None
    type: str = ""
    payload: _Payload | None = None


class _Name(Struct):
    id: str
    thread_name: str = ""
    updated_at: str = ""


_LINES = msgspec.json.Decoder(_Line)
_NAMES = msgspec.json.Decoder(_Name)
_LINKS = {
    "Codex Desktop": "codex://threads/{}",
    "codex_work_desktop": "codex://threads/{}",
    "codex_vscode": "vscode://openai.chatgpt/local/{}",
}
_Say = Callable[..., Observation]


def read_names(file: File) -> Iterator[Observation]:
    for name in file.records(_NAMES):
        facts = Facts(title=name.thread_name, title_rank=GENERATED_TITLE)
        yield Observation(
            epoch(name.updated_at, file.modified_at), "facts", "index", "codex", name.id, facts=facts
        )


def read(file: File) -> Iterator[Observation]:
    memo = file.memo
    events: list[Observation] = []
    for line in file.records(_LINES, anchor=b'"task_started"'):
        payload, at = line.payload, epoch(line.timestamp)
        if not payload or not at:
            continue
        if "session" not in memo:  # a subagent's file holds its parent's session_meta as a second one
            if line.type == "session_meta" and payload.id:
                yield from _begin(file, payload, at)
        elif not memo.get("ignored") and (line.ordinal is None or line.ordinal >= memo.get("from", 0)):
            say = partial(Observation, at, via="rollout", source="codex", session_id=memo["session"])
            events += _observe(partial(say, agent=memo.get("agent", "")), line.type, payload, memo)
    yield from (o for o in events[:-16] if o.kind in ("facts", "review"))
    yield from events[-16:]


def _begin(file: File, meta: _Payload, at: float) -> Iterator[Observation]:
    memo = file.memo
    spawn = meta.source.get("subagent") if isinstance(meta.source, dict) else None
    if spawn or meta.thread_source in ("subagent", "guardian_review"):
        parent = spawn.get("thread_spawn", {}).get("parent_thread_id") if isinstance(spawn, dict) else None
        root = meta.session_id if meta.session_id != meta.id else None
        memo["session"] = root or meta.parent_thread_id or parent or ""
        memo["ignored"] = not memo["session"] or meta.thread_source == "guardian_review"
        memo.update({"agent": meta.id, "from": meta.subagent_history_start_ordinal or 0})
        return
    headless = (
        meta.source in ("exec", "mcp") or meta.originator == "codex_exec" or "_sdk" in (meta.originator or "")
    )
    origin: Origin = "agent" if headless or meta.thread_source == "automation" else "user"
    memo.update(session=meta.id, headless=meta.source == "exec", automatic=meta.source == "exec")
    new = partial(Observation, via="rollout", source="codex", session_id=memo["session"])
    link = _LINKS.get(meta.originator or "", "").format(meta.id)
    yield new(at, "open", facts=Facts(project=meta.cwd or "", inferred_origin=origin, link=link))
    archived = "archived_sessions" in file.path
    yield new(file.changed_at, "facts", facts=Facts(transcript=file.path, archived=archived))
    if memo["headless"]:  # `codex exec` fires PermissionRequest, and then refuses by itself
        yield new(at, "review", value="automatic")


def _observe(say: _Say, kind: str, p: _Payload, memo: dict[str, Any]) -> Iterator[Observation]:
    item = p.item.type if p.item else ""
    if kind == "turn_context" and not memo.get("agent") and not memo.get("headless"):
        automatic = p.approvals_reviewer not in (None, "user")
        if automatic != memo.get("automatic"):
            memo["automatic"] = automatic
            yield say("review", value="automatic" if automatic else "person")
    elif p.type == "task_started":
        # /compact is a turn too, but not one with a result. Only a real turn says who triggered it.
        memo.update(turn=p.turn_id or "", started=bool(p.turn_attribution), compacted=False)
        if p.turn_attribution:
            yield say("turn", turn=memo["turn"], automatic=p.turn_attribution.get("turn_trigger") != "user")
            if not memo.get("agent"):  # until task_complete, which comes only once no hook refuses the Stop
                yield say("status", value="busy")
    elif p.type == "user_message" or item == "UserMessage":
        if not memo.get("started"):  # older versions give no attribution
            memo["started"] = True
            yield say("turn", turn=memo.get("turn", ""))
        if not memo.get("titled") and not memo.get("agent") and (prompt := _prompt(p)):
            memo["titled"] = True
            yield say("facts", facts=Facts(title=prompt))
    elif kind == "compacted" or item == "ContextCompaction":
        memo["compacted"] = True
    elif p.type == "task_complete" and (p.error or memo.get("started") or not memo.get("compacted")):
        code = p.error.get("codex_error_info") if isinstance(p.error, dict) else None
        detail = code if isinstance(code, str) and code.isidentifier() else ""
        memo["started"] = False
        yield say("end", value="failed" if p.error else "finished", detail=detail, turn=p.turn_id or "")
    elif p.type == "turn_aborted":
        memo["started"] = False
        yield say("end", value="interrupted", turn=p.turn_id or "")
    elif p.type == "function_call" and p.call_id and (p.name or "").startswith("request_user_input"):
        blocking = p.name == "request_user_input"
        memo["question"] = p.call_id if blocking else ""
        yield say("ask", value="question", ref=p.call_id, background=not blocking)
    elif p.type == "function_call_output" and p.call_id and p.call_id == memo.get("question"):
        yield say("answer", ref=memo.pop("question"))


def _prompt(p: _Payload) -> str:
    if p.item and isinstance(p.item.content, list):
        return " ".join(part.text for part in p.item.content).strip()
    return p.message if isinstance(p.message, str) else ""

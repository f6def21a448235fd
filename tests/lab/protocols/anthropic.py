"""Anthropic Messages API, with the tool names of Claude Code."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tests.lab.model import Act, Request, Usage

Json = dict[str, Any]

QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "multiSelect": False,
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}
CALLS: dict[Act, list[tuple[str, Json]]] = {
    "run": [("Bash", {"command": "sleep 3 && touch lab.txt", "description": "Make a file"})],
    "run_two": [("Bash", {"command": f"sleep 1 && touch {name}.txt"}) for name in ("one", "two")],
    "ask": [("AskUserQuestion", {"questions": [QUESTION]})],
}
ERRORS: dict[Act, tuple[int, str]] = {"fail": (500, "api_error"), "limit": (429, "rate_limit_error")}


def matches(path: str) -> bool:
    return path.split("?")[0].endswith("/v1/messages")


def read(path: str, body: Json) -> Request:
    content = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    # After a denial or an interruption, the old tool result and the new prompt share a message.
    texts = [b["text"] for b in blocks if b["type"] == "text" and not b["text"].lstrip().startswith("<")]
    return Request(body["model"], texts[-1] if texts else "", not texts, body.get("tools", []))


def billed(usage: Usage) -> Usage:
    return replace(usage, reasoning=0)


def reply(
    path: str, body: Json, request: Request, act: Act, usage: Usage, n: int
) -> tuple[int, str, Iterator[bytes]]:
    if act in ERRORS:
        status, kind = ERRORS[act]
        error = {"type": "error", "error": {"type": kind, "message": f"Scripted {kind}"}}
        return status, "application/json", iter([json.dumps(error).encode()])
    return 200, "text/event-stream", _stream(body, request, act, usage, n)


def _stream(body: Json, request: Request, act: Act, usage: Usage, n: int) -> Iterator[bytes]:
    calls = CALLS.get(act, [])
    if act == "delegate":  # "delegate: run a command" hands on the text after the colon
        task = request.prompt.partition(":")[2].strip() or "say hello"
        calls = [("Agent", {"description": "Lab task", "prompt": task, "subagent_type": "general-purpose"})]
    text = "Working on it." if calls else f"LAB-DONE-{n}"
    if "title" in json.dumps(body.get("output_config", {})):
        text = json.dumps({"title": f"Lab title {n}"})
    counts = {
        "input_tokens": usage.fresh_input,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation": {"ephemeral_5m_input_tokens": usage.cache_write, "ephemeral_1h_input_tokens": 0},
    }
    message = {"id": f"msg_lab{n}", "type": "message", "role": "assistant", "model": request.model}
    yield _event("message_start", message={**message, "content": [], "usage": {**counts, "output_tokens": 1}})
    yield _event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for _ in range(360 if act == "slow" else 0):
        yield _event("content_block_delta", index=0, delta={"type": "text_delta", "text": "LAB-SLOW\n\n"})
        time.sleep(0.5)
    yield _event("content_block_delta", index=0, delta={"type": "text_delta", "text": text})
    yield _event("content_block_stop", index=0)
    for index, (name, arguments) in enumerate(calls, 1):
        block = {"type": "tool_use", "id": f"toolu_lab{n}_{index}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        time.sleep(0.3)  # as with a real model, earlier blocks are saved before the final count is known
        yield _event("content_block_start", index=index, content_block=block)
        yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    yield _event("message_delta", delta=stop, usage={**counts, "output_tokens": usage.output})
    yield _event("message_stop")


def _event(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

"""OpenAI Responses API, with the tool names of Codex.

A model that Codex does not know gets plain function tools. Its own default model gets "code
mode": commands run from a script, and questions do not block. Both are served.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

from tests.lab.model import Act, Request, Usage

Json = dict[str, Any]

ESCALATE = {"sandbox_permissions": "require_escalated", "justification": "Make a file?"}
QUESTION = {
    "id": "colour",
    "header": "Colour",
    "question": "Which colour?",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}
CALLS: dict[Act, list[tuple[str, Json]]] = {
    "run": [("exec_command", {"cmd": "sleep 3 && touch lab.txt", **ESCALATE})],
    "run_two": [
        ("exec_command", {"cmd": f"sleep 1 && touch {name}.txt", **ESCALATE}) for name in ("one", "two")
    ],
    "ask": [("request_user_input", {"questions": [QUESTION]})],
}
ERRORS: dict[Act, tuple[int, str]] = {"fail": (500, "server_error"), "limit": (429, "usage_limit_reached")}


def matches(path: str) -> bool:
    return path.split("?")[0].endswith("/responses")


def read(path: str, body: Json) -> Request:
    prompt, after_tool, tools = "", False, list(body.get("tools") or [])
    for item in body["input"]:
        tools += item.get("tools", [])
        if item.get("type", "").endswith("_output"):
            after_tool = True
        elif item.get("type") == "agent_message":  # the task of a code-mode subagent, or its result
            prompt, after_tool = json.dumps(item), False
        elif item.get("role") == "user":
            text = "".join(part.get("text", "") for part in item["content"])
            if not text.lstrip().startswith("<"):
                prompt, after_tool = text, False
    return Request(body["model"], prompt, after_tool, [] if _wants_title(body) else tools)


def billed(usage: Usage) -> Usage:
    return usage


def reply(
    path: str, body: Json, request: Request, act: Act, usage: Usage, n: int
) -> tuple[int, str, Iterator[bytes]]:
    if act in ERRORS:
        status, kind = ERRORS[act]
        error = {"error": {"type": kind, "message": f"Scripted {kind}"}}
        return status, "application/json", iter([json.dumps(error).encode()])
    return 200, "text/event-stream", _stream(body, request, act, usage, n)


def _stream(body: Json, request: Request, act: Act, usage: Usage, n: int) -> Iterator[bytes]:
    calls = CALLS.get(act, [])
    if act == "delegate":  # "delegate: run a command" hands on the text after the colon
        calls = [("spawn_agent", {"message": request.prompt.partition(":")[2].strip() or "say hello"})]
    text = "Working on it." if calls else f"LAB-DONE-{n}"
    if _wants_title(body):
        text = json.dumps({"title": f"Lab title {n}"})
    message = {"type": "message", "id": f"msg_lab{n}", "role": "assistant"}
    yield _event("response.created", response={"id": f"resp_lab{n}"})
    yield _event("response.output_item.added", item={**message, "content": []})
    for _ in range(360 if act == "slow" else 0):
        yield _event("response.output_text.delta", delta="LAB-SLOW\n\n")
        time.sleep(0.5)
    yield _event("response.output_text.delta", delta=text)
    yield _event(
        "response.output_item.done", item={**message, "content": [{"type": "output_text", "text": text}]}
    )
    for index, (name, arguments) in enumerate(calls, 1):
        call = _call(name, arguments, request.tools)
        yield _event("response.output_item.done", item={**call, "call_id": f"call_lab{n}_{index}"})
    whole_input = usage.fresh_input + usage.cache_write + usage.cache_read
    counts = {
        "input_tokens": whole_input,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": whole_input + usage.output,
    }
    yield _event("response.completed", response={"id": f"resp_lab{n}", "usage": counts})


def _wants_title(body: Json) -> bool:
    return "title" in json.dumps(body.get("text", {}))


def _call(name: str, arguments: Json, tools: list[Json]) -> Json:
    namespaces = {tool["name"]: group["name"] for group in tools for tool in group.get("tools", [])}
    if "exec" in namespaces:  # code mode
        if name == "exec_command":
            script = f"text(await tools.exec_command({json.dumps(arguments)}))"
            return {"type": "custom_tool_call", "name": "exec", "input": script}
        if name == "request_user_input":
            name, arguments = (
                f"{name}_async",
                {"questions": [{"title": "Which colour?", "options": ["Red", "Blue"]}]},
            )
        if name == "spawn_agent":
            arguments = {**arguments, "task_name": "lab_task"}
    address = {"name": name, "namespace": namespaces.get(name)}
    return {"type": "function_call", **address, "arguments": json.dumps(arguments)}


def _event(kind: str, **fields: Any) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()

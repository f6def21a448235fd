"""The Gemini API's generateContent, streamed and not."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tests.lab.model import Act, Request, Usage
from tests.lab.protocols._calls import calls

ERRORS = {
    "fail": {"code": 400, "message": "LAB-FAILURE", "status": "INVALID_ARGUMENT"},
    "limit": {"code": 429, "message": "LAB-LIMIT rate limit reached", "status": "RESOURCE_EXHAUSTED"},
}


def matches(path: str) -> bool:
    return ":streamGenerateContent" in path or ":generateContent" in path


def read(path: str, body: dict[str, Any]) -> Request:
    parts = body["contents"][-1]["parts"]
    return Request(
        model=path.rpartition("/")[2].partition(":")[0],
        prompt=next((part["text"] for part in reversed(parts) if "text" in part), ""),
        after_tool="functionResponse" in parts[-1],
        tools=[tool for group in body.get("tools", []) for tool in group.get("functionDeclarations", [])],
    )


def billed(usage: Usage) -> Usage:
    return replace(usage, cache_write=0)


def reply(
    path: str, body: dict[str, Any], request: Request, act: Act, usage: Usage, n: int
) -> tuple[int, str, Iterator[bytes]]:
    if act in ERRORS:
        error = ERRORS[act]
        return error["code"], "application/json", iter([json.dumps({"error": error}).encode()])
    chunks = _chunks(request, act, usage, n)
    if ":generateContent" in path:
        return 200, "application/json", iter([json.dumps(list(chunks)[-1]).encode()])
    return 200, "text/event-stream", (f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks)


def _chunks(request: Request, act: Act, usage: Usage, n: int) -> Iterator[dict[str, Any]]:
    def chunk(parts: list[dict[str, Any]], **fields: str) -> dict[str, Any]:
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **fields}
        return {"candidates": [candidate], "modelVersion": request.model, "responseId": f"lab-{n}"}

    if act == "slow":
        for _ in range(720):
            yield chunk([{"text": "LAB-SLOW "}])
            time.sleep(0.25)
    offered = {tool["name"] for tool in request.tools}
    wanted = calls(act, offered, n)
    if not wanted and "complete_task" in offered:  # a subagent ends only through this tool
        wanted = [("complete_task", {"result": {"response": f"LAB-DONE-{n}"}})]
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in wanted]
    prompt_tokens = usage.fresh_input + usage.cache_read
    yield chunk(parts or [{"text": f"LAB-DONE-{n}"}], finishReason="STOP") | {
        "usageMetadata": {
            "promptTokenCount": prompt_tokens,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": prompt_tokens + usage.output,
        }
    }

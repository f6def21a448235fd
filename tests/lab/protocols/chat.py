"""OpenAI chat completions, streamed. Spoken by Pi, Kimi Code and OpenCode."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tests.lab.model import Act, Request, Usage
from tests.lab.protocols._calls import calls

ERRORS = {
    "fail": (400, {"message": "LAB-FAILURE", "type": "invalid_request_error"}),
    "limit": (429, {"message": "LAB-LIMIT rate limit reached", "type": "rate_limit_error"}),
}


def matches(path: str) -> bool:
    return path.endswith("/chat/completions")


def read(path: str, body: dict[str, Any]) -> Request:
    """Agents add reminders as extra user messages, so those are skipped."""
    spoken = [m for m in body["messages"] if not _text(m).lstrip().startswith("<system-reminder>")]
    prompt = next((_text(m) for m in reversed(spoken) if m["role"] == "user"), "")
    if len(prompt) > 2000:  # the agent's own prose: Kimi's compaction prompt contains "be slow"
        prompt = ""
    return Request(body["model"], prompt, spoken[-1]["role"] == "tool", body.get("tools") or [])


def billed(usage: Usage) -> Usage:
    return replace(usage, cache_write=0)


def reply(
    path: str, body: dict[str, Any], request: Request, act: Act, usage: Usage, n: int
) -> tuple[int, str, Iterator[bytes]]:
    if act in ERRORS:
        status, error = ERRORS[act]
        return status, "application/json", iter([json.dumps({"error": error}).encode()])
    return 200, "text/event-stream", _stream(request, act, usage, n)


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _stream(request: Request, act: Act, usage: Usage, n: int) -> Iterator[bytes]:
    def event(**fields: Any) -> bytes:
        head = {"id": f"chatcmpl-{n}", "object": "chat.completion.chunk", "created": int(time.time())}
        return f"data: {json.dumps({**head, 'model': request.model, **fields})}\n\n".encode()

    def delta(finish: str | None = None, **fields: Any) -> bytes:
        return event(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    yield delta(role="assistant", content="")
    if act == "slow":
        for _ in range(720):
            yield delta(content="LAB-SLOW ")
            time.sleep(0.25)
    wanted = calls(act, {tool["function"]["name"] for tool in request.tools}, n)
    for index, (name, arguments) in enumerate(wanted):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": index, "id": f"call_{n}_{index}", "type": "function", "function": function}
        yield delta(tool_calls=[call])
    if not wanted:  # a side request's answer shows on screen as a title, and must not look like a reply
        yield delta(content=f"LAB-DONE-{n}" if request.tools else f"Lab title {n}")
    yield delta("tool_calls" if wanted else "stop")
    prompt_tokens = usage.fresh_input + usage.cache_read
    yield event(
        choices=[],
        usage={
            "prompt_tokens": prompt_tokens,
            "completion_tokens": usage.output,
            "total_tokens": prompt_tokens + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        },
    )
    yield b"data: [DONE]\n\n"

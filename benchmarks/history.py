"""Writes a seeded history of Claude Code and Codex, in the shape of their real files.

A gigabyte is about 1,400 files and 120,000 requests over 26 weeks, with most bytes in tool output.
"""

import json
import random
import sysconfig
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

PROJECTS = ("shop", "billing-api", "docs", "mobile", "infra", "search", "design-system", "etl", "cli", "blog")
CLAUDE_MODELS = ("claude-opus-5-6",) * 3 + ("claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001")
CODEX_MODELS = ("gpt-5.4", "gpt-5.4", "gpt-5-codex")


class History:
    """`billed` is what a report must add up to."""

    def __init__(self, home: Path, seed: int = 1) -> None:
        self.home, self.random = home, random.Random(seed)
        self.billed: Counter[str] = Counter()
        self.size = 0
        self.files: list[Path] = []
        sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self._corpus = "".join(path.read_text("utf-8", "replace") for path in sources)
        self._at = 0.0

    def grow(self, size: int) -> None:
        while self.size < size:
            self._at = time.time() - self.random.uniform(1, 180) * 86400
            requests = min(800, int(self.random.lognormvariate(4.08, 0.95)) + 1)
            project = str(self.home / "code" / PROJECTS[int(self.random.triangular(0, len(PROJECTS), 0))])
            session = self._id()
            if self.random.random() < 0.6:
                folder = self.home / ".claude" / "projects" / project.replace("/", "-")
                self._write(folder / f"{session}.jsonl", self._claude(session, project, requests))
                if self.random.random() < 0.3:
                    path = folder / session / "subagents" / f"agent-{self._id()[:8]}.jsonl"
                    self._write(path, self._claude(session, project, requests // 2 + 1, sidechain=True))
            else:
                name = (
                    f"{datetime.fromtimestamp(self._at):%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session}.jsonl"
                )
                self._write(self.home / ".codex" / "sessions" / name, self._codex(session, project, requests))

    def continue_a_session(self) -> None:
        path = next(path for path in self.files if path.parent.parent.name == "projects")
        self._at = time.time() - 600
        self._write(path, self._claude(path.stem, str(self.home / "code" / "shop"), 3))

    def _write(self, path: Path, lines: Iterator[dict[str, object]]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            self.files.append(path)
        with path.open("ab") as file:
            for line in lines:
                self.size += file.write(json.dumps(line, separators=(",", ":"), ensure_ascii=False).encode())
                self.size += file.write(b"\n")

    def _id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _now(self, pause: float = 4) -> str:
        self._at += self.random.expovariate(1 / pause)
        return f"{datetime.fromtimestamp(self._at, UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"

    def _text(self, median: int) -> str:
        length = min(200_000, int(median * self.random.lognormvariate(0, 1.2)))
        start = self.random.randrange(len(self._corpus) - length)
        return self._corpus[start : start + length]

    def _bill(self, step: int) -> tuple[int, int, int, int]:
        pick = self.random.randint
        fresh, write, cache, output = pick(1, 40), pick(200, 4000), 14000 + step % 150 * 1500, pick(30, 900)
        self.billed.update(input=fresh + write, cache=cache, output=output, requests=1)
        return fresh, write, cache, output

    def _claude(
        self, session: str, project: str, requests: int, sidechain: bool = False
    ) -> Iterator[dict[str, object]]:
        model = self.random.choice(CLAUDE_MODELS)
        entrypoint = "cli"

        def line(kind: str, message: object, pause: float = 4, **more: object) -> dict[str, object]:
            head = {"parentUuid": self._id(), "isSidechain": sidechain}
            body = (
                {"type": kind, "message": message} if kind == "user" else {"message": message, "type": kind}
            )
            tail = {"uuid": self._id(), "timestamp": self._now(pause), **more, "userType": "external"}
            where = {"entrypoint": entrypoint, "cwd": project, "sessionId": session, "version": "2.1.358"}
            return head | body | tail | where | {"gitBranch": "main"}

        for step in range(requests):
            if step % 12 == 0:
                prompt = {"role": "user", "content": "Fix " + self._text(120)}
                yield line("user", prompt, 240, promptId=self._id(), promptSource="typed", turnOrigin="human")
                yield {"type": "permission-mode", "permissionMode": "default", "sessionId": session}
            fresh, write, cache, output = self._bill(step)
            name, call = self._id().replace("-", ""), f"toolu_{self._id()[:23]}"
            blocks = [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self._text(60)}}]
            if self.random.random() < 0.6:
                blocks.insert(0, {"type": "text", "text": self._text(100)})
            for block in blocks:
                usage = {
                    "input_tokens": fresh,
                    "cache_creation_input_tokens": write,
                    "cache_read_input_tokens": cache,
                    "output_tokens": output if block is blocks[-1] else 1,
                    "service_tier": "standard",
                    "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": write},
                }
                message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "model": model}
                message |= {"content": [block], "usage": usage, "stop_reason": "tool_use"}
                yield line("assistant", message, requestId=f"req_{name}")
            result = self._text(1520)
            content = [{"tool_use_id": call, "type": "tool_result", "content": result}]
            yield line("user", {"role": "user", "content": content}, toolUseResult={"stdout": result})

    def _codex(self, session: str, project: str, requests: int) -> Iterator[dict[str, object]]:
        model, total, ordinals = self.random.choice(CODEX_MODELS), Counter[str](), iter(range(10**9))

        def line(kind: str, pause: float = 2, **payload: object) -> dict[str, object]:
            return {
                "timestamp": self._now(pause),
                "ordinal": next(ordinals),
                "type": kind,
                "payload": payload,
            }

        meta = {"cwd": project, "originator": "codex-tui", "source": "cli", "cli_version": "0.177.4"}
        yield line("session_meta", id=session, **meta, base_instructions={"text": self._corpus[:20000]})
        for step in range(requests):
            if step % 12 == 0:
                turn = self._id()
                attribution = {"turn_id": turn, "turn_trigger": "user"}
                yield line("event_msg", 240, type="task_started", turn_attribution=attribution, turn_id=turn)
                yield line("turn_context", turn_id=turn, cwd=project, model=model)
                item = {"type": "UserMessage", "content": [{"type": "text", "text": self._text(120)}]}
                yield line("event_msg", type="item_completed", turn_id=turn, item=item)
            fresh, write, cache, output = self._bill(step)
            usage = {
                "input_tokens": fresh + write + cache,
                "cached_input_tokens": cache,
                "output_tokens": output,
                "reasoning_output_tokens": output // 3,
                "total_tokens": fresh + write + cache + output,
            }
            total.update(usage)
            call, result = f"call_{self._id()[:23]}", self._text(1250)
            arguments = json.dumps({"cmd": self._text(60)})
            yield line("response_item", type="function_call", name="exec", arguments=arguments, call_id=call)
            names = {"thread_id": session, "session_id": session, "response_id": f"resp_{self._id()}"}
            counters = {"turn_token_usage": dict(total), "thread_token_usage": dict(total)}
            yield line("token_usage_record", **names, model=model, usage=usage, **counters)
            item = {"type": "CommandExecution", "id": call, "aggregated_output": result}
            yield line("event_msg", type="item_completed", thread_id=session, item=item)
            yield line("response_item", type="function_call_output", call_id=call, output=result)
            info = {"total_token_usage": dict(total), "last_token_usage": usage}
            yield line("event_msg", type="token_count", info=info, rate_limits=None)

"""Writes half a year of made-up sessions in the agents' own formats, to be read like real ones."""

import random
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

_Request = tuple[str, int, int, int]
"""Its time, and its fresh input, cached input and output."""


def write(home: Path, projects: Sequence[str], titles: Sequence[str], now: float) -> None:
    dice = random.Random(7)
    for days in range(182):
        weekend = datetime.fromtimestamp(now - days * 86400).weekday() > 4
        sessions = dice.choice((0, 0, 1) if weekend else (0, 1, 2, 2, 3)) + (3 if days == 0 else days < 7)
        for _ in range(sessions):
            start = now - days * 86400 - dice.uniform(3700, 22000)
            times = sorted(start + dice.uniform(0, 3600) for _ in range(dice.randint(3, 22)))
            requests = [
                (
                    _iso(at),
                    dice.randint(2_000, 40_000),
                    dice.randint(30_000, 180_000),
                    dice.randint(400, 9_000),
                )
                for at in times
            ]
            name = str(uuid.UUID(int=dice.getrandbits(128), version=4))
            project = dice.choices(projects, range(len(projects), 0, -1))[0]
            writer = dice.choice((_claude, _claude, _codex))
            path, lines = writer(name, project, dice.choice(titles), requests, dice.random() < 0.4)
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _claude(
    name: str, project: str, title: str, requests: list[_Request], large: bool
) -> tuple[str, list[object]]:
    common = {"sessionId": name, "cwd": project, "entrypoint": "cli"}
    prompt = {"role": "user", "content": title}
    lines: list[object] = [
        {"type": "user", "message": prompt, "timestamp": requests[0][0], "promptSource": "typed", **common}
    ]
    for number, (at, fresh, cached, output) in enumerate(requests):
        usage = {
            "input_tokens": fresh,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": cached,
            "output_tokens": output,
        }
        model = "claude-opus-4-5" if large else "claude-sonnet-4-5"
        message = {"id": f"msg_{name}_{number}", "role": "assistant", "model": model, "usage": usage}
        lines.append({"type": "assistant", "message": message, "timestamp": at, **common})
    lines.append({"type": "system", "subtype": "turn_duration", "timestamp": requests[-1][0], **common})
    return f".claude/projects/{Path(project).name}/{name}.jsonl", lines


def _codex(
    name: str, project: str, title: str, requests: list[_Request], large: bool
) -> tuple[str, list[object]]:
    def line(at: str, kind: str, **payload: object) -> object:
        return {"timestamp": at, "type": kind, "payload": payload}

    first = requests[0][0]
    lines = [
        line(
            first, "session_meta", id=name, session_id=name, cwd=project, originator="codex-tui", source="cli"
        ),
        line(first, "event_msg", type="task_started", turn_id=name),
        line(first, "event_msg", type="user_message", message=title),
    ]
    for number, (at, fresh, cached, output) in enumerate(requests):
        usage = {"input_tokens": fresh + cached, "cached_input_tokens": cached, "output_tokens": output}
        model = "gpt-5" if large else "gpt-5-codex"
        lines.append(
            line(
                at,
                "token_usage_record",
                session_id=name,
                response_id=f"{name}_{number}",
                model=model,
                usage=usage,
            )
        )
    lines.append(line(requests[-1][0], "event_msg", type="task_complete", turn_id=name))
    return f".codex/sessions/{first[:10].replace('-', '/')}/rollout-{first[:10]}-{name}.jsonl", lines

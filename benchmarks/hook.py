"""The installed hook command: python -m benchmarks.hook"""

import json
import subprocess
from pathlib import Path

from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed


def installed(env: dict[str, str], agent: str = "claude") -> list[str]:
    """As the agent runs it: through a shell."""
    subprocess.run([AAN, "setup", agent], env=env, check=True, stdout=subprocess.DEVNULL)
    file = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}[agent]
    return [
        "/bin/sh",
        "-c",
        json.loads(Path(env["HOME"], file).read_text())["hooks"]["Stop"][0]["hooks"][0]["command"],
    ]


def payload(event: str, session: str = "s", size: int = 200) -> bytes:
    content = 'def f(x):\n    return "é" + x\n' * (size // 36)
    fields = {
        "hook_event_name": event,
        "session_id": session,
        "cwd": "/home/dev/project",
        "tool_name": "Write",
    }
    return json.dumps(
        {**fields, "tool_input": {"file_path": "a.py", "content": content}}, ensure_ascii=False
    ).encode()


def main() -> None:
    for agent, size, budget in (("claude", 200, 1.5), ("codex", 200, 1.5), ("claude", 2_200_000, 2.5)):
        with sandbox() as env:
            command, data = installed(env, agent), payload("PostToolUse", size=size)
            times, p = beside_baseline(lambda: timed(command, env, data), env, 200)  # noqa: B023
            report(f"{agent} hook, {len(data):,} bytes", times, p, budget)
    print(f"P = {p * 1000:.1f} ms")


if __name__ == "__main__":
    main()

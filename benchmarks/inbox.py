"""Commands, routes, the idle service and the spool, by size: python -m benchmarks.inbox [SESSIONS...]"""

import json
import os
import random
import shlex
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

from aan import hook
from aan.context import Context
from aan.core.sessions import session_key
from aan.inbox import ingest
from aan.service.main import running_port
from aan.web import access
from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed
from benchmarks.hook import installed, payload

AGENTS_AT_ONCE = 50
TOKEN = "benchmark-" * 4
LIVE = session_key("claude", "live-1")
BUDGETED = {"count": 5, "inbox --json": 12, "inbox --view all --json": 12}
OTHERS = (
    *("--help", "inbox", "inbox --view all --search nowhere --json", "why ID", "ack ID", "origin ID user"),
    *("snooze ID 1m", "mute", "status", "worker", "retry-dead", "replies list", "bindings", "channel list"),
    *("remote list", "setup --dry-run", "doctor", "report", "report --json", f"report --date {date.today()}"),
)
ROUTES: dict[str, object] = {
    **dict.fromkeys(("/", "/v1/status", "/aan/summary", "/aan/sessions", "/aan/sessions?view=all")),
    **dict.fromkeys(("/aan/sessions?view=all&search=nowhere", f"/aan/why?id={LIVE}", "/aan/launch")),
    **dict.fromkeys(("/aan/health", "/aan/sources", "/aan/report", "/aan/report?days=182", "/aan/export")),
    f"/aan/day?date={date.today()}": None,
    "/aan/usage-update": {},
    "/aan/read": {"seen": [[LIVE, 1]]},
    "/aan/snooze": {"id": LIVE, "seconds": 60},
    "/aan/origin": {"id": LIVE, "origin": "user"},
}
"""Each with its body, if it is a POST."""


def _reply(name: str) -> dict[str, object]:
    usage = {"input_tokens": 40, "cache_read_input_tokens": 9000, "output_tokens": 300}
    content = [{"type": "text", "text": "x" * 500}]
    return {"id": name, "model": "claude-sonnet-4-5", "content": content, "usage": usage}


def write_history(home: str, sessions: int) -> None:
    """Claude's transcripts, 50 to a project, and Codex's rollouts, over 300 days."""
    dice, now = random.Random(sessions), time.time()
    for number in range(sessions):
        name, at = str(uuid.UUID(int=dice.getrandbits(128))), now - dice.uniform(3600, 300 * 86400)
        stamp, project = datetime.fromtimestamp(at, UTC).isoformat(), f"/home/dev/project-{number // 75}"
        text = f"Look into fault {number} of the {dice.choice(['parser', 'cache', 'login page'])}"
        if number % 3:
            path = Path(home, ".claude/projects", project.replace("/", "-"), f"{name}.jsonl")
            lines = [{"type": "user", "message": {"content": text}, "cwd": project, "entrypoint": "cli"}]
            lines += [{"type": "assistant", "message": _reply(f"{name}-{n}")} for n in range(4)]
            lines += [{"type": "system", "subtype": "turn_duration"}]
        else:
            path = Path(home, ".codex/sessions", stamp[:10].replace("-", "/"), f"rollout-{name}.jsonl")
            events = [
                {"type": "task_started"},
                {"type": "user_message", "message": text},
                {"type": "task_complete"},
            ]
            lines = [{"type": "session_meta", "payload": {"id": name, "cwd": project}}]
            lines += [{"type": "event_msg", "payload": event} for event in events]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({**line, "timestamp": stamp}) + "\n" for line in lines))
        os.utime(path, (at, at))


@contextmanager
def serving(env: dict[str, str]) -> Iterator[tuple[psutil.Process, int]]:
    command, ctx = [AAN, "serve", "--port", "0"], Context(env)
    with subprocess.Popen(
        command, env={**env, "AAN_WEBHOOK_TOKEN": TOKEN}, stdout=subprocess.DEVNULL
    ) as service:
        try:
            while not (port := running_port(ctx)):
                time.sleep(0.1)
            process = psutil.Process(service.pid)
            while process.cpu_percent(1) > 3:  # its first sweep
                pass
            yield process, port
        finally:
            service.terminate()


def commands(env: dict[str, str], label: str, table: Mapping[str, float | None]) -> None:
    for line, budget in table.items():
        words = [AAN, *shlex.split(line.replace("ID", LIVE))]
        report(
            f"  {line}{label}"[:46],
            *beside_baseline(partial(timed, words, env), env, 21 if budget else 5),
            budget,
        )


def routes(env: dict[str, str], port: int) -> None:
    ctx, site = Context(env), f"http://127.0.0.1:{port}"
    key = access.trade(ctx, access.login_url(ctx, port).partition("#code=")[2])
    page = {"Cookie": f"{access.cookie_name(ctx)}={key}", "Origin": site}

    def call(path: str, body: object) -> float:
        headers = {"Authorization": f"Bearer {TOKEN}"} if path.startswith("/v1") else page
        start = time.perf_counter()
        urlopen(Request(site + path, None if body is None else json.dumps(body).encode(), headers)).read()
        return time.perf_counter() - start

    for path, body in ROUTES.items():
        name = f"  {'GET' if body is None else 'POST'} {path}"
        report(name[:46], *beside_baseline(partial(call, path, body), env, 7))


def idle(process: psutil.Process, seconds: float) -> None:
    def used() -> float:
        times = process.cpu_times()
        return times.user + times.system + times.children_user + times.children_system

    before = used()
    time.sleep(seconds)
    share, megabytes = (used() - before) / seconds, process.memory_info().rss / 1e6
    print(f"  idle for {seconds:.0f} s: {share:.2%} of a core (budget 0.3%), {megabytes:.0f} MB (budget 60)")


def at_size(sessions: int, idle_seconds: float) -> None:
    with sandbox() as env:
        command = installed(env)
        write_history(env["HOME"], sessions)
        print(f"{sessions:,} sessions on disk. First import: {timed([AAN, 'count'], env):.1f} s")
        print(f"  and of their usage: {timed([AAN, 'report'], env):.1f} s")
        agents = [subprocess.Popen(["/bin/sleep", "3600"]) for _ in range(AGENTS_AT_ONCE)]

        def fire(number: int, event: str) -> None:
            timed(command, {**env, "CLAUDE_PID": str(agents[number].pid)}, payload(event, f"live-{number}"))

        try:
            for number in range(AGENTS_AT_ONCE):
                fire(number, ("UserPromptSubmit", "Stop", "PermissionRequest")[number % 3])
            commands(env, ", no service", BUDGETED)
            with serving(env) as (process, port):
                idle(process, idle_seconds)
                commands(env, "", BUDGETED | dict.fromkeys(OTHERS))
                routes(env, port)
                start = time.perf_counter()
                with ThreadPoolExecutor(AGENTS_AT_ONCE) as pool:
                    list(pool.map(fire, range(AGENTS_AT_ONCE), ["StopFailure"] * AGENTS_AT_ONCE))
                fired = time.perf_counter()
                while os.listdir(Context(env).paths.ready):
                    time.sleep(0.001)
                lag = time.perf_counter() - fired
                print(f"  all hooks at once: {fired - start:.3f} s to run, stored {lag:.3f} s later")
        finally:
            for agent in agents:
                agent.kill()
                agent.wait()


def drain(events: int, sessions: int) -> None:
    with sandbox() as env:
        ctx = Context(env)
        ingest.catch_up(ctx)
        steps = ("UserPromptSubmit", "PermissionRequest", "PostToolUse", "PostToolBatch", "Stop")
        for number in range(events):
            fields = {
                "session_id": f"s{number % sessions}",
                "hook_event_name": steps[number // sessions % 5],
                "cwd": "/p",
            }
            hook.leave(ctx.paths.spool, "claude", time.time_ns(), os.getpid(), fields, {"TMUX_PANE": "%1"})
        start = time.perf_counter()
        ingest.catch_up(ctx)
        rate = events / (time.perf_counter() - start)
        print(f"Draining {events:,} events of {sessions:,} sessions: {rate:,.0f} a second (budget 5,000)")


def main() -> None:
    drain(15_000, 50)
    drain(15_000, 3_000)
    drain(15_000, 15_000)
    for sessions in [int(word) for word in sys.argv[1:]] or (10, 10_000, 100_000):
        at_size(sessions, float(os.environ.get("IDLE_SECONDS", 120)))


if __name__ == "__main__":
    main()

"""Checks each agent's observer, by running the very command that the agent runs."""

import os
import subprocess
import sys
import time
from pathlib import Path

from aan import agents
from aan.agents.protocol import Agent
from aan.context import Context
from aan.core.checks import Check, Proof
from aan.errors import AanError
from aan.inbox import setup, spool
from aan.system import locks, programs


def checks(ctx: Context) -> list[Check]:
    found = []
    proofs: dict[Proof, list[str]] = {}
    for agent in setup.found(ctx):
        try:
            found += _check(ctx, agent)
        except (AanError, OSError) as error:
            found.append(Check(agent.name, "error", str(error)))
        proofs.setdefault(agent.proof, []).append(agents.LABELS[agent.name])
    if not found:
        found.append(Check("agents", "warning", "None was found.", "Install one, then run `aan setup`."))
    for app in setup.desktop_apps(ctx):
        proofs.setdefault("built from documentation, not run", []).append(app)
    for proof, names in proofs.items():
        found.append(Check("agents", "note", f"{proof[0].upper()}{proof[1:]}: {'; '.join(names)}."))
    return found


def _check(ctx: Context, agent: Agent) -> list[Check]:
    name, observer, env = agent.name, agent.observer, ctx.env
    fix = f"Run `aan setup {name}`."
    how = setup.observing(ctx, agent)
    if how == "ignored":
        return [Check(name, "note", "Ignored, as `ignore_agents` says.")]
    if how == "missing":
        return [Check(name, "warning", "No observer is installed, so requests can be missed or late.", fix)]
    if how == "files" or not observer:
        return [Check(name, "ok", "Read from its own files."), *setup.checks(ctx, name)]
    runs = [_run(ctx, name, command) for command in observer.commands(env)[:1]]
    found = runs or [Check(name, "ok", "The observer is installed.")]
    if not runs and not os.access(ctx.paths.ready, os.W_OK):
        found = [
            Check(
                name, "error", "The observer cannot write to the spool.", f"Make {ctx.paths.ready} writable."
            )
        ]
    if observer.plan(env, setup.launcher(ctx, name)):
        found.append(Check(name, "warning", "The observer differs from what this version installs.", fix))
    return found + setup.checks(ctx, name)


def _run(ctx: Context, name: str, command: str) -> Check:
    """The event names no session, so it changes nothing. The lock keeps it in the spool until it is seen."""
    token = f"doctor-{os.getpid()}-{time.time_ns()}"
    lock = locks.Lock(ctx.paths.ingest_lock)
    lock.acquire(30)
    try:
        before, started = set(spool.waiting(ctx.paths)), time.perf_counter()
        env = {**ctx.env, "AAN_RUN": token}
        done = subprocess.run(_shell(command, ctx), input=b"{}", env=env, capture_output=True, timeout=10)
        seconds = time.perf_counter() - started
        new = [Path(ctx.paths.ready, file) for file in set(spool.waiting(ctx.paths)) - before]
        ours = [path for path in new if token.encode() in path.read_bytes()]
        for path in ours:
            path.unlink()
    except subprocess.TimeoutExpired:
        return Check(name, "error", "The hook did not end within 10 s.", f"Run `aan setup {name}`.")
    finally:
        lock.release()
    if done.returncode or done.stdout or done.stderr:
        return Check(
            name, "error", "The hook prints or fails, which disturbs the agent.", f"Run `aan setup {name}`."
        )
    if not ours:
        fix = f"Run `aan setup {name}`. If this stays, make {ctx.paths.spool} writable and check its disk."
        return Check(name, "error", "The hook ran, but its event did not reach the spool.", fix)
    return Check(name, "ok", f"The hook works, in {seconds * 1000:.0f} ms.")


def _shell(command: str, ctx: Context) -> list[str] | str:
    if sys.platform != "win32":
        return ["/bin/sh", "-c", command]
    if command.startswith("try {"):
        return ["powershell", "-NoProfile", "-Command", command]
    if "/dev/null" in command:  # the bash on PATH may be WSL's, so take the one beside git
        git = Path(programs.find("git", ctx.env) or "git")
        return [str(git.parent.parent / "bin" / "bash.exe"), "-c", command]
    return f'cmd /d /s /c "{command}"'

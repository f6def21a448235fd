"""Reads `sessions/<pid>.json`, in which each Claude process says what it is doing.

It is the only evidence for the moment of approval, and it needs no hook.
"""

import os
import sys
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct

from aan.agents import surroundings
from aan.agents.claude.hooks import origin
from aan.agents.reading import File
from aan.core.observations import CHOSEN_TITLE, EVERY_AGENT, GENERATED_TITLE, Facts, Observation, Process
from aan.system import processes


class _Entry(Struct, rename="camel"):
    pid: int
    session_id: str
    cwd: str = ""
    started_at: float = 0
    proc_start: str | float | None = None
    pid_domain: str | None = None
    entrypoint: str | None = None
    name: str | None = None
    name_source: str | None = None
    status: str | None = None
    status_updated_at: float | None = None
    waiting_for: str | None = None


_DECODER = msgspec.json.Decoder(_Entry)
_STATUS = {"busy": "busy", "waiting": "waiting", "idle": "idle", "shell": "idle"}
_TITLE_RANKS = {"auto": GENERATED_TITLE, "user": CHOSEN_TITLE}


def read(file: File) -> Iterator[Observation]:
    if not (entry := file.whole(_DECODER)):
        return
    started_at = entry.started_at / 1000 or file.modified_at
    at = (entry.status_updated_at or 0) / 1000 or started_at
    process = _process(entry, file.modified_at)
    new = partial(Observation, via="registry", source="claude", session_id=entry.session_id, process=process)
    if (before := file.memo.get("session")) != entry.session_id:
        file.memo["session"] = entry.session_id
        if before:  # /clear and /resume change the session inside one process
            started_at = min(at, file.modified_at) if at > file.memo.get("at", 0) else file.modified_at
            yield new(started_at, "exit", session_id=before)
        env = processes.variables(process.pid, surroundings.VARIABLES) if process and process.start else {}
        facts = surroundings.describe(process, env, entry.cwd, inferred_origin=origin(entry.entrypoint or ""))
        yield new(started_at, "open", facts=facts)
    file.memo["at"] = at
    if entry.name and (rank := _TITLE_RANKS.get(entry.name_source or "")):
        yield new(file.modified_at, "facts", facts=Facts(title=entry.name, title_rank=rank))
    # "dialog open" is a menu such as /model, which the person opened.
    if (status := _STATUS.get(entry.status or "")) and entry.waiting_for != "dialog open":
        need = (
            "" if status != "waiting" else "question" if entry.waiting_for == "input needed" else "permission"
        )
        yield new(at, "status", value=status, detail=need, agent=EVERY_AGENT)


def _process(entry: _Entry, seen_at: float) -> Process | None:
    if (
        sys.platform == "linux"
        and entry.pid_domain
        and os.readlink("/proc/self/ns/pid") not in entry.pid_domain
    ):
        return None  # a container shares this folder, and its pids mean nothing here
    process = surroundings.process(entry.pid, seen_at)
    if process and sys.platform == "linux" and entry.proc_start not in (None, process.start):
        return Process(entry.pid, "")
    return process

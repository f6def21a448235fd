"""Reads what a session's folder says about it: `state.json`, and which process has it open."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
lazy import socket

import msgspec
from msgspec import Struct

from aan.agents import surroundings
from aan.agents.reading import File
from aan.core.observations import CHOSEN_TITLE, GENERATED_TITLE, PROMPT_TITLE, Facts, Observation, Process
from aan.system import processes


class _State(Struct, rename="camel"):
    cwd: str | None = None
    work_dir: str | None = None
    title: str | None = None
    title_kind: str | None = None
    is_custom_title: bool = False
    archived: bool = False
    client_kind: str | None = None


class _Presence(Struct):
    pid: int
    hostname: str = ""


_STATE = msgspec.json.Decoder(_State)
_PRESENCE = msgspec.json.Decoder(_Presence)
_UNTITLED = (None, "", "New Session")


def read(file: File) -> Iterator[Observation]:
    state = file.whole(_STATE)
    if not state or state.title in _UNTITLED:  # it has had no prompt
        return
    rank = GENERATED_TITLE if state.title_kind == "generated" else PROMPT_TITLE
    facts = Facts(
        title=state.title or "",
        title_rank=CHOSEN_TITLE if state.is_custom_title or state.title_kind == "custom" else rank,
        project=state.cwd or state.work_dir or "",
        archived=state.archived,
    )
    yield Observation(file.modified_at, "facts", "registry", "kimi", Path(file.path).parent.name, facts=facts)


def read_presence(file: File) -> Iterator[Observation]:
    """It gives the process and the terminal of a session that has fired no hook."""
    if process := _holder(file):
        env = processes.variables(process.pid, surroundings.VARIABLES) if process.start else {}
        facts, session = surroundings.describe(process, env), Path(file.path).parents[1].name
        yield Observation(file.modified_at, "open", "registry", "kimi", session, process=process, facts=facts)


def is_open(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return any((p := _holder(File(str(path)))) and p.start for path in folder.glob("presence/*.json"))
    return False


def client(folder: Path) -> str:
    """cli, or a name such as cli/web, desktop or vscode."""
    with suppress(FileNotFoundError):
        if state := File(str(folder / "state.json")).whole(_STATE):
            return state.client_kind or "cli"
    return "cli"


def _holder(file: File) -> Process | None:
    presence = file.whole(_PRESENCE)
    if not presence or presence.hostname not in ("", socket.gethostname()):  # a shared or copied folder
        return None
    return surroundings.process(presence.pid, file.modified_at)

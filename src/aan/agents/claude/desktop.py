"""Reads Claude Desktop's notes on its sessions. Their state comes from the hooks, which Desktop runs too."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from aan.agents.protocol import Env
from aan.agents.reading import File, epoch
from aan.core.observations import CHOSEN_TITLE, Facts, Observation


class _Notes(Struct, rename="camel"):
    session_id: str = ""
    cli_session_id: str | None = None
    title: str | None = None
    cwd: str | None = None
    last_activity_at: float | str | None = None
    is_archived: bool | None = None
    error: object = None
    error_at: float | str | None = None


_DECODER = msgspec.json.Decoder(_Notes)


def folder(env: Env) -> Path:
    if sys.platform == "win32":
        data = Path(env.get("APPDATA") or Path(env["HOME"], "AppData", "Roaming"))
    elif sys.platform == "darwin":
        data = Path(env["HOME"], "Library", "Application Support")
    else:
        data = Path(env.get("XDG_CONFIG_HOME") or Path(env["HOME"], ".config"))
    return data / "Claude" / "claude-code-sessions"


def link(desktop_id: str) -> str:
    """It takes Desktop's own id. The link that takes the CLI's id imports a copy instead."""
    return f"claude://code/continue?session={desktop_id}" if desktop_id.startswith("local_") else ""


def read(file: File) -> Iterator[Observation]:
    notes = file.whole(_DECODER)
    if not notes or not notes.cli_session_id:
        return
    say = partial(Observation, via="desktop", source="claude", session_id=notes.cli_session_id)
    active_at = _time(notes.last_activity_at) or file.modified_at
    if not (reads := file.memo.get("reads", 0)):
        yield say(active_at, "open")
    file.memo["reads"] = reads + 1
    # Of several files for one session the most recently active speaks. Renaming and archiving leave that
    # time as it is, so each reading of a file is dated just after the one before.
    facts = Facts(
        title=notes.title or "",
        title_rank=CHOSEN_TITLE,
        project=notes.cwd or "",
        link=link(notes.session_id),
        archived=bool(notes.is_archived),
    )
    yield say(active_at + reads * 1e-6, "facts", facts=facts)
    if notes.error and (failed_at := _time(notes.error_at)):
        yield say(failed_at, "end", value="failed")


def _time(value: float | str | None) -> float:
    return epoch(value) if isinstance(value, str) else (value or 0) / 1000

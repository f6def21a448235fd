"""Reads `conversation_summaries.db`: titles, folders, history, and whose subagent a conversation is."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
lazy from urllib.parse import unquote

from aan.agents.protocol import Env
from aan.agents.reading import File, columns, database, epoch
from aan.core.observations import GENERATED_TITLE, PROMPT_TITLE, Facts, Observation

NAME = "conversation_summaries.db"
_TABLE = "conversation_summaries"
_COLUMNS = (
    "conversation_id", "title", "preview", "workspace_uris", "status", "not_fully_idle", "killed",
    "parent_conversation_id", "last_modified_time", "last_user_input_time",
)  # fmt: skip
_NEWEST = 20
"""A rename may leave a row's time as it is, so the newest rows are always read again."""


def trees(env: Env) -> list[Path]:
    """Of the terminal program, and of the desktop app. Only HOME moves them."""
    return [Path(env["HOME"], ".gemini", name) for name in ("antigravity-cli", "antigravity")]


def root_of(conversation: str, env: Env) -> str:
    """The conversation itself, unless it is a subagent's. The database is a cache, and may lack it."""
    for tree in trees(env):
        with suppress(sqlite3.Error), database(str(tree / NAME)) as db:
            query = f"SELECT parent_conversation_id FROM {_TABLE} WHERE conversation_id = ?"
            for _ in range(16):
                if not (parent := next(db.execute(query, (conversation,)), [""])[0]):
                    break
                conversation = parent
    return conversation


def workspace(uris: str) -> str:
    """The first folder in a list of `file://` URIs."""
    found = re.search(r'file://[^/"]*(/[^"]*)', uris)
    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(found[1])) if found else ""


def read(file: File) -> Iterator[Observation]:
    with database(file.path) as db:
        present = columns(db, _TABLE)
        if missing := [name for name in _COLUMNS if name not in present]:
            file.warning = f"{_TABLE} lacks {', '.join(missing)}, so some of its sessions' facts are missing."
        if "conversation_id" in missing:
            return
        chosen = ", ".join("''" if name in missing else f"coalesce({name}, '')" for name in _COLUMNS)
        rows = [dict(zip(_COLUMNS, row, strict=True)) for row in db.execute(f"SELECT {chosen} FROM {_TABLE}")]
    dated = sorted(
        ((epoch(str(row["last_modified_time"])) or file.modified_at, row) for row in rows),
        key=lambda pair: -pair[0],
    )
    seen_until = file.memo.get("until", 0)
    for position, (at, row) in enumerate(dated):
        if row["parent_conversation_id"] or (position >= _NEWEST and at <= seen_until):
            continue
        say = partial(Observation, via="summaries", source="agy", session_id=str(row["conversation_id"]))
        rank = GENERATED_TITLE if row["title"] else PROMPT_TITLE
        yield say(
            file.modified_at,
            "facts",
            facts=Facts(
                title=row["title"] or row["preview"],
                title_rank=rank,
                project=workspace(row["workspace_uris"]),
            ),
        )
        if at <= seen_until:
            continue
        if "RUNNING" in row["status"]:
            yield say(epoch(str(row["last_user_input_time"])) or at, "turn")
        elif not row["not_fully_idle"]:  # the row does not say how the turn ended
            yield say(at, "status", value="idle")
        if row["killed"]:
            yield say(at, "end", value="interrupted")
    file.memo["until"] = max([seen_until, *(at for at, _ in dated[:1])])

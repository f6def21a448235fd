"""Reads the desktop app's index of tasks: titles, archiving, and states where the runtime has no turns."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from aan.agents.reading import File, database
from aan.agents.zcode.tables import Tables
from aan.core.observations import CHOSEN_TITLE, Facts, Observation

SEARCH = "zcode://search"
"""No link opens a task. This one stands for the app's search, which the jump fills in."""
LAG = 3000
"""Milliseconds for which the index may still say "running" after a turn has ended."""

_OUTCOMES = {"completed": "finished", "error": "failed"}
_OPTIONAL = (
    "workspace_path workspace_identity title task_status archived deleted cron_automation_id off_peak_task_id"
)


def read(file: File, runtime_database: Path) -> Iterator[Observation]:
    with database(file.path) as db:
        rows = Tables(db, file).rows("tasks", "task_id updated_at", _OPTIONAL, "1 ORDER BY updated_at")
    ends: dict[str, int] = {}
    if runtime_database.exists():
        with database(str(runtime_database)) as db:
            ends = Tables(db).last_ends()
    # One task can have a row in two workspaces. The newest that is in sight speaks for it.
    tasks = {
        row["task_id"]: row for row in sorted(rows, key=lambda row: not (row["archived"] or row["deleted"]))
    }
    before, file.memo["tasks"] = file.memo.get("tasks", {}), {}
    for name, row in tasks.items():
        status, updated, hidden = (
            row["task_status"],
            row["updated_at"] or 0,
            bool(row["archived"] or row["deleted"]),
        )
        file.memo["tasks"][name] = [status, updated, hidden]
        if before.get(name) == [status, updated, hidden]:
            continue
        say = partial(Observation, via="index", source="zcode", session_id=name)
        facts = Facts(
            title=row["title"] or "",
            title_rank=CHOSEN_TITLE,
            project=""
            if row["workspace_identity"]
            else row["workspace_path"] or "",  # a remote one's is not local
            link=SEARCH,
            archived=hidden,
            inferred_origin="agent" if row["cron_automation_id"] or row["off_peak_task_id"] else "user",
        )
        yield say(file.modified_at, "facts", facts=facts)
        # `updated_at` also moves when a task is viewed or renamed, so only a change of status is an event.
        if name in before and before[name][0] == status:
            continue
        if status == "running" and updated > ends.get(name, 0) + LAG:
            yield say(updated / 1000, "turn", automatic=True)
        elif name not in ends and status in _OUTCOMES:
            yield say(updated / 1000, "end", value=_OUTCOMES[status])
        elif name not in ends:
            yield say(updated / 1000, "open")

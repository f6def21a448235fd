"""Reads ZCode's tables by column name. Their layout is private and changes, so any part may be missing."""

import sqlite3
from typing import Any

from aan.agents.reading import File, columns

Row = dict[str, Any]
_CHILDREN = ("subagent_child", "workflow_child", "nested_workflow_child", "selection_side_chat")


class Tables:
    """With a `file`, what is missing becomes its warning."""

    def __init__(self, db: sqlite3.Connection, file: File | None = None) -> None:
        self.db, self.file = db, file

    def has(self, table: str, needed: str) -> bool:
        present = columns(self.db, table)
        if (missing := [name for name in needed.split() if name not in present]) and self.file:
            self.file.warning = f"{table} lacks {', '.join(missing)}, so some states cannot be seen."
        return not missing

    def rows(
        self, table: str, needed: str, optional: str = "", where: str = "1", *values: object
    ) -> list[Row]:
        """There are none without a `needed` column. An `optional` one that is missing reads as None."""
        if not self.has(table, needed):
            return []
        present, names = columns(self.db, table), f"{needed} {optional}".split()
        chosen = ", ".join(name if name in present else "NULL" for name in names)
        found = self.db.execute(f"SELECT {chosen} FROM {table} WHERE {where}", values)
        return [dict(zip(names, row, strict=True)) for row in found]

    def last_ends(self) -> dict[str, int]:
        """When each session's latest turn ended, in milliseconds."""
        if not self.has("turn_usage", "session_id completed_at"):
            return {}
        return dict(
            self.db.execute("SELECT session_id, coalesce(max(completed_at), 0) FROM turn_usage GROUP BY 1")
        )

    def roots(self) -> dict[str, str]:
        """The task that owns each subagent's session. A fork has a parent too, but is a task of its own."""
        parents = {
            row["id"]: row["parent_id"]
            for row in self.rows("session", "id parent_id", "task_type", "parent_id IS NOT NULL")
            if row["task_type"] in _CHILDREN
            or (not row["task_type"] and row["id"].startswith("sess_subagent_"))
        }
        roots = dict(parents)
        for _ in range(16):
            roots = {child: parents.get(owner, owner) for child, owner in roots.items()}
        return roots

"""Whose usage is it: a subagent's goes to its parent, and the person's overrides apply to the past too."""

from collections.abc import Collection

from msgspec import Struct

from aan.core.observations import Origin
from aan.store import usage_report
from aan.store.database import Connection
from aan.store.usage_report import Known
lazy from aan.inbox.changes import folder_origin


class Owner(Struct, frozen=True, gc=False):
    id: str
    source: str
    session_id: str
    title: str
    project: str
    host: str
    origin: Origin | None
    """None if nothing is known."""


def resolve(db: Connection, numbers: Collection[int]) -> dict[int, Owner]:
    known: dict[int, Known] = {}
    wanted = set(numbers)
    while wanted:
        known |= usage_report.known(db, wanted)
        wanted = {parent for number in wanted if (parent := known[number].parent)} - known.keys()
    folders = usage_report.folder_rules(db)
    return {number: _owner(known, number, folders) for number in numbers}


def _owner(known: dict[int, Known], number: int, folders: dict[str, Origin]) -> Owner:
    own = root = known[number]
    seen = {number}
    while root.parent and root.parent not in seen:
        seen.add(root.parent)
        root = known[root.parent]
    project = root.project or own.project or ""
    origin = root.settled or root.chosen or (_ruled(folders, project) if folders else None) or root.reported
    names = (root.source or own.source or "", root.session_id or "", root.title or "")
    return Owner(root.id, *names, project, root.host or "", origin or own.reported)


def _ruled(folders: dict[str, Origin], project: str) -> Origin | None:
    return folder_origin(folders, project)

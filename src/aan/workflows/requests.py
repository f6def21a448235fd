"""Finds a task's request from the reference that its email carries."""

from msgspec import Struct

from aan.context import Context
from aan.core import tasks
from aan.core.task_wording import OptIns
from aan.core.tasks import request_reference as reference
from aan.store import workflows

__all__ = ["Request", "awaiting_reply", "by_reference", "reference"]


class Request(Struct, frozen=True):
    task_id: str
    request_id: str
    revision: int
    asked_revision: int
    """The revision that last changed what is asked. A reply to this or a later one still holds."""
    pending: bool
    reply_prompt: str
    includes_action: bool = False
    """Without that opt-in, its email leaves the reply prompt out."""


def by_reference(ctx: Context, reference: str) -> Request | None:
    if not (row := workflows.requests(ctx.db, [reference]).get(reference)):
        return None
    key = tasks.task_reference(row.task_id)
    record = workflows.get_many(ctx.db, [key]).get(key)
    if not record or not (pending := record.task.requests.get(row.request_id)):
        return Request(row.task_id, row.request_id, row.revision, row.revision, False, "")
    return _pending(record, pending)


def awaiting_reply(ctx: Context) -> list[Request]:
    """The pending requests that have a reply prompt."""
    return [
        _pending(record, request)
        for record in workflows.asking(ctx.db)
        for request in record.task.requests.values()
        if request.reply_prompt
    ]


def _pending(record: workflows.Record, r: tasks.Request) -> Request:
    task_id, included = record.task.task_id, record.asked_with.get(r.request_id, OptIns()).action
    return Request(task_id, r.request_id, r.revision, r.asked_revision, True, r.reply_prompt, included)

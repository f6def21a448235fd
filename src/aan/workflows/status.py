"""The state of every task and of the outbox, in the contract's shape."""

import hashlib
from typing import Any

import msgspec

from aan.context import Context
from aan.core import tasks
from aan.core.events import TERMINAL, Status
from aan.core.redact import printable
from aan.core.sessions import Need, Session
from aan.core.tasks import Request, Task
from aan.errors import AanError
from aan.store import outbox, replies, sessions, workflows

LISTED_DELIVERIES = 100
NOTE = "States are as producers reported them. A delivery that was accepted may not have been seen."


def report(ctx: Context, task: str = "", active: bool = False, limit: int | None = None) -> dict[str, Any]:
    """`task` is a task id, or the start of a reference. `active` leaves out the tasks that have ended."""
    db, now = ctx.db, ctx.clock()
    linked = workflows.linked_sessions(db)
    known = {key: _as_task(linked[key], s) for key, s in sessions.get_many(db, linked).items()}
    known |= workflows.named(db, printable(task)) if task else workflows.every(db)
    listed = sorted(known.items(), key=lambda pair: pair[1].observed_at, reverse=True)
    if task:
        listed = [_find(listed, task)]
        rows = outbox.of_session(db, listed[0][0], LISTED_DELIVERIES)[::-1]
    else:
        rows = outbox.recent(db, LISTED_DELIVERIES)
    listed = [pair for pair in listed if not active or pair[1].status not in TERMINAL][:limit]
    return {
        "tasks": [_task(key, found, now) for key, found in listed],
        "deliveries": [
            row.public() | {"task_id": known[row.session].task_id if row.session in known else None}
            for row in rows
        ],
        "delivery_totals": outbox.totals(db),
        "reply_totals": replies.totals(db),
        "note": NOTE,
    }


def task_id(ctx: Context, name: str) -> str:
    """By its id, or 6 or more digits of its reference, so that a mistyped id picks no other task."""
    listed = workflows.named(ctx.db, printable(name)).items()
    return _find([pair for pair in listed if len(name) >= 6 or pair[1].task_id == name], name)[1].task_id


def hook_request_id(session: Session, need: Need) -> str:
    return "hook:" + hashlib.sha256(f"{session.id}\0{need.marks[0]}".encode()).hexdigest()[:32]


def _find(listed: list[tuple[str, Task]], name: str) -> tuple[str, Task]:
    found = [pair for pair in listed if pair[1].task_id == name]
    found = found or [pair for pair in listed if pair[0].startswith(name)]
    if not found:
        raise AanError(f"No task has the id or reference {name!r}. See `aan status`.", "unknown_task")
    if len(found) > 1:
        raise AanError(
            f"{len(found)} tasks' references start with {name!r}. Give more of it.", "ambiguous_task"
        )
    return found[0]


def _as_task(task_id: str, session: Session) -> Task:
    """The end of an agent's turn says nothing of its task's success, so it reads as unknown."""
    requests = [
        Request(hook_request_id(session, need), 1, 1, need.at, need.at, f"A {need.what} prompt is open.")
        for need in session.requests
    ]
    status: Status = "waiting" if requests else "running" if session.state == "running" else "unknown"
    return Task(
        task_id,
        session.turn_at,
        session.activity_at,
        status,
        summary=f"The agent's session is {session.state}.",
        requests={request.request_id: request for request in requests},
    )


def _task(key: str, task: Task, now: float) -> dict[str, Any]:
    return {
        "task_id": task.task_id,
        "reference": key,
        "status": task.status,
        "independent_work": task.independent_work,
        "summary": task.summary,
        "action_url": task.action_url,
        "observed_at": task.observed_at,
        "stale": task.stale_at is not None and now > task.stale_at,
        "pending_requests": [_request(task, request) for request in task.requests.values()],
    }


def _request(task: Task, request: Request) -> dict[str, Any]:
    action = request.action and msgspec.structs.asdict(request.action) | {"steps": list(request.action.steps)}
    return {
        "request_id": request.request_id,
        "request_reference": tasks.request_reference(task.task_id, request.request_id),
        "revision": request.revision,
        "summary": request.summary,
        "action_url": request.action_url,
        "opened_at": request.opened_at,
        "updated_at": request.updated_at,
        "action": action,
    }

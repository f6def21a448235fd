"""What an event does to a workflow's task, and how a task appears in the inbox. Time is an argument."""

import hashlib
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from aan.core.attention import attend
from aan.core.events import TERMINAL, WAITING, Action, Event, Status
from aan.core.redact import TITLE_LENGTH, clip
from aan.core.sessions import WORKFLOW, Change, Need, Session, session_key
from aan.core.situation import Wait
from aan.errors import AanError

STALE_AFTER = 300.0
ENDED = "ended"
"""The outcome of a request that was still open when its task failed or was cancelled."""


class Request(Struct, frozen=True, omit_defaults=True):
    request_id: str
    revision: int
    asked_revision: int
    """The revision that last changed what is asked. A reply to this or a later one still holds."""
    opened_at: float
    updated_at: float
    summary: str = ""
    action_url: str = ""
    action: Action | None = None

    @property
    def mark(self) -> str:
        return f"{self.request_id}@{self.revision}"

    @property
    def reply_prompt(self) -> str:
        return self.action.reply_prompt if self.action else ""


class Task(Struct, frozen=True, omit_defaults=True):
    task_id: str
    started_at: float
    observed_at: float
    status: Status = "unknown"
    independent_work: bool = False
    summary: str = ""
    action_url: str = ""
    requests: dict[str, Request] = {}
    """The pending ones, oldest first."""
    reports: int = 0
    """How many status events have changed it."""
    reported_at: float = 0.0
    waiting_since: float = 0.0

    @property
    def stale_at(self) -> float | None:
        return None if self.status in TERMINAL else self.observed_at + STALE_AFTER


class Notice(Struct, frozen=True, omit_defaults=True):
    kind: Literal["request", "cleared", "status"]
    request_id: str = ""
    outcome: str = ""


class Step(Struct, frozen=True):
    """A task's next value, and what follows from it."""

    task: Task
    notices: tuple[Notice, ...] = ()
    closed: tuple[Request, ...] = ()
    outcome: str = ""
    """Of the closed requests."""
    reworded: tuple[str, ...] = ()
    """Pending requests that now ask something else."""
    wait: Wait | None = None
    """The stretch of waiting for the person that has just ended."""

    @property
    def needs_person(self) -> bool:
        """It gives the attention policy something new to weigh."""
        kinds = {notice.kind for notice in self.notices}
        return "request" in kinds or ("status" in kinds and _is_result(self.task))


def task_reference(task_id: str) -> str:
    """What notices call a task. It is the id of its row in the inbox too."""
    return session_key(WORKFLOW, task_id)


def request_reference(task_id: str, request_id: str) -> str:
    return hashlib.sha256(msgspec.json.encode([task_id, request_id])).hexdigest()[:24]


def apply(before: Task | None, event: Event, resolved_as: str, now: float) -> Step:
    """`resolved_as` is the outcome of the event's request, if that was resolved earlier."""
    task = before or Task(event.task_id, now, now)
    if event.type == "human_input_required":
        return _request(task, event, resolved_as, now)
    if event.type == "request_resolved":
        return _resolution(task, event, resolved_as, now)
    return _status(task, event, before is None, now)


def _request(task: Task, event: Event, resolved_as: str, now: float) -> Step:
    if task.status in TERMINAL:
        raise _terminal(task)
    name = event.request_id
    if resolved_as:
        message = f"Request {name} is resolved already. Ask again under a new request_id."
        raise AanError(message, "request_already_resolved")
    old = task.requests.get(name)
    asked = (event.summary, event.action_url, event.action)
    after, revised = _reported(task, event, now)
    if old and asked == (old.summary, old.action_url, old.action):
        request = replace(after.requests[name], updated_at=now)
        reworded: tuple[str, ...] = ()
    else:
        revision = old.revision + 1 if old else 1
        request = Request(name, revision, revision, old.opened_at if old else now, now, *asked)
        revised, reworded = list(dict.fromkeys([name, *revised])), (name,) if old else ()
    since = task.waiting_since if task.requests else now
    after = replace(after, requests={**after.requests, name: request}, waiting_since=since)
    return Step(after, tuple(Notice("request", other) for other in revised), reworded=reworded)


def _resolution(task: Task, event: Event, resolved_as: str, now: float) -> Step:
    name = event.request_id
    if resolved_as in (event.outcome, ENDED):
        return Step(task)
    if resolved_as:
        message = f"Request {name} was resolved as {resolved_as}, so it cannot be {event.outcome}."
        raise AanError(message, "resolution_conflict")
    if name not in task.requests:
        raise AanError(f"Task {task.task_id} has no request {name}. See `aan status`.", "unknown_request")
    left = dict(task.requests)
    closed = left.pop(name)
    after = replace(task, requests=left, summary="", action_url="", observed_at=now)
    if not left:
        after = replace(after, status="unknown", independent_work=False)
    notice = Notice("cleared", name, event.outcome)
    return Step(after, (notice,), (closed,), event.outcome, wait=None if left else _wait(task, now))


def _status(task: Task, event: Event, is_new: bool, now: float) -> Step:
    gives_up = event.status in ("failed", "cancelled")
    if task.requests and event.status not in WAITING and not gives_up:
        raise AanError(
            f"Task {task.task_id} cannot be {event.status} while it waits for a person. Resolve its"
            f" requests first ({clip(', '.join(task.requests), 200)}), or report failed or cancelled.",
            "pending_human_requests",
        )
    if task.status in TERMINAL and event.status != task.status:
        raise _terminal(task)
    after, revised = _reported(replace(task, requests={}) if gives_up else task, event, now)
    if not is_new and after == replace(task, observed_at=now):
        return Step(after)
    after = replace(after, reports=task.reports + 1, reported_at=now)
    notices = tuple(Notice("request", name) for name in revised) or (Notice("status"),)
    if gives_up and task.requests:
        return Step(after, notices, tuple(task.requests.values()), ENDED, wait=_wait(task, now))
    return Step(after, notices)


def _reported(task: Task, event: Event, now: float) -> tuple[Task, list[str]]:
    """The task as the event describes it, and the requests that gain a revision by that."""
    moved = (event.status, event.independent_work) != (task.status, task.independent_work)
    pending = task.requests.items() if moved else ()
    revised = {name: replace(old, revision=old.revision + 1, updated_at=now) for name, old in pending}
    after = replace(
        task,
        status=event.status,
        independent_work=event.independent_work,
        summary=event.summary,
        action_url=event.action_url,
        observed_at=now,
        requests=revised or task.requests,
    )
    return after, list(revised)


def _terminal(task: Task) -> AanError:
    message = f"Task {task.task_id} has ended as {task.status}. Give a new run a new task_id."
    return AanError(message, "task_already_terminal")


def _wait(task: Task, now: float) -> Wait:
    return Wait(task.waiting_since, now, _what(next(iter(task.requests.values()))))


def _what(request: Request) -> str:
    return request.action.kind if request.action else ""


def in_inbox(before: Session | None, task: Task, now: float) -> Change:
    """The task as a row of the inbox, with the notice that the attention policy should weigh."""
    before = before or Session(id=task_reference(task.task_id), source=WORKFLOW, session_id=task.task_id)
    requests = task.requests.values()
    needs = [Need("request", task.status, r.opened_at, (r.mark,), _what(r)) for r in requests]
    if _is_result(task):
        needs = [Need("result", task.status, task.reported_at, (f"#{task.reports}",))]
    summary = task.summary or next((r.summary for r in requests if r.summary), "")
    session = replace(
        before,
        title=clip(f"{summary} ({task.task_id})" if summary else task.task_id, TITLE_LENGTH),
        link=task.action_url or next((r.action_url for r in requests if r.action_url), ""),
        state=task.status,
        activity_at=task.observed_at,
        turn_at=task.started_at,
        stale_at=task.stale_at,
    )
    change = attend(session, needs, now)
    # An agent's prompts share one screen, so one notice serves them all. A task's requests each have
    # their own steps and link, so a second one alerts even while the first is unread.
    new = (need for need in change.session.requests if need.revision > before.revision)
    return replace(change, announce=change.announce or next(new, None))


def _is_result(task: Task) -> bool:
    """Its status is news in itself. A task can be stuck without having anything to ask."""
    return not task.requests and task.status in (*WAITING, "completed", "failed")

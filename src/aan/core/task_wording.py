"""The text of a task's notices. It is generic unless the producer opted in to more."""

import time

from msgspec import Struct

from aan.core.events import WAITING, Action
from aan.core.tasks import Notice, Request, Task, request_reference, task_reference

_TITLES = {"request": "Human input needed", "cleared": "Human-input request cleared"}
_CAVEATS = {
    "request": "This notice approves nothing. Respond where the task asks for it.",
    "cleared": "A cleared request does not mean that it was approved, or that the task has finished.",
    "status": "This is what the task reported. aan has not checked it.",
}


class OptIns(Struct, frozen=True, omit_defaults=True):
    summary: bool = False
    action: bool = False


class Wording(Struct, frozen=True):
    title: str
    body: str
    urgent: bool = False
    reply_reference: str = ""
    reply_revision: int = 0


def word(task: Task, notice: Notice, channel: str, opt_ins: OptIns) -> Wording:
    request = task.requests[notice.request_id] if notice.kind == "request" else None
    about = request or task
    reference = task_reference(task.task_id)
    title = _TITLES.get(notice.kind) or f"Agent task: {task.status}"
    urgent = bool(request) or task.status == "failed"
    lines = [f"Outcome: {notice.outcome}" if notice.outcome else f"Status: {task.status}"]
    if task.status in WAITING:
        lines.append(f"Other work continues: {'yes' if task.independent_work else 'no'}")
    if len(task.requests) > bool(request):
        lines.append(f"Open requests: {len(task.requests)}")
    if opt_ins.summary and about.summary:
        lines.append(f"Summary: {about.summary}")
    if about.action_url:
        lines.append(f"Link: {about.action_url}")
    if channel == "desktop":  # a banner stays on this machine, and shows only its first few lines
        return Wording(title, "\n".join([f"{task.task_id} ({reference})", *lines]), urgent)
    reported = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(task.observed_at))
    lines[:0] = [f"Task reference: {reference}", f"Reported: {reported}"]
    if channel != "stdout":  # mail programs thread by subject
        title += f" [{reference}]"
    reply = ("", 0)
    if channel == "email" and opt_ins.action and request and request.action:
        asked = request_reference(task.task_id, request.request_id)
        lines += _action(request, request.action, asked)
        reply = (asked, request.revision) if request.action.reply_prompt else reply
    lines += [f"Details: aan status --task {reference}", _CAVEATS[notice.kind]]
    return Wording(title, "\n".join(lines), urgent, *reply)


def _action(request: Request, action: Action, reference: str) -> list[str]:
    lines = [
        "",
        f"Action: {action.kind}",
        f"Request reference: {reference}",
        f"Revision: {request.revision}",
        *(f"{number}. {step}" for number, step in enumerate(action.steps, 1)),
    ]
    if action.completion_hint:
        lines.append(f"When it is done: {action.completion_hint}")
    if action.reply_prompt:
        lines += [
            "",
            f"Question: {action.reply_prompt}",
            "Press Reply and type your answer. You may start it with this line, but need not:",
            f"AAN-REPLY {reference} {request.revision}",
        ]
    return [*lines, "", "Never send a password, a one-time code, a token or any other secret by email.", ""]

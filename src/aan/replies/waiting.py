"""Lets a script block until a person has answered."""

import math
import time

from aan.context import Context
from aan.errors import AanError
from aan.replies import notices, polling
from aan.store import replies
from aan.system import locks, mailservers
from aan.workflows import requests

_GLANCE = 0.1


def wait(
    ctx: Context,
    task_id: str | None = None,
    request_id: str | None = None,
    timeout: float | None = None,
    consume: bool = True,
) -> replies.Reply:
    """The oldest reply that nobody has consumed. Of several waiters, only one gets it.

    Raises `reply_timeout` after `timeout` seconds, and at once when no reply can come any more.
    """
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    next_poll = time.monotonic() if polling.is_set_up(ctx.settings, ctx.env) else math.inf
    trouble = ""
    while not (reply := _take(ctx, task_id, request_id, consume)):
        _check_open(ctx, task_id, request_id)
        now = time.monotonic()
        if now >= next_poll:
            trouble, pause = _poll(ctx, min(mailservers.TIMEOUT, max(5, deadline - now)))
            is_last = now >= deadline or pause == math.inf  # there is one last look when the time is up
            next_poll = math.inf if is_last else min(time.monotonic() + pause, deadline)
        elif now >= deadline:
            cause = _silence(ctx, task_id, request_id) or trouble
            raise AanError(f"No reply came in time. {cause}".strip(), "reply_timeout")
        else:
            time.sleep(min(_GLANCE, deadline - now))
    return reply


def _take(ctx: Context, task_id: str | None, request_id: str | None, consume: bool) -> replies.Reply | None:
    if not (reply := replies.oldest_unconsumed(ctx.db, task_id, request_id)) or not consume:
        return reply
    with ctx.transaction() as db:
        if reply := replies.oldest_unconsumed(db, task_id, request_id):
            replies.consume(db, reply.id, ctx.clock())
        return reply and replies.get(db, reply.id)


def _poll(ctx: Context, timeout: float) -> tuple[str, float]:
    """What went wrong, and how long to leave the mailbox alone."""
    try:
        polling.poll(ctx, timeout)
    except AanError as error:
        if error.code not in polling.NEEDS_A_PERSON:
            return str(error), polling.source(ctx.settings, ctx.env).interval
        if not locks.is_held(ctx.paths.service_lock):  # the service may have settings that work
            raise
        return str(error), math.inf
    return "", polling.source(ctx.settings, ctx.env).interval


def _questions(ctx: Context, task_id: str | None, request_id: str | None) -> list[requests.Request]:
    asked = requests.awaiting_reply(ctx)
    return [r for r in asked if task_id in (None, r.task_id) and request_id in (None, r.request_id)]


def _silence(ctx: Context, task_id: str | None, request_id: str | None) -> str:
    """The cause, if it is on this side."""
    references = [requests.reference(r.task_id, r.request_id) for r in _questions(ctx, task_id, request_id)]
    if references and not any(sent.accepted for one in references for sent in notices.named(ctx, one)):
        return "No email has gone out with the question. `aan why` and the task's id say why."
    if not polling.is_set_up(ctx.settings, ctx.env):
        return "No mailbox is set up here to read replies from: `aan channel add imap` does that."
    return ""


def _check_open(ctx: Context, task_id: str | None, request_id: str | None) -> None:
    if task_id is None:
        return
    asked = _questions(ctx, task_id, None) if request_id is None else [_question(ctx, task_id, request_id)]
    if not asked:
        problem = f"No task with the id {task_id!r} has an open request with a `reply_prompt`."
        raise AanError(f"{problem} See `aan status`.", "no_reply_expected")
    if not any(request.includes_action for request in asked):
        problem = (
            f"Request {asked[0].request_id!r} was emitted without --include-action, so its email asks"
            " nothing. Ask again with that option, under a new request_id."
        )
        raise AanError(problem, "no_reply_expected")


def _question(ctx: Context, task_id: str, request_id: str) -> requests.Request:
    request = requests.by_reference(ctx, requests.reference(task_id, request_id))
    if not request:
        problem = f"Task {task_id!r} has no request {request_id!r}. Emit it before you wait for its reply."
        raise AanError(problem, "unknown_request")
    if not request.pending:
        raise AanError(
            f"Request {request_id!r} is closed, so no reply will come.", "request_already_resolved"
        )
    if not request.reply_prompt:
        problem = f"Request {request_id!r} takes no reply. Give its action a `reply_prompt`."
        raise AanError(problem, "no_reply_expected")
    return request

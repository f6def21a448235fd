"""Retention, and what `aan doctor` says of workflows."""

import re
import sys

from aan.context import Context
from aan.core import durations
from aan.core.attention import attend
from aan.core.checks import Check
from aan.core.events import TERMINAL
from aan.errors import AanError
from aan.inbox import changes
from aan.store import outbox, replies, sessions, workflows
from aan.workflows import access, routing

ABANDONED_AFTER = 86400.0
"""Seconds of silence after which the doctor points out a task that has not ended."""


def prune(ctx: Context) -> None:
    """A task that has been silent for `keep_sessions` goes, even if it left requests open."""
    now = ctx.clock()
    before = now - ctx.settings.keep_sessions
    with ctx.transaction() as db:
        if silent := workflows.silent(db, before):
            rows = sessions.get_many(db, silent).values()
            changes.commit(ctx, [attend(row, (), now) for row in rows if row.unread], "the task expired")
            for key, record in workflows.get_many(db, silent).items():
                outbox.supersede(db, [*queued.deliveries for queued in record.queued.values()])
                for name in silent[key].requests:
                    replies.mark_obsolete(db, silent[key].task_id, name)
            sessions.delete(db, silent)
            workflows.delete(db, silent)
        workflows.prune(db, before)


def checks(ctx: Context) -> list[Check]:
    return [_token(ctx), *_hosts(ctx), *_opt_ins(ctx), *_abandoned(ctx)]


def _token(ctx: Context) -> Check:
    name, path = "event token", access.token_file(ctx)
    try:
        found = access.existing_token(ctx)
    except AanError as error:
        return Check(name, "error", "The service cannot start with this token.", str(error))
    if access.VARIABLE in ctx.env:
        return Check(name, "ok", f"/v1 takes the token in {access.VARIABLE}.")
    if not found:
        return Check(name, "ok", f"The service will generate the token for /v1 in {path}.")
    if sys.platform != "win32" and path.stat().st_mode & 0o077:
        fix = "Delete it and restart the service, to get a new one."
        return Check(name, "warning", f"Other users can read {path}.", fix)
    return Check(name, "ok", f"/v1 takes the token in {path}.")


def _hosts(ctx: Context) -> list[Check]:
    fix = "List bare, whole host names in AAN_ACTION_HOSTS, such as github.com."
    return [
        Check("event links", "warning", f"The allowed host {host!r} can match no link.", fix)
        for host in sorted(routing.action_hosts(ctx))
        if re.search(r"[/*\s]|^[^:]*:\d+$", host)
    ]


def _opt_ins(ctx: Context) -> list[Check]:
    return [
        Check("event notices", "warning", f"{name} is off: only the value 1 turns it on.", f"Set {name}=1.")
        for name in ("AAN_INCLUDE_SUMMARY", "AAN_INCLUDE_ACTION")
        if ctx.env.get(name, "").lower() in ("true", "yes", "on")
    ]


def _abandoned(ctx: Context) -> list[Check]:
    now = ctx.clock()
    silent = workflows.silent(ctx.db, now - ABANDONED_AFTER).values()
    if not (left := [task for task in silent if task.status not in TERMINAL]):
        return []
    oldest = min(left, key=lambda task: task.observed_at)
    others = f", and {len(left) - 1} more for over a day" if len(left) > 1 else ""
    finding = (
        f"Task {oldest.task_id} has been silent for {durations.brief(now - oldest.observed_at)}{others}."
    )
    return [
        Check("tasks", "note", finding, f"If its producer is gone, run: aan emit --cancel {oldest.task_id}")
    ]

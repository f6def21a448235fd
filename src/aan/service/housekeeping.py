"""Bounds everything that grows."""

import importlib
import os
import threading
import time
from contextlib import suppress

from msgspec.structs import replace

from aan.context import Context
from aan.store import database
lazy from aan.store import cursors, retention, sessions

FIRST_PAUSE = 30.0
INTERVAL = 3600.0
UNSERVED_INTERVAL = 86400.0
MOST_WAITS = 200_000
PRUNERS = (
    "aan.delivery.upkeep",
    "aan.workflows.upkeep",
    "aan.replies.inbox",
    "aan.relay.remotes",
    "aan.inbox.bindings",
    "aan.service.login",
)
"""Modules with a `prune(ctx)`."""


def run(ctx: Context, stop: threading.Event) -> None:
    """A clock that has just leapt ahead may be wrong, and would age everything. It gets an hour to return."""
    pause, offset = FIRST_PAUSE, ctx.clock() - time.monotonic()
    while not stop.wait(pause):
        pause, before, offset = INTERVAL, offset, ctx.clock() - time.monotonic()
        if offset - before < 86400:
            prune(ctx)


def prune_if_due(ctx: Context) -> None:
    """For the end of a command, so that the bounds also hold for someone who never runs the service."""
    last = database.get(ctx.db, "pruned_at") or database.get(ctx.db, "history_before")
    if abs(ctx.clock() - last) > UNSERVED_INTERVAL:
        prune(ctx)


def prune(ctx: Context) -> None:
    now = ctx.clock()
    # A sweep forgets the files that it no longer finds, but not those of a folder that is no longer swept.
    gone = [path for path in cursors.below_roots(ctx.db) if not os.path.lexists(path)]
    with ctx.transaction() as db:
        database.put(db, "pruned_at", now)
        cursors.forget(db, gone)
        retention.prune_waits(db, MOST_WAITS)
        if expired := retention.expired_sessions(db, now - ctx.settings.keep_sessions):
            sessions.delete(db, expired)
        if not ctx.settings.titles and (titled := sessions.titled(db)):
            sessions.save(db, [replace(session, title="") for session in titled])
    with suppress(FileNotFoundError), os.scandir(os.path.join(ctx.paths.spool, "drafts")) as drafts:
        for draft in drafts:  # from hooks that were killed
            with suppress(OSError):
                if abs(now - draft.stat().st_mtime) > INTERVAL:
                    os.unlink(draft)
    for module in PRUNERS:
        importlib.import_module(module).prune(ctx)

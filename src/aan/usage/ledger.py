"""Brings the ledger up to date with the agents' files."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing

from aan.context import Context
from aan.store import database, glance, usage, usage_report
from aan.usage import catalog, discovery
lazy from aan.inbox import ingest, listing, scanning
lazy from aan.usage import importing, workers
lazy from aan.usage.workers import Helpers

Progress = Callable[[int, int], None]
"""Is told the bytes that have been read, and the bytes to read."""


LONG_IMPORT = 48 * 1024 * 1024
"""Bytes. Less than this is read in the time that another Python takes to start."""


def update(ctx: Context, progress: Progress | None = None, alone: bool = False) -> None:
    """Read what is new. With nothing new, it costs a `stat` for each file.

    A long import uses several cores, unless `alone`. The service leaves all reading to a child process,
    which takes the memory with it when it ends.
    """
    edition, may_share = database.get(ctx.db, usage.EDITION), not (alone or ctx.is_service)
    with ExitStack() as stack:
        helpers = _helpers(ctx, stack) if may_share and edition is None else None  # they start while we look
        changed, gone = discovery.changes(ctx)
        if gone:
            with ctx.transaction() as db:
                usage.forget_files(db, gone)
        if not changed and edition == catalog.edition():
            return
        if ctx.is_service:
            workers.delegate(ctx, progress)
            return
        is_long = may_share and sum(size for _, _, size in changed) >= LONG_IMPORT
        helpers = helpers or _helpers(ctx, stack) if is_long else None
        importing.run(ctx, changed, progress or (lambda done, total: None), helpers)


def _helpers(ctx: Context, stack: ExitStack) -> Helpers:
    helpers = stack.enter_context(closing(Helpers(ctx)))
    helpers.start(1)
    return helpers


def catch_up(ctx: Context, progress: Progress | None = None, titles: bool = False) -> None:
    """What a report does first. The inbox has the titles, the waits, and who started some agents' sessions.

    Its own first import takes longer than the ledger's, so it reads only what can change the report.
    """
    update(ctx, progress)
    unplaced, is_in_use = usage_report.sources_without_origin(ctx.db), glance.last_pass(ctx.db)[0]
    if titles or os.listdir(ctx.paths.ready) or (is_in_use and (unplaced or usage_report.any_live(ctx.db))):
        listing.refresh(ctx)
    elif unplaced and not ctx.is_service:
        ingester = ingest.Ingester(ctx)
        trees = [tree for tree in ingester.trees if tree.source in unplaced]
        news = [item.path for tree in trees for item in scanning.changes(ctx.db, tree, tree.root, 0, True)]
        ingester.run(news, check=False)

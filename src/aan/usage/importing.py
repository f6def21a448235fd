"""Reads the files that have changed into the ledger. One import runs at a time."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from aan.context import Context
from aan.errors import AanError
from aan.store import usage
from aan.system import locks
from aan.usage import sources
from aan.usage.booking import Clerk
from aan.usage.discovery import Source
lazy from aan.usage.workers import Helpers

LOCK_WAIT = 900.0


def run(
    ctx: Context, changed: list[Source], progress: Callable[[int, int], None], helpers: Helpers | None
) -> None:
    total, done, clerk = sum(size for _, _, size in changed), [0], Clerk(ctx, shared=bool(helpers))

    def advance(size: int) -> None:
        done[0] += size
        progress(sum(done), total)

    def read(jobs: Iterable[list[Source]]) -> None:
        for job in jobs:
            sources.read(clerk, job, advance)
        clerk.flush()

    progress(0, total)
    lock = locks.Lock(os.path.join(ctx.paths.state, "usage.lock"))
    if not lock.acquire(LOCK_WAIT):
        message = "Another aan process has been importing usage for 15 minutes. Is it suspended?"
        raise AanError(message, "usage_busy")
    try:
        with usage.importing(ctx.db):
            clerk.reprice()
            if helpers:
                with _checkpoints(ctx):
                    helpers.share(changed, read, done)
            else:
                read([changed])
    finally:
        lock.release()
    progress(total, total)


@contextmanager
def _checkpoints(ctx: Context) -> Iterator[None]:
    """Wait for the disk in a thread meanwhile. Left to the end, that is a tenth of a first report."""
    stop = threading.Event()

    def keep_up() -> None:
        with closing(ctx), suppress(sqlite3.Error):  # the import's own writes will report it
            while not stop.is_set():
                stop.wait(0.25)
                usage.checkpoint(ctx.db)

    threading.Thread(target=keep_up).start()
    try:
        yield
    finally:
        stop.set()  # its last round runs while the report is being built

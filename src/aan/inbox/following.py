"""Does the inbox's work in threads, for a front end that runs outside the service."""

import threading
from collections.abc import Callable

from aan.context import Context
from aan.inbox import listing
from aan.store import faults, sessions

INTERVAL = 0.4
AGEING = 5.0
"""Seconds between calls while nothing changes. Waits grow, and sessions come into sight, with time alone."""


def follow(
    ctx: Context, stop: threading.Event, show: Callable[[], None], fail: Callable[[str], None]
) -> None:
    """Call `show` now and after each change, until `stop`. It catches up by itself if no service runs."""
    seen = None
    try:
        while not stop.is_set():
            try:
                listing.refresh(ctx)
                if seen != (seen := (sessions.last_seq(ctx.db), ctx.clock() // AGEING)):
                    show()
            except faults.FORESEEN as error:
                seen = None
                fail(str(error))
            stop.wait(INTERVAL)
    finally:
        ctx.close()


def attempt(ctx: Context, work: Callable[[], None], fail: Callable[[str], object]) -> None:
    """Returns at once, because a jump can take seconds. The process does not end before `work` does."""

    def run() -> None:
        try:
            work()
        except faults.FORESEEN as error:
            fail(str(error))
        finally:
            ctx.close()

    threading.Thread(target=run, daemon=False).start()

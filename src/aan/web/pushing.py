"""Tells open pages that something changed, as server-sent events. They then ask for what they show."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from aan.context import Context
from aan.web import access, guard

PULSE = 30.0
"""Seconds between events when nothing is committed. Time alone ends a snooze or makes a row stale."""
GAP = 0.02
"""Commits that come closer together than this share an event."""


async def changes(ctx: Context, request: Request) -> Response:
    events = () if request.method == "HEAD" else _events(ctx, guard.key(ctx, request))
    return StreamingResponse(events, media_type="text/event-stream")


async def _events(ctx: Context, key: str) -> AsyncIterator[bytes]:
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def listener() -> None:
        if not changed.is_set():
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(changed.set)

    ctx.listeners.append(listener)
    try:
        while access.admits(ctx, key):
            changed.clear()
            yield b"data: changed\n\n"
            await asyncio.sleep(GAP)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), PULSE)
    finally:
        ctx.listeners.remove(listener)

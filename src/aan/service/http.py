"""The HTTP server on loopback. It is imported when the first client connects, as it may never have one."""

import select
import socket
import threading
from collections.abc import Callable

from aan.context import Context
from aan.workflows import access, routing
lazy from aan.service import server


def prepare(ctx: Context, listener: socket.socket) -> Callable[[Context, threading.Event], None]:
    """Check the settings, and return what serves until it is told to stop."""
    routing.choose(ctx)
    token = access.token(ctx)

    def run(ctx: Context, stop: threading.Event) -> None:
        _wait_for_client(listener, stop)
        if not stop.is_set():
            server.run(ctx, listener, token, stop)

    return run


def _wait_for_client(listener: socket.socket, stop: threading.Event) -> None:
    stopped, other_end = socket.socketpair()

    def close_on_stop() -> None:
        with other_end:
            stop.wait()

    threading.Thread(target=close_on_stop, name="http", daemon=True).start()
    with stopped:
        select.select([listener, stopped], [], [])

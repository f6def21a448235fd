"""Starts the parts of the service, and stops them."""

import importlib
import logging
import os
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aan.context import Context
from aan.errors import AanError
from aan.inbox import setup
from aan.inbox.repair import repair
from aan.service.supervision import Part, Supervisor
from aan.service.watching import Watcher
from aan.store import faults
from aan.system import locks
from aan.system.paths import identity
lazy from aan.delivery import routing
lazy from aan.service import http

STOP_WAIT = 2.0
PARTS = {
    "delivery": "aan.delivery.dispatcher",
    "workflows": "aan.workflows.routing",
    "replies": "aan.replies.polling",
    "relay": "aan.relay.links",
    "usage": "aan.usage.upkeep",
    "housekeeping": "aan.service.housekeeping",
}
"""Modules whose `run(ctx, stop)` gets a thread. It may return when it has nothing to do."""

log = logging.getLogger("aan")


def running_port(ctx: Context) -> int | None:
    """The port of the service that runs on this database, if one does."""
    with suppress(OSError, ValueError):
        if locks.is_held(ctx.paths.service_lock):
            return int(Path(ctx.paths.port).read_text("ascii"))
    return None


def serve(
    ctx: Context,
    port: int | None,
    stop: threading.Event,
    ready: Callable[[int], None] = lambda port: None,
    say: Callable[[str], None] = log.error,
) -> None:
    """Run until `stop`. A damaged database is set aside and a deleted one made anew, and the alerts go on."""
    first = True
    try:
        ctx.db  # noqa: B018
    except sqlite3.DatabaseError as error:
        if not faults.is_damage(error):
            raise
        say(repair(ctx) or str(error))
    while not stop.is_set():
        with running(ctx, port) as port:
            database = identity(ctx.paths.database)
            if first:
                ready(port)
            while not stop.wait(2) and not ctx.fatal and identity(ctx.paths.database) == database:
                pass
        ctx.close()
        if ctx.fatal:
            say(repair(ctx) or str(ctx.fatal))
        elif not stop.is_set():
            say(f"{ctx.paths.database} was replaced or removed, so the service starts afresh.")
        first, ctx.fatal = False, None


@contextmanager
def running(ctx: Context, port: int | None = None) -> Iterator[int]:
    """Runs the service in threads of this process, and gives the port that it listens on."""
    ctx.db  # noqa: B018 - a fault in it, or in the settings, is reported now and not from a thread
    routing.configured(ctx)
    lock = locks.Lock(ctx.paths.service_lock)
    if not lock.acquire(0.5):
        where = f", on port {other}" if (other := running_port(ctx)) else ""
        raise AanError(f"The service is running already{where}.", "already_running")
    stop, watcher = threading.Event(), Watcher(ctx)
    threads: list[threading.Thread] = []
    try:
        Path(ctx.paths.port).unlink(missing_ok=True)  # an earlier service's
        with _listen(ctx.settings.port if port is None else port) as listener:
            port = int(listener.getsockname()[1])
            ctx.is_service = True
            with suppress(OSError):  # `aan doctor` runs the hooks, and reports one that is broken
                setup.refresh_hook(ctx)
            parts: dict[str, Part] = {
                "ingest": lambda _, stop: watcher.run(stop),
                "http": http.prepare(ctx, listener),
            }
            parts |= {name: importlib.import_module(module).run for name, module in PARTS.items()}
            try:
                for name, part in parts.items():
                    run = Supervisor(ctx, name, part, vital=name == "ingest").run
                    threads.append(threading.Thread(target=run, args=(stop,), name=name, daemon=True))
                    threads[-1].start()
                Path(ctx.paths.port).write_text(str(port), "ascii")
                yield port
            finally:
                stop.set()
                watcher.wake.set()
                ctx.changed()
                deadline = time.monotonic() + STOP_WAIT
                for thread in filter(threading.Thread.is_alive, threads):
                    thread.join(max(0.0, deadline - time.monotonic()))
    finally:
        ctx.is_service = False
        lock.release()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise AanError(f"{port} is not a port. Choose one from 0 to 65535.", "invalid_port")
    try:
        return socket.create_server(("127.0.0.1", port), backlog=512)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise AanError(
            f"Port {port} cannot be used: {cause}. Choose another with --port.", "port_unavailable"
        ) from None

"""The event loop behind the port: `/v1`, and the page's routes for everything else."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from uvicorn.config import Config
from uvicorn.loops.auto import auto_loop_factory
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState
lazy from starlette.applications import Starlette
lazy from starlette.responses import Response
lazy from starlette.types import ASGIApp, Receive, Scope, Send

from aan.context import Context
from aan.service import api
from aan.service.api import Answer, Reply
from aan.service.connection import Connection, Operations
lazy from aan.web.app import routes

LAST_WRITE = 0.5
"""Seconds for which a stop waits, so that events that are being stored get their answers."""


def run(ctx: Context, listener: socket.socket, token: str, stop: threading.Event) -> None:
    with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:  # uvloop, where there is one
        runner.run(_serve(ctx, listener, token, stop))


async def _serve(ctx: Context, listener: socket.socket, token: str, stop: threading.Event) -> None:
    """`uvicorn.Server` is not used: it wakes ten times a second, and waits for open streams when it stops."""
    loop = asyncio.get_running_loop()

    def finish(answers: Iterable[tuple[Reply, Answer]]) -> None:
        for reply, answer in answers:
            reply(answer)

    def get(reply: Reply) -> None:
        loop.run_in_executor(None, api.report, ctx).add_done_callback(lambda done: reply(done.result()))

    writer = api.Writer(ctx, partial(_from_thread, loop, finish))
    config = Config(
        _Page(ctx), interface="asgi3", ws="none", lifespan="off", proxy_headers=False, server_header=False,
        log_config=None, log_level="error", access_log=False,
    )  # fmt: skip
    page = partial(_PageProtocol, config, ServerState())
    connections: set[Connection] = set()
    connect = partial(Connection, Operations(token, writer.submit, get, page), connections)
    # asyncio closes the socket that it is given, and this part may be started again.
    server = await loop.create_server(connect, sock=listener.dup(), backlog=socket.SOMAXCONN)
    written = _in_thread(loop, writer.run)
    try:
        await _in_thread(loop, stop.wait).wait()
    finally:
        server.close()
        writer.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(written.wait(), LAST_WRITE)
        for connection in list(connections):
            connection.transport.abort()
        await asyncio.sleep(0)


def _in_thread(loop: asyncio.AbstractEventLoop, work: Callable[[], object]) -> asyncio.Event:
    """The event is set when the work ends. Unlike an executor's thread, this one cannot delay an exit."""
    done = asyncio.Event()

    def run() -> None:
        work()
        _from_thread(loop, done.set)

    threading.Thread(target=run, name="http", daemon=True).start()
    return done


def _from_thread(loop: asyncio.AbstractEventLoop, call: Callable[..., None], *arguments: object) -> None:
    with suppress(RuntimeError):  # the loop has closed
        loop.call_soon_threadsafe(call, *arguments)


class _PageProtocol(HttpToolsProtocol):
    def __init__(self, config: Config, state: ServerState, answered: Callable[[], None]) -> None:
        super().__init__(config, state, {})
        self._answered = answered

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self.loop.call_soon(self._answered)


class _Page:
    """The web inbox, which is imported when someone first opens it."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._app: ASGIApp | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._loading:
            self._app = self._app or await asyncio.to_thread(self._load)
        with suppress(asyncio.CancelledError):  # a stop; uvicorn would log it as a fault
            await self._app(scope, receive, send)

    def _load(self) -> ASGIApp:
        app = Starlette(routes=routes(self._ctx))
        app.router.default = Response(api.NOT_FOUND.body(), 404, api.HEADERS, "application/json")
        return app

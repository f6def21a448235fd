"""One client's connection: uvicorn's, with deadlines, and with `/v1` answered ahead of ASGI.

The contract names a status for requests that uvicorn's parser rejects before any application sees them,
such as one with a malformed Content-Length.
"""

from __future__ import annotations

import asyncio
import io
import re
from collections.abc import Callable, Iterable
from http import client
from typing import Any

from msgspec import Struct
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from aan.service import api
from aan.service.api import Answer, Reply

DEADLINE = 4.0
"""Seconds in which a client must send its whole request, and again to take an answer from `/v1`."""
LARGEST_HEAD = 65536

_REQUEST_LINE = re.compile(rb"([A-Za-z-]{1,32}) (\S+) HTTP/1\.\d\r?\n")
_is_api = re.compile(rb"/v1(?:[/?]|$)").match


class Operations(Struct, frozen=True):
    token: str
    post: Callable[[bytes, Reply], None]
    get: Callable[[Reply], None]


class _Taken(Exception):
    """Stops the parser, which reports it through `send_400_response`."""


def _malformed(status: int, message: str) -> Answer:
    return api.refusal(status, "malformed_http_request", message)


def _by_name(headers: Iterable[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """A repeated header becomes a list, which passes for no token, host or length."""
    joined: dict[bytes, bytes] = {}
    for name, value in headers:
        joined[name] = joined[name] + b"," + value if name in joined else value
    return joined


class Connection(HttpToolsProtocol):
    def __init__(self, operations: Operations, **options: Any) -> None:
        super().__init__(**options)
        self._operations = operations
        self._timer: asyncio.TimerHandle | None = None
        self._head: bytes | None = b""
        """What has come of the request, until its head is complete."""
        self._body: bytes | None = None
        """What has come of an event, until it is complete."""
        self._length = 0
        self._taken = False
        """The request is ours to answer and not the page's. Nothing follows it on this connection."""
        self._complete = self._answered = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expire_in(DEADLINE)

    def connection_lost(self, exc: Exception | None) -> None:
        self._expire_in(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._taken:
            self._read_event(data)
            return
        if self._head is not None:
            self._head += data
        if not self._timer:
            self._expire_in(DEADLINE)
        super().data_received(data)
        if self._head and len(self._head) > LARGEST_HEAD:
            self._answer(_malformed(431, f"The request's head is over {LARGEST_HEAD} bytes."))

    def eof_received(self) -> bool:  # type: ignore[override]
        """True keeps the connection open: `nc` and its kin stop sending, and then wait for the answer."""
        if self._body is not None:
            self._answer(api.INCOMPLETE)
        elif self._head:
            self._answer(_malformed(400, "The request ends inside its head."))
        return self._taken and not self._answered

    def on_headers_complete(self) -> None:
        received, self._head = self._head or b"", None
        headers, method = _by_name(self.headers), self.parser.get_method()
        if not _is_api(self.url):
            if refused := api.check_host(headers):
                self._answer(refused)
            else:
                super().on_headers_complete()
        elif refused := api.check(method, self.url, headers, self._operations.token):
            self._answer(refused)
        elif method == b"GET":
            self._taken = self._complete = True
            self._operations.get(self._answer)
        else:
            self._taken, self._body, self._length = True, b"", int(headers[b"content-length"])
            if self.expect_100_continue:
                self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self._read_event(received.partition(b"\r\n\r\n")[2])
        if self._taken:
            raise _Taken

    def on_message_complete(self) -> None:
        self._head = b""
        self._expire_in(None)  # the page's event stream has no end
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        """The parser stopped at the first fault, so the head is read again to give the checks their order."""
        if self._taken:
            return
        head, refused = self._head or b"", None
        if (line := _REQUEST_LINE.match(head)) and _is_api(line[2]):
            try:
                found = client.parse_headers(io.BytesIO(head[line.end() :]))
            except client.HTTPException:
                found = None
            if found is not None and not found.defects:
                pairs = ((k.lower().encode("latin-1"), v.encode("latin-1")) for k, v in found.raw_items())
                refused = api.check(line[1], line[2], _by_name(pairs), self._operations.token)
        self._answer(refused or _malformed(400, "This is not an HTTP/1.1 request."))

    def _read_event(self, data: bytes | memoryview) -> None:
        """The parser skips the body of a request that offers an upgrade, as Java's client does by default."""
        if self._body is not None:
            self._body += data
            if len(self._body) >= self._length:
                body, self._body, self._complete = self._body[: self._length], None, True
                self._operations.post(body, self._answer)

    def _answer(self, answer: Answer) -> None:
        if self._answered or self.transport.is_closing():
            return
        self._taken = self._answered = True
        self._head = self._body = None
        self.transport.write(answer.wire())
        if self._complete:
            self.transport.close()
        else:  # closing on unread data resets the connection, and the client would lose the answer
            self.transport.write_eof()
        if not self._complete or self.transport.get_write_buffer_size():
            self._expire_in(DEADLINE)

    def _expire_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self.loop.call_later(seconds, self._expire)

    def _expire(self) -> None:
        if self._body is not None:
            self._answer(api.INCOMPLETE)
        elif self._head:
            self._answer(_malformed(408, f"The request took over {DEADLINE:g} seconds to arrive."))
        elif self._answered or not self._complete:
            self.transport.abort()

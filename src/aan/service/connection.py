"""One client's connection. It answers `/v1` itself, and passes any other request on to the page's server.

The contract names a status for requests that an HTTP server rejects before any application sees them, such
as one with a malformed Content-Length.
"""

import asyncio
import re
from collections.abc import Callable
from typing import cast

from msgspec import Struct

from aan.service import api
from aan.service.api import Answer, Reply

DEADLINE = 4.0
"""Seconds in which a client must send its whole request, and again to take an answer from `/v1`."""
LARGEST_HEAD = 65536

_HEADER = rb"([\w!#$%&'*+.^`|~-]++):([^\r\n\0]*+)\r?\n"
_headers = re.compile(_HEADER).findall
_head = re.compile(rb"([A-Za-z-]{1,32}) (\S++) HTTP/1\.\d\r?\n((?:%b)*)\r?\n" % _HEADER).match
_is_not_http = re.compile(rb"(?s)(?![A-Za-z])|.*?\n\r?\n|(?!\S++ \S++ HTTP/1)[^\n]*+\n").match
"""For a start that `_head` does not match. Without these signs, the rest may yet come."""
_upgrade = re.compile(rb"(?im)^upgrade:.*\n")
_is_api = re.compile(rb"/v1(?:[/?]|$)").match


class Operations(Struct, frozen=True):
    token: str
    post: Callable[[bytes, Reply], None]
    get: Callable[[Reply], None]
    page: Callable[[Callable[[], None]], asyncio.Protocol]
    """Takes what to call after each of its answers."""


def _malformed(status: int, message: str) -> Answer:
    return api.refusal(status, "malformed_http_request", message)


def _by_name(lines: bytes) -> dict[bytes, bytes]:
    """A repeated header becomes a list, which passes for no token, host or length."""
    joined: dict[bytes, bytes] = {}
    for written, padded in _headers(lines):
        name, value = written.lower(), padded.strip()
        joined[name] = joined[name] + b"," + value if name in joined else value
    return joined


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, operations: Operations, everyone: set[Connection]) -> None:
        self._operations, self._everyone = operations, everyone
        self._page: asyncio.Protocol | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._received = b""
        self._event_length: int | None = None
        self._owed = 0
        """Bytes of a request that have yet to be passed to the page."""
        self._with_page = False
        """The page has yet to answer a request, so the next one waits."""
        self._taken = False
        """A request is ours to answer, and nothing follows it on this connection."""
        self._answered = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)
        self._expire_in(DEADLINE)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        self._expire_in(None)
        if self._page:
            self._page.connection_lost(exc)

    def pause_writing(self) -> None:
        if self._page:
            self._page.pause_writing()

    def resume_writing(self) -> None:
        if self._page:
            self._page.resume_writing()

    def data_received(self, data: bytes) -> None:
        if self._page:
            self._page.data_received(b"")  # or its timer for an idle connection would cut a request short
        self._received += b"" if self._taken else data
        while self._received and not self._taken:
            if self._with_page and not self._owed:
                if self._received.strip():  # a blank line may trail a request, and must not hide a disconnect
                    self.transport.pause_reading()
                else:
                    self._received = b""
                break
            if not self._timer:
                self._expire_in(DEADLINE)
            if self._owed:
                self._pass_on()
            elif self._event_length is not None or not self._read_head():
                break
        if self._event_length is not None and len(self._received) >= self._event_length:
            body = self._received[: self._event_length]
            self._take()
            self._operations.post(body, self._answer)

    def eof_received(self) -> bool:
        """True keeps the connection open: `nc` and its kin stop sending, and then wait for the answer."""
        if self._event_length is not None:
            self._refuse(api.INCOMPLETE)
        elif self._received:
            self._refuse(_malformed(400, "The request ends inside its head."))
        return self._taken and not self._answered

    def _read_head(self) -> bool:
        """False until it is whole."""
        self._received = received = self._received.lstrip(b"\r\n")
        if not (head := _head(received, 0, LARGEST_HEAD)):
            if received and _is_not_http(received, 0, LARGEST_HEAD):
                self._refuse(_malformed(400, "This is not an HTTP/1.1 request."))
            elif len(received) > LARGEST_HEAD:
                self._refuse(_malformed(431, f"The request's head is over {LARGEST_HEAD} bytes."))
            return False
        method, target, headers = head[1], head[2], _by_name(head[3])
        if not _is_api(target):
            length = headers.setdefault(b"content-length", b"0")
            if refused := api.check_host(headers) or api.check_length(headers):
                self._refuse(refused)
            else:
                # After an Upgrade header, the page's parser would take the body for another protocol.
                plain = _upgrade.sub(b"", head[0])
                self._received = plain + received[head.end() :]
                self._owed, self._with_page = len(plain) + int(length), True
        elif refused := api.check(method, target, headers, self._operations.token):
            self._refuse(refused)
        elif method == b"GET":
            self._take()
            self._operations.get(self._answer)
        else:
            self._received, self._event_length = received[head.end() :], int(headers[b"content-length"])
            if headers.get(b"expect", b"").lower() == b"100-continue":
                self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return True

    def _pass_on(self) -> None:
        if not self._page:
            self._page = self._operations.page(self._page_answered)
            self._page.connection_made(self.transport)
        part, self._received = self._received[: self._owed], self._received[self._owed :]
        self._owed -= len(part)
        if not self._owed:
            self._expire_in(None)  # the page's event stream has no end
        self._page.data_received(part)

    def _page_answered(self) -> None:
        self._with_page = False
        if self._received and not self.transport.is_closing():
            self.transport.resume_reading()
            self.data_received(b"")

    def _take(self) -> None:
        self._taken, self._received, self._event_length = True, b"", None

    def _answer(self, answer: Answer) -> None:
        if self._write(answer):
            self.transport.close()
            if self.transport.get_write_buffer_size():
                self._expire_in(DEADLINE)

    def _refuse(self, answer: Answer) -> None:
        """Closing on unread data would reset the connection, and the client would lose the answer."""
        self._take()
        if self._write(answer):
            self.transport.write_eof()
            self._expire_in(DEADLINE)

    def _write(self, answer: Answer) -> bool:
        if is_open := not self.transport.is_closing():
            self._answered = True
            self.transport.write(answer.wire())
        return is_open

    def _expire_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = (
            None if seconds is None else asyncio.get_running_loop().call_later(seconds, self._expire)
        )

    def _expire(self) -> None:
        if self._event_length is not None:
            self._refuse(api.INCOMPLETE)
        elif self._received:
            self._refuse(_malformed(408, f"The request took over {DEADLINE:g} seconds to arrive."))
        elif self._answered or not self._taken:
            self.transport.abort()

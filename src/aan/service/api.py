"""`/v1`: the checks on a request, in the contract's order, and the two operations behind them."""

import hmac
import json
import logging
import os
import queue
import re
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus

from msgspec import Struct

from aan.context import Context
from aan.core import events
from aan.core.events import Event
from aan.delivery import dispatcher
from aan.errors import AanError
from aan.store import faults
from aan.workflows import intake, status

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Connection": "close"}
LARGEST_BATCH = 512
GATHER = 0.0005
"""A batch waits for as many clients as there were during the last one, or until no event has come for this
many seconds. Taking turns with the thread that reads requests costs far less than passing Python's lock to
it at every statement."""

_ROUTES = ((b"POST", b"/v1/events"), (b"GET", b"/v1/status"))
_CONFLICTS = ("event_id_conflict", "resolution_conflict")
_is_loopback = re.compile(rb"(?i)(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?").fullmatch
_encode = json.JSONEncoder(sort_keys=True).encode
_HEADER_LINES = "".join(f"{name}: {value}\r\n" for name, value in HEADERS.items())

log = logging.getLogger("aan")


class Answer(Struct, frozen=True):
    status: int
    content: object

    def body(self) -> bytes:
        return _encode(self.content).encode() + b"\n"

    def wire(self) -> bytes:
        body = self.body()
        challenge = "WWW-Authenticate: Bearer\r\n" if self.status == 401 else ""
        return (
            f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n{challenge}{_HEADER_LINES}\r\n"
        ).encode() + body


def refusal(status: int, code: str, message: str) -> Answer:
    return Answer(status, {"error": code, "message": message})


def refusal_of(error: AanError) -> Answer:
    status = 409 if error.code in _CONFLICTS else 413 if error.code == "event_too_large" else 400
    return refusal(status, error.code, str(error))


NOT_FOUND = refusal(404, "not_found", "The routes are POST /v1/events and GET /v1/status.")
UNSUPPORTED = refusal(501, "unsupported_http_request", "The method must be GET or POST.")
INCOMPLETE = refusal(400, "incomplete_body", "The body is shorter than its Content-Length.")


def check_host(headers: Mapping[bytes, bytes]) -> Answer | None:
    """A web page can point its own name at this address, but it cannot change the Host that it sends."""
    if _is_loopback(headers.get(b"host", b"localhost")):
        return None
    return refusal(403, "host_not_allowed", "The Host header must be 127.0.0.1, localhost or [::1].")


def check(method: bytes, target: bytes, headers: Mapping[bytes, bytes], token: str) -> Answer | None:
    """The refusal that a request's head earns, if any. Header names are in lower case."""
    if method not in (b"GET", b"POST"):
        return UNSUPPORTED
    if headers.get(b"origin"):
        return refusal(403, "browser_origins_not_supported", "This API is for scripts. Send no Origin.")
    if refused := check_host(headers):
        return refused
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not hmac.compare_digest(given, os.fsencode(token)):
        message = "Send 'Authorization: Bearer TOKEN'. `aan doctor` says where the token is."
        return refusal(401, "unauthorized", message)
    if (method, target) not in _ROUTES:
        return NOT_FOUND
    if method == b"GET":
        return None
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        return refusal(415, "json_content_type_required", "Send 'Content-Type: application/json'.")
    if refused := check_length(headers):
        return refused
    return refusal_of(events.too_large()) if int(headers[b"content-length"]) > events.LARGEST else None


def check_length(headers: Mapping[bytes, bytes]) -> Answer | None:
    if b"transfer-encoding" in headers:
        return refusal(400, "chunked_input_not_supported", "Send Content-Length, not Transfer-Encoding.")
    length = headers.get(b"content-length", b"")
    if not length.isdigit():
        return refusal(411, "content_length_required", "Send one Content-Length, in decimal digits.")
    return refusal_of(events.too_large()) if len(length) > 20 else None


def report(ctx: Context) -> Answer:
    """It blocks, so it is for a thread of its own."""
    try:
        return Answer(200, status.report(ctx) | {"worker_health": dispatcher.health(ctx)})
    except Exception as error:
        return refusal(503, "event_storage_unavailable", f"The status cannot be read: {_cause(error)}")
    finally:
        ctx.close()


Reply = Callable[[Answer], None]


class Writer:
    """Commits the events that arrive during one flush together in the next, so that they share its cost."""

    def __init__(self, ctx: Context, finish: Callable[[list[tuple[Reply, Answer]]], None]) -> None:
        self._ctx, self._finish = ctx, finish
        self._queue: queue.SimpleQueue[tuple[Event, Reply] | None] = queue.SimpleQueue()

    def submit(self, body: bytes, reply: Reply) -> None:
        """A malformed event is refused here, without waiting for the database."""
        try:
            self._queue.put((intake.parse(self._ctx, body), reply))
        except AanError as error:
            reply(refusal_of(error))
        except OSError as error:  # the settings, which list the allowed hosts, cannot be read
            reply(_not_stored(error))

    def close(self) -> None:
        self._queue.put(None)

    def run(self) -> None:
        """Until `close`, and all that was submitted before it."""
        closed, clients = False, 0
        while not closed:
            taken, waiting = [self._queue.get()], 0
            while waiting < (waiting := 1 + self._queue.qsize()) < min(clients, LARGEST_BATCH):
                time.sleep(GATHER)
            taken += [self._queue.get() for _ in range(min(self._queue.qsize(), LARGEST_BATCH))]
            closed = None in taken
            if jobs := [job for job in taken if job]:
                answers = self._store([event for event, _ in jobs])
                clients = len(jobs) + self._queue.qsize()
                self._finish([(reply, answer) for (_, reply), answer in zip(jobs, answers, strict=True)])
        self._ctx.close()

    def _store(self, batch: list[Event]) -> list[Answer]:
        try:
            results = intake.store(self._ctx, batch)
        except Exception as error:
            return [_not_stored(error)] * len(batch)
        return [refusal_of(r) if isinstance(r, AanError) else Answer(202, r.answer()) for r in results]


def _not_stored(error: Exception) -> Answer:
    message = f"The event was not stored: {_cause(error)} Send it again with the same event_id."
    return refusal(500, "event_storage_failed", message)


def _cause(error: Exception) -> str:
    if not isinstance(error, faults.FORESEEN):
        log.error("A request to /v1 failed.", exc_info=error)
    return f"{str(error).rstrip('.')}."

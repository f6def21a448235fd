import json
import random
import re
import socket
import sqlite3
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from itertools import pairwise

import pytest

from aan.errors import AanError
from aan.service import connection, http, server
from aan.store import database
from aan.web import access as page
from aan.workflows import access, status
from tests.support.events import TOKEN, call, encode, report, request, resolution
from tests.support.outside import wait_until

AUTHORISED = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
POST = f"POST /v1/events HTTP/1.1\r\n{AUTHORISED}"


@pytest.fixture
def ctx(user):
    ctx = user.context()
    ctx.variables["AAN_WEBHOOK_TOKEN"] = TOKEN
    ctx.db  # noqa: B018
    return ctx


@pytest.fixture
def port(ctx):
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=http.prepare(ctx, listener), args=(ctx, stop))
        thread.start()
        yield listener.getsockname()[1]
        stop.set()
        thread.join(20)
        assert not thread.is_alive()


def connect(port, text=""):
    client = socket.create_connection(("127.0.0.1", port), 30)
    client.sendall(text.encode())
    return client


def answer(client):
    with client, client.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    assert b"Cache-Control: no-store" in head
    return int(head.split()[1]), json.loads(body).get("error")


def whole(event):
    return f"{POST}Content-Length: {len(encode(event))}\r\n\r\n{encode(event).decode()}"


def open_stream(ctx, port, method="GET"):
    """The page's stream of changes, which never ends."""
    key = page.trade(ctx, page.login_url(ctx, port).partition("#code=")[2])
    cookie = f"Cookie: {page.cookie_name(ctx)}={key}"
    client = connect(port, f"{method} /aan/changes HTTP/1.1\r\nHost: localhost\r\n{cookie}\r\n\r\n")
    assert b"text/event-stream" in client.recv(65536)
    return client


def test_an_event_is_accepted_once_and_shows_in_the_status(port):
    event = request()
    code, content, headers = call(
        port, body=event, headers={"Content-Type": "Application/JSON; charset=utf-8"}
    )
    assert (code, content) == (202, {"accepted": True, "duplicate": False, "queued": 1})
    assert [headers[name] for name in ("Cache-Control", "X-Content-Type-Options", "Connection")] == [
        "no-store",
        "nosniff",
        "close",
    ]
    assert call(port, body=event)[:2] == (202, {"accepted": True, "duplicate": True, "queued": 0})
    code, content, _ = call(port, "GET", "/v1/status")
    assert code == 200
    assert set(content) == {"tasks", "deliveries", "delivery_totals", "reply_totals", "note", "worker_health"}
    assert set(content["worker_health"]) == {"state", "last_error"}
    assert content["tasks"][0]["task_id"] == content["deliveries"][0]["task_id"] == "deploy"


def test_refusals_of_an_event_have_their_statuses(port):
    for event in (request(event_id="first"), resolution(), request("r2")):
        assert call(port, body=event)[0] == 202
    for body, expected in [
        (b"{", (400, "invalid_json")),
        (b"", (400, "invalid_json")),
        (request(version=2), (400, "unsupported_event_version")),
        (report("completed"), (400, "pending_human_requests")),
        (report("blocked", event_id="first"), (409, "event_id_conflict")),
        (resolution(outcome="cancelled"), (409, "resolution_conflict")),
        (b" " * 16385, (413, "event_too_large")),
        (b" " * 8_000_000, (413, "event_too_large")),
    ]:
        code, content, _ = call(port, body=body)
        assert (code, content["error"]) == expected
        assert content["message"]


def test_a_request_is_checked_in_the_order_of_the_contract_and_changes_nothing(ctx, port):
    parts = {
        "method": "PUT", "path": "/v1/events?x", "Origin": "null", "Host": "other.test",
        "Authorization": f"Bearer {TOKEN}x", "Content-Type": "text/plain", "Transfer-Encoding": "chunked",
        "Content-Length": "many",
    }  # fmt: skip
    for expected, name, mended in [
        ((501, "unsupported_http_request"), "method", "POST"),
        ((403, "browser_origins_not_supported"), "Origin", ""),
        ((403, "host_not_allowed"), "Host", "[::1]:9"),
        ((401, "unauthorized"), "Authorization", f"Bearer {TOKEN}"),
        ((404, "not_found"), "path", "/v1/events"),
        ((415, "json_content_type_required"), "Content-Type", "application/json"),
        ((400, "chunked_input_not_supported"), "Transfer-Encoding", None),
        ((411, "content_length_required"), "Content-Length", "9" * 5000),
        ((413, "event_too_large"), "Content-Length", None),
        ((411, "content_length_required"), "Content-Length", None),
    ]:
        lines = "".join(f"{k}: {v}\r\n" for k, v in parts.items() if k[0].isupper() and v is not None)
        text = f"{parts['method']} {parts['path']} HTTP/1.1\r\n{lines}\r\n{encode(request()).decode()}"
        assert answer(connect(port, text)) == expected
        parts[name] = mended
    assert status.report(ctx)["tasks"] == []


def test_odd_requests_get_a_json_answer(port):
    for text, expected in [
        ("hello\r\n", (400, "malformed_http_request")),
        ("\x16\x03\x01", (400, "malformed_http_request")),  # https://
        (f"{POST}no colon\r\n\r\n", (400, "malformed_http_request")),
        (f"{POST}X: {'x' * 70_000}", (431, "malformed_http_request")),
        (f"BREW /v1/events HTTP/1.1\r\n{AUTHORISED}\r\n", (501, "unsupported_http_request")),
        (f"GET /v1/events HTTP/1.1\r\n{AUTHORISED}\r\n", (404, "not_found")),
        ("GET /v1/status HTTP/1.0\r\n\r\n", (401, "unauthorized")),
        ("GET /v1/status HTTP/1.1\r\nAuthorization: Bearer é\r\n\r\n", (401, "unauthorized")),
        (
            f"{POST}Transfer-Encoding: chunked\r\n\r\n2\r\n{{}}\r\n0\r\n\r\n",
            (400, "chunked_input_not_supported"),
        ),
        (f"{POST}Content-Length: -1\r\n\r\n", (411, "content_length_required")),
        (f"{POST}Content-Length: 2\r\nContent-Length: 3\r\n\r\n{{}}", (411, "content_length_required")),
        ("POST /aan/read HTTP/1.1\r\nContent-Length: 1, 2\r\n\r\n", (411, "content_length_required")),
        ("POST /aan/read HTTP/1.1\r\nTransfer-Encoding: x\r\n\r\n", (400, "chunked_input_not_supported")),
        ("GET / HTTP/1.1\r\nHost: localhost.other.test\r\n\r\n", (403, "host_not_allowed")),
    ]:
        assert answer(connect(port, text)) == expected, text[:200]


@pytest.mark.parametrize("newline", ["\r\n", "\n"], ids=["crlf", "lf"])
def test_a_request_is_the_same_however_it_is_cut_up(port, newline):
    dice = random.Random(newline)
    for number in range(10):
        text = whole(request(event_id=f"e{number}")).replace("\r\n", newline)
        client = connect(port)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start, end in pairwise([0, *sorted(dice.sample(range(1, len(text)), 30)), None]):
            client.sendall(text[start:end].encode())
            time.sleep(0.001)  # or the parts would be read as one
        assert answer(client) == (202, None)


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (whole(request()), (202, None)),
        ("GET / HTTP/1.1\r\nHost: other.test\r\n\r\n", (403, "host_not_allowed")),
    ],
    ids=["event", "other host"],
)
def test_a_connection_that_has_served_the_page_is_checked_again_at_each_request(port, then, expected):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as browser:
        for method, path, body in [("GET", "/", None), ("POST", "/aan/read", b"x" * 200_000)]:
            browser.request(method, path, body)
            assert browser.getresponse().read()
        browser.sock.sendall(then.encode())
        assert answer(browser.sock) == expected


def test_a_request_that_follows_one_for_the_page_has_its_whole_deadline(request, monkeypatch):
    monkeypatch.setattr(server, "Config", partial(server.Config, timeout_keep_alive=1))
    monkeypatch.setattr(connection, "DEADLINE", 600)
    with closing(HTTPConnection("127.0.0.1", request.getfixturevalue("port"), timeout=30)) as browser:
        browser.request("GET", "/")
        browser.getresponse().read()
        browser.sock.sendall(b"GET /v1/status HTTP/1.1\r\n")
        time.sleep(1.2)  # a slow client
        browser.sock.sendall(f"{AUTHORISED}\r\n".encode())
        assert answer(browser.sock) == (200, None)


@pytest.mark.parametrize(
    ("last", "status"), [(whole(request()), b"202"), (f"{POST}\r\n", b"411")], ids=["event", "refusal"]
)
def test_requests_that_are_sent_together_are_answered_in_order(port, last, status):
    first = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\nGET /aan/why HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(port, first + last) as client, client.makefile("rb") as stream:
        client.shutdown(socket.SHUT_WR)
        assert re.findall(rb"HTTP/1.1 (\d+)", stream.read()) == [b"200", b"401", status]


def test_a_blank_line_after_the_streams_request_hides_no_disconnect(ctx, port):
    before = len(ctx.listeners)
    with open_stream(ctx, port) as client:
        client.sendall(b"\r\n")
        wait_until(lambda: len(ctx.listeners) > before)
        time.sleep(0.05)  # or the line and the close would be read as one
    wait_until(lambda: len(ctx.listeners) == before, 20)


def test_the_head_of_the_pages_stream_ends(ctx, port):
    client = open_stream(ctx, port, "HEAD")
    client.sendall(whole(request()).encode())
    assert answer(client) == (202, None)


def test_an_offer_to_upgrade_the_protocol_is_passed_over(ctx, port):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    assert call(port, body=request(), headers=offer)[0] == 202
    code = {"code": page.login_url(ctx, port).partition("#code=")[2]}
    assert call(port, "POST", "/sign-in", code, offer | {"Origin": f"http://127.0.0.1:{port}"})[0] == 200


def test_a_client_that_stops_sending_still_gets_its_answer(port):
    for cut, expected in [(None, (202, None)), (-5, (400, "incomplete_body"))]:
        client = connect(port, whole(request())[:cut])
        client.shutdown(socket.SHUT_WR)
        assert answer(client) == expected


def test_a_client_that_expects_100_continue_gets_it(port):
    body = encode(request())
    client = connect(port, f"{POST}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n")
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(body)
    assert answer(client) == (202, None)


def test_only_the_first_request_of_a_connection_is_taken(ctx, port):
    assert answer(connect(port, whole(request()) + whole(request(task_id="second")))) == (202, None)
    assert [task["task_id"] for task in status.report(ctx)["tasks"]] == ["deploy"]


def test_slow_clients_hold_up_no_one(port, monkeypatch):
    monkeypatch.setattr(connection, "DEADLINE", 600)
    with ExitStack() as stack:
        for text in ["", POST, whole(request())[:-5]] * 30:
            stack.enter_context(connect(port, text))
        assert call(port, body=request())[0] == 202


def test_a_slow_client_is_cut_off_but_the_pages_stream_is_not(ctx, port, monkeypatch):
    monkeypatch.setattr(connection, "DEADLINE", 0.5)
    stream = open_stream(ctx, port)
    silent, in_head, in_body = (connect(port, text) for text in ("", POST, whole(request())[:-5]))
    assert answer(in_head) == (408, "malformed_http_request")
    assert answer(in_body) == (400, "incomplete_body")
    with silent:
        assert silent.recv(1) == b""
    with stream, pytest.raises(BlockingIOError):
        stream.setblocking(False)
        while stream.recv(65536):
            pass


def test_a_locked_database_delays_no_refusal_and_then_gives_500(ctx, port, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT", 0.3)
    event = request()
    with closing(sqlite3.connect(ctx.paths.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = connect(port, whole(event))
        assert call(port, body=b"{")[0] == 400
        assert answer(waiting) == (500, "event_storage_failed")
    assert call(port, body=event)[1]["duplicate"] is False


def test_a_database_that_cannot_be_read_gives_503(ctx, port):
    ctx.db.execute("DROP TABLE tasks")
    code, content, _ = call(port, "GET", "/v1/status")
    assert (code, content["error"]) == (503, "event_storage_unavailable")


def test_of_concurrent_repeats_exactly_one_is_new(port):
    events = [request(task_id=f"t{number}") for number in range(20)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda event: call(port, body=event)[1], [e for e in events for _ in "abcd"]))
    assert sum(not content["duplicate"] for content in answers) == 20


def test_the_page_is_served_beside_the_api(port):
    with connect(port, "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n") as client:
        assert b"text/html" in client.makefile("rb").read()
    code, content, _ = call(port, "GET", "/elsewhere")
    assert (code, content["error"]) == (404, "not_found")


@pytest.mark.parametrize("token", ["", "x" * 31, "x" * 1025, "x " * 20], ids=len)
def test_a_weak_token_stops_the_service_from_starting(ctx, token):
    ctx.variables["AAN_WEBHOOK_TOKEN"] = token
    with pytest.raises(AanError) as caught:
        http.prepare(ctx, None)
    assert caught.value.code == "webhook_token_required_minimum_32_chars"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and signals")
def test_the_service_generates_a_private_token_and_stops_promptly_with_clients_connected(user):
    service, ctx = user.serve(), user.context()
    path = access.token_file(ctx)
    token = wait_until(lambda: access.existing_token(ctx))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert call(service.port, body=request())[0] == 401
    assert call(service.port, body=request(), headers={"Authorization": f"Bearer {token}"})[0] == 202
    wait_until(lambda: "Human input needed" in service.output)
    with open_stream(ctx, service.port), connect(service.port, POST):
        start = time.monotonic()
        assert service.stop() == 0
    assert time.monotonic() - start < connection.DEADLINE
    assert "Traceback" not in service.output
    assert token not in service.output
    assert access.token(ctx) == token

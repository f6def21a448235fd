"""Who may read and change what, against the real service."""

import http.client
import json
import os
import stat
from pathlib import Path
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aan.delivery import muting
from aan.inbox import listing
from aan.service import main
from aan.web import access, app
from tests.support.outside import wait_until
from tests.web.scenes import finish, pending


class Caller:
    def __init__(self, ctx, port):
        self.ctx, self.port, self.cookie = ctx, port, None

    def __call__(self, method, path, body=None, **headers):
        """By default with the headers that the page sends. A header given as None is left out."""
        usual = {
            "Cookie": self.cookie,
            "Origin": f"http://127.0.0.1:{self.port}" if method == "POST" else None,
        }
        sent = {name.replace("_", "-"): value for name, value in (usual | headers).items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            connection.request(
                method, path, body if isinstance(body, bytes | None) else json.dumps(body), sent
            )
            response = connection.getresponse()
            response.text = response.read().decode(errors="replace")
            return response
        finally:
            connection.close()

    def sign_in(self):
        response = self("POST", "/sign-in", {"code": code(self.ctx)})
        self.cookie = response.getheader("set-cookie").partition(";")[0]
        return response


def code(ctx):
    return access.login_url(ctx, 1).partition("#code=")[2]


@pytest.fixture
def call(ctx, service):
    yield Caller(ctx, service.port)
    assert "Traceback" not in service.output


def test_a_caller_without_the_cookie_or_with_a_foreign_host_or_origin_reads_and_changes_nothing(ctx, call):
    finish(ctx, "confidential")
    (row,) = listing.page(ctx, listing.Query()).sessions
    call.sign_in()
    body = {"id": row.id, "revision": 1, "seen": [[row.id, 1]], "seconds": 60, "origin": "agent", "code": ""}
    strangers = [
        {"Cookie": None},
        {"Cookie": f"{access.cookie_name(ctx)}=guess"},
        {"Cookie": f"{access.cookie_name(ctx)}={code(ctx)}"},
        {"Host": f"example.test:{call.port}", "Origin": f"http://example.test:{call.port}"},
        {"Host": f"127.0.0.1.example.test:{call.port}"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{call.port + 1}"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ]
    routes = [(min(route.methods), route.path) for route in app.routes(ctx)]
    private = [(method, path) for method, path in routes if path.startswith("/aan/")]
    assert {path for _, path in routes} - {path for _, path in private} == {
        *("/", "/worker.js", "/static/{name}", "/words", "/sign-in")
    }

    for method, path in private:
        for headers in strangers + [{"Origin": None}] * (method == "POST"):
            response = call(method, f"{path}?id={row.id}", body if method == "POST" else None, **headers)
            assert response.status in (401, 403), (path, headers)
            assert "confidential" not in response.text

    assert listing.page(ctx, listing.Query()).sessions == [row]
    assert muting.paused_until(ctx) is None
    assert "confidential" in call("GET", "/aan/sessions").text
    assert call("POST", "/aan/read", body).status == 200
    assert pending(ctx) == []


def test_a_code_works_once_and_gives_a_strict_cookie(ctx, call):
    once = {"code": code(ctx)}
    assert call("POST", "/sign-in", once, Origin="http://example.test").status == 403
    cookie = call("POST", "/sign-in", once).getheader("set-cookie")
    assert {"HttpOnly", "SameSite=strict", "Path=/aan/"} <= set(cookie.split("; "))
    assert call("POST", "/sign-in", once).status == 401

    call.cookie, unneeded = cookie.partition(";")[0], {"code": code(ctx)}
    assert call("POST", "/aan/stay", unneeded).getheader("set-cookie").startswith(call.cookie)
    assert call("POST", "/sign-in", unneeded).status == 401
    assert call("POST", "/aan/sign-out").status == 200
    assert call("GET", "/aan/summary").status == 401


def test_codes_and_keys_expire_are_bounded_and_are_not_on_disk(user):
    now = [1_800_000_000.0]
    ctx = user.context(clock=lambda: now[0])
    late, key = code(ctx), access.trade(ctx, code(ctx))
    now[0] += access.CODE_LIFE
    assert access.trade(ctx, late) is None

    now[0] += access.KEY_LIFE - access.CODE_LIFE - 1
    access.renew(ctx, key)
    now[0] += access.KEY_LIFE - 1
    assert access.admits(ctx, key)
    now[0] += 1
    assert not access.admits(ctx, key)

    codes = [code(ctx) for _ in range(access.KEPT + 5)]
    files = list(Path(ctx.paths.state).glob("page-*/*"))
    assert len(files) == access.KEPT + 1
    assert not any(file.stat().st_size or file.name in (key, *codes) for file in files)
    assert os.name == "nt" or {stat.S_IMODE(file.parent.stat().st_mode) for file in files} == {0o700}


def test_bad_requests_are_named_and_the_files_are_served_under_the_policy(call):
    call.sign_in()
    for method, path, body, status, says in [
        ("POST", "/aan/read", b"{", 400, "truncated"),
        ("POST", "/aan/read", b'{"seen": [["\xff", 1]]}', 400, "not valid"),
        ("POST", "/aan/read", {"seen": [["a", 10**30]]}, 400, "seen"),
        ("POST", "/aan/read", b" " * (4 * 1024 * 1024 + 1), 413, "over"),
        ("POST", "/aan/snooze", {"id": "a", "seconds": -1}, 400, "seconds"),
        ("POST", "/aan/open", {"id": "gone", "revision": 1}, 404, "gone"),
        ("POST", "/aan/launch", {"agent": "nobody", "folder": "/"}, 400, "nobody"),
        ("POST", "/aan/launch", {"agent": "claude", "folder": "/\0"}, 400, "folder"),
        ("POST", "/aan/test-channel", {"channel": "pigeon"}, 400, "pigeon"),
        ("GET", "/aan/sessions?view=other", None, 400, "view"),
        ("GET", "/aan/sessions?limit=0", None, 400, "limit"),
        ("GET", "/aan/sessions?after=zz", None, 400, "cursor"),
        ("GET", "/aan/day?date=2026-02-30", None, 400, "date"),
        ("GET", "/aan/report?host=nowhere", None, 400, "nowhere"),
        ("GET", "/static/app.py", None, 404, "no such file"),
    ]:
        response = call(method, path, body)
        assert response.status == status, (path, response.text)
        assert says in json.loads(response.text)["message"]

    page = call("GET", "/", Cookie=None)
    assert "default-src 'none'" in page.getheader("content-security-policy")
    assert "unsafe" not in page.getheader("content-security-policy")
    assert call("GET", "/", If_None_Match=page.getheader("etag")).status == 304


def test_the_language_follows_the_page_then_the_setting_then_the_browser(user, call):
    def language(query="", **headers):
        return json.loads(call("GET", f"/words{query}", **headers).text)["language"]

    assert language(Accept_Language="fr,zh;q=0.5") == "en"
    assert language(Accept_Language="zh-CN,en;q=0.5") == "zh-CN"
    user.configure('language = "en"')
    assert language(Accept_Language="zh-CN") == "en"
    assert language("?language=zh_CN") == "zh-CN"


def test_no_query_makes_the_service_fail(ctx, call):
    finish(ctx, "one")
    call.sign_in()
    names = st.sampled_from(["search", "source", "host", "after", "limit", "id", "date", "days", "language"])

    @given(
        st.sampled_from(["/aan/sessions", "/aan/why", "/aan/day", "/aan/report", "/words"]),
        st.dictionaries(
            names, st.text(max_size=12) | st.dates().map(str) | st.integers().map(str), max_size=2
        ),
    )
    @settings(max_examples=80)
    def ask(path, query):
        assert call("GET", f"{path}?{urlencode(query)}").status in (200, 400, 404)

    ask()


def test_a_stream_ends_with_its_reader_or_its_key(ctx):
    def streams():
        return sum(listener.__module__ == "aan.web.pushing" for listener in ctx.listeners)

    with main.running(ctx, 0) as port:
        call = Caller(ctx, port)
        call.sign_in()
        readers = [http.client.HTTPConnection("127.0.0.1", port, timeout=30) for _ in range(2)]
        for reader in readers:
            reader.request("GET", "/aan/changes", headers={"Cookie": call.cookie})
        left, staying = (reader.getresponse() for reader in readers)
        assert left.readline() == staying.readline() == b"data: changed\n"
        assert streams() == 2

        readers[0].close()
        wait_until(lambda: streams() == 1)
        call("POST", "/aan/sign-out")
        staying.read()
        readers[1].close()
        assert streams() == 0

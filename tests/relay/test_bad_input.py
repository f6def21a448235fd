"""A feed is untrusted, in both directions."""

import io
import json

import pytest

from aan.relay import follower, status
from aan.relay.follower import Arrival, Follower
from aan.store import health, relay, sessions
from aan.system.lines import Lines
from tests.support.machines import picture, rows, say

RECORD = {"type": "session", "seq": 1, "id": "a" * 12, "source": "claude", "session_id": "good"}
RECORD |= {"state": "finished", "activity_at": 1.0}


def page(*found, **fields):
    head = {"type": "page", "aan": 1, "database": "d" * 16, "after": 0, "upto": 9, "now": 1.0}
    return json.dumps(head | {"records": found} | fields).encode()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"state": "dancing"}, "$.state"),
        ({"id": "$(reboot)"}, "$.id"),
        ({"id": "b" * 12 + "\n"}, "$.id"),
        ({"source": "../../etc"}, "$.source"),
        ({"activity_at": 1e300}, "$.activity_at"),
        ({"padding": "x" * 70_000}, "larger than 65,536 bytes"),
        ({"needs": [{"kind": "request", "state": "waiting", "at": 1, "marks": [], "revision": 1}]}, "marks"),
    ],
)
def test_a_bad_record_is_skipped_and_reported_and_the_rest_arrive(pair, bad, cause):
    pair.deliver(page(RECORD | {"id": "b" * 12, "session_id": "bad"} | bad, RECORD))
    assert list(rows(pair.here)) == ["good"] and relay.host(pair.here.db, "box").cursor == 9
    (warning,) = [check for check in status.checks(pair.here) if check.level == "warning"]
    assert "1 skipped" in warning.finding and cause in warning.finding


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Welcome!", "malformed"),
        (b'{"type": "\xff"}', "skipped"),
        (b'{"x":' + b"[" * 100_000, "skipped"),
        (b" " * 1_000_001, "larger than"),
        (page(after=10), "ends before it starts"),
        (page(aan=2), "Upgrade aan on this machine"),
        (b'{"type": "novelty", "aan": 0}', "Upgrade aan on the other machine"),
        (b'{"type": "totals", "usage": {"since": "never", "totals": []}}', "refused"),
    ],
    ids=range(8),
)
def test_a_bad_message_is_skipped_and_reported(pair, data, cause):
    pair.deliver(page(), data, page(RECORD))
    assert list(rows(pair.here)) == ["good"]
    assert pair.skipped().skipped == 1 and cause in pair.skipped().skipped_why


def test_a_record_names_nothing_to_act_on_and_its_text_stays_text(pair):
    extra = {"host": "", "link": "file:///x", "process": [1, "1"], "place": {"hints": {"TMUX": "/x"}}}
    text = {"title": "\x1b[2Jsee https://example.org/x token=hunter2", "project": "/a\u202e\nb"}
    pair.deliver(page(RECORD | extra | text | {"transcript": "/x", "run": "x", "chosen_origin": "agent"}))
    session = sessions.get(pair.here.db, rows(pair.here)["good"].id)
    assert not (session.link or session.process or session.place or session.transcript or session.run)
    assert (session.host, session.origin, session.project) == ("box", "user", "/a  b")
    assert session.title == "[2Jsee [link omitted] token=[redacted]"


def test_a_host_cannot_change_or_delete_the_rows_of_another(pair):
    say(pair.here, "local", "ask", "permission", ref="1")
    pair.deliver(page(RECORD | {"session_id": "theirs"}), host="other")
    before = picture(pair.here)
    ids = [RECORD["id"], *(row.id for row in rows(pair.here).values())]
    pair.deliver(page(*(RECORD | {"id": key, "host": "other"} for key in ids)))
    pair.deliver(page(*({"type": "deleted", "seq": 10, "id": key} for key in ids), after=9, upto=10))
    assert picture(pair.here) == before and len(before) == 2


def test_a_fleets_host_cannot_take_the_name_of_an_ssh_remote(pair):
    with pair.here.transaction() as db:
        relay.open_link(db, "fleet")
    for _ in ("before it has connected", "and after"):
        Follower(pair.here, "fleet").take([Arrival("box", page(RECORD), pair.now)])
        pair.settle()
    assert not rows(pair.here) and relay.links(pair.here.db)["fleet"].skipped == 2


def test_two_machines_under_one_name_do_not_take_turns(pair):
    for database in "dede":
        pair.deliver(page(RECORD | {"session_id": database, "id": database * 12}, database=database * 16))
    assert list(rows(pair.here)) == ["e"] and "two machines use that name" in pair.skipped().skipped_why


def test_hosts_and_sessions_are_bounded(pair, monkeypatch):
    monkeypatch.setattr(follower, "MOST_SESSIONS", 2)
    monkeypatch.setattr(follower, "MOST_HOSTS", 1)
    pair.deliver(page(*(RECORD | {"id": name * 12, "session_id": name} for name in "abc")))
    pair.deliver(page(RECORD), host="another")
    assert sorted(rows(pair.here)) == ["a", "b"] and pair.skipped().skipped == 2


def test_a_host_reports_a_bad_reply_and_carries_on(pair):
    assert pair.feed.hear(b'{"type": "reply", "follower": "\\u001b"}') is None
    assert "skipped" in health.problems(pair.there.db)[0].problem
    pair.beat()
    assert not health.problems(pair.there.db)


def test_an_endless_line_is_cut_and_half_a_line_is_dropped():
    lines, found = Lines(io.BytesIO(b"a\n" + b"x" * 100_000 + b"\n\nb\nhalf"), 100), []
    while not lines.ended:
        found += lines.wait(5)
    assert found == [b"a", b"x" * 102, b"b"]

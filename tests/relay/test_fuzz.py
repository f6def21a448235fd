"""Fuzzes the feed: bytes that do not parse, messages that nearly do, and valid ones that no aan sends."""

import io
import json
import random
from typing import get_args

import msgspec
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from aan.cli.main import cli
from aan.core.redact import printable
from aan.core.sessions import Need, Session, State
from aan.delivery import planning, sending
from aan.inbox import changes, marks
from aan.relay import format, records
from aan.store import sessions
from tests.support.machines import picture, rows, say

ODD = [None, True, -1, 0, 2**53, 2**70, 1e308, 0.5, "", "\x1b]0;x\x07", "x" * 5000, [], [[]], {}, "a" * 12]


def _mutated(chance, data):
    if chance.random() < 0.3:
        start = chance.randrange(len(data))
        return data[:start] + chance.randbytes(chance.randrange(3)) + data[start + chance.randrange(9) :]
    value, slots = json.loads(data), []

    def collect(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            slots.append((node, key))
            collect(node[key])

    collect(value)
    for node, key in chance.sample(slots, chance.randint(1, 2)):
        other, its_key = chance.choice(slots)
        node[key] = json.loads(json.dumps(chance.choice([*ODD, other[its_key], other[its_key]])))
    return json.dumps(value).encode()


@pytest.mark.parametrize("seed", range(3))
def test_mutated_messages_break_neither_end(pair, seed):
    chance = random.Random(seed)
    say(pair.here, "local", "ask", "permission", ref="1")
    for ref in "12":
        say(pair.there, "a", "ask", "permission", ref=ref, detail="Bash")
    say(pair.there, "b", "end", "failed")
    local, day = sessions.live(pair.here.db), {"date": "2026-01-01", "source": "pi", "model": "m", "input": 1}
    usage = {"since": "2026-01-01", "totals": [day | {"project": "p", "origin": "user", "cost_usd": 1.0}]}
    upward = [*pair.pages() * 5, json.dumps({"type": "totals", "usage": usage}).encode()]
    mark = format.Mark(rows(pair.there)["a"].id, 1, True, pair.now + 60)
    downward = format.encode(format.Reply("me", pair.feed.database, 1, pair.report, [mark]))
    for _ in range(400):
        pair.deliver(_mutated(chance, chance.choice(upward)), repeated=chance.random() < 0.1)
        pair.feed.hear(_mutated(chance, downward))
        pair.reply(), pair.pages()
    assert sessions.live(pair.here.db) == local and 50 < pair.skipped().skipped < 800
    for row in rows(pair.here).values():
        assert all(text == printable(text) for text in msgspec.structs.astuple(row) if isinstance(text, str))
    pair.now += 60
    pair.connect()
    pair.feed.hear(format.encode(format.Reply("me", None, 0)))
    pair.settle()
    assert {"a": picture(pair.there)["a"][0]}.items() <= {
        k: v[0] for k, v in picture(pair.here).items()
    }.items()


@given(st.binary(max_size=200))
def test_any_bytes_are_read_or_refused_with_a_safe_reason(data):
    for read in (format.from_host, format.from_follower, format.from_page):
        with pytest.raises(format.Unreadable) as refusal:
            read(data)
        assert str(refusal.value) == printable(str(refusal.value))


@given(st.text(min_size=1), st.integers(1, 2000), st.floats(allow_nan=False), st.sampled_from([0, 1, 100]))
def test_whatever_a_session_holds_its_record_is_accepted(text, times, at, count):
    text = (text * times)[:3000]
    needs = tuple(Need("request", "waiting", at, (text[:9],) * 10, text, text, n) for n in range(count))
    fields = {"title": text, "project": text, "session_id": text, "activity_at": at, "stale_at": at}
    record = records.describe(Session(id="a" * 12, source="pi", needs=needs, **fields), 1)
    assert format.from_page(format.encode(record)) == record


def _outlandish(chance, now, after):
    """A page and some totals that keep to the format, with every field at its worst."""
    pick = chance.choice

    def time():
        return pick([0, 1, 1e10, now, now - 500, now + 500])

    def text():
        return pick(["", "permission", "question", "-x", "{0} %s [/b]", "\x1b[2J\n\u202e\0", "项" * 200, " "])

    def need():
        kind, state = pick(["request", "result"]), pick(get_args(State))
        marked = [pick("abc") * 12 for _ in range(pick([1, 1, 8]))]
        revision = pick([0, 1, 2, 2**53])
        said = {"what": text(), "detail": text()}
        return {"kind": kind, "state": state, "at": time(), "marks": marked, "revision": revision, **said}

    def record():
        if chance.random() < 0.1:
            return {"type": "deleted", "seq": after, "id": pick("abc") * 12}
        return {
            "type": "session", "seq": pick([0, after, 2**53]), "id": pick("abc") * 12,
            "source": pick(["claude", "zcode", "workflow", "unheard-of"]), "state": pick(get_args(State)),
            "archived": pick([False, False, True]), "read_revision": pick([0, 0, 1, 2**53]),
            "needs": [need() for _ in range(pick([0, 1, 1, 2, 9]))],
            **{name: text() for name in ("session_id", "title", "project")},
            **{name: pick([None, None, "user", "agent"]) for name in ("stated_origin", "inferred_origin")},
            **{name: time() for name in ("activity_at", "turn_at")},
            **{name: pick([None, None, time()]) for name in ("stale_at", "recheck_at", "snoozed_until")},
        }  # fmt: skip

    def total():
        day = pick(["0001-01-01", "9999-12-31", "2026-W01-1", "20260101", "2026-01-01"])
        counts = {name: pick([0, 1, 2**50]) for name in ("input", "cache", "output")}
        names = {name: text() for name in ("source", "model", "project")}
        return {"date": day, "origin": "user", "cost_usd": pick([None, 0.0, 1.0, 1e308]), **counts, **names}

    page = {
        "type": "page",
        "database": pick("ddddddde") * 16,
        "after": pick([after, after, after, 0, after + 1]),
    }
    page |= {
        "upto": after + 1,
        "now": time(),
        "records": [record() for _ in range(3)],
        "first": pick([False, True]),
    }
    totals = {"type": "totals", "usage": {"since": "0001-01-01", "totals": [total(), total()]}}
    return [json.dumps(message).encode() for message in (page, totals)]


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_accepted_can_be_alerted_listed_explained_and_reported(pair, seed):
    chance, here = random.Random(seed), pair.here

    def aan(*words):
        done = CliRunner().invoke(cli, words, catch_exceptions=False)
        assert all(line == printable(line) for line in done.output.split("\n")), words
        return done

    for step in range(120):
        pair.now += chance.choice([1, 1, 130])
        pair.deliver(*_outlandish(chance, pair.now, step), repeated=chance.random() < 0.1)
        changes.observe(here, [], sessions.waking(here.db, pair.now))
        planning.plan(here)
        sending.deliver_due(here, out=(printed := io.StringIO()))
        assert "\x1b" not in printed.getvalue()
        found = sessions.unread(here.db, None)
        for session in chance.sample(found, min(1, len(found))):
            if chance.random() < 0.5:
                marks.acknowledge(here, [(session.id, session.revision)], chance.random() < 0.5)
            else:
                marks.snooze(here, session.id, chance.choice([0, 60]))
        for _, reply in pair.follower.replies():
            format.from_follower(reply)
        if step % 15 == 0:
            for words in (["inbox", "--view=all", "--include-agents"], ["remote"], ["status"], ["report"]):
                assert aan(*words).exit_code == 0
            for session in found:
                assert aan("why", session.id).exit_code == 0
            told = aan("report", "--since=2026-01-01", "--until=2026-01-01", "--json").stdout
            json.loads(told, parse_constant=pytest.fail)
    assert here.db.execute("SELECT count(*) FROM notices").fetchone()[0] > 5

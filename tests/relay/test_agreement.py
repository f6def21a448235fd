"""The logic that both transports share."""

import io
import random
import sqlite3

import pytest

from aan.delivery import planning, sending
from aan.delivery.followers import Report, connected
from aan.inbox import changes, marks
from aan.relay import format, remotes
from aan.relay.feed import Feed
from aan.store import database, notices, relay, sessions
from aan.workflows import intake
from tests.support import events
from tests.support.machines import alerts, picture, rows, say


def ack(ctx, name, jumped=False):
    row = rows(ctx)[name]
    marks.acknowledge(ctx, [(row.id, row.revision)], jumped)


def timers(ctx):
    changes.observe(ctx, [], sessions.waking(ctx.db, ctx.clock()))


def printed(ctx):
    planning.plan(ctx)
    sending.deliver_due(ctx, out=(out := io.StringIO()))
    return out.getvalue()


def test_a_request_alerts_once_and_clears_when_answered(pair):
    say(pair.there, "a", "ask", "permission", ref="1", detail="Bash")
    pair.settle()
    row = rows(pair.here)["a"]
    assert (row.host, row.state, row.need, row.detail, row.unread) == (
        "box",
        "waiting",
        "permission",
        "Bash",
        True,
    )
    assert "box" in printed(pair.here)
    say(pair.there, "a", "facts", title="A new title")
    pair.connect()
    pair.settle()
    say(pair.there, "a", "answer", ref="1")
    pair.settle()
    assert picture(pair.here) == picture(pair.there) and not rows(pair.here)["a"].unread
    assert alerts(pair.here) == [("a", "waiting")] and not printed(pair.here)


def test_what_was_read_on_the_host_is_listed_and_not_announced(pair):
    say(pair.there, "read", "end", "finished")
    say(pair.there, "new", "end", "failed")
    ack(pair.there, "read")
    pair.settle()
    assert picture(pair.here) == picture(pair.there)
    assert alerts(pair.here) == [("new", "failed")]


def test_a_scripts_task_alerts_and_can_be_acknowledged_here(pair):
    intake.accept(pair.there, events.encode(events.report("failed", summary="The merger is off")))
    pair.settle()
    (row,) = rows(pair.here).values()
    assert (row.source, row.state, row.unread) == ("workflow", "failed", True)
    assert "box" in (text := printed(pair.here)) and "merger" not in text
    ack(pair.here, row.session_id)
    pair.settle()
    assert picture(pair.here) == picture(pair.there)


def test_the_feed_holds_only_metadata_of_the_hosts_own_sessions(pair, box):
    box.hook("claude", "Stop", transcript_path="/secret/transcript.jsonl", env={"TMUX": "/secret/socket,1,0"})
    box.run("inbox")
    (page,) = pair.pages()
    assert b"s1" in page and b"secret" not in page and b"pid" not in page
    pair.deliver(page)
    session = sessions.get(pair.here.db, rows(pair.here)["s1"].id)
    assert not (session.process or session.place or session.link or session.transcript or session.run)
    assert not format.from_host(Feed(pair.here).next()[0]).records


@pytest.mark.parametrize("side", ["here", "there"])
def test_an_acknowledgement_made_during_an_outage_reaches_the_other_side(pair, side):
    say(pair.there, "a", "end", "finished")
    pair.settle()
    ack(getattr(pair, side), "a")
    pair.follower.replies(), pair.pages()  # both are lost
    pair.now += 3600
    pair.connect()
    pair.settle()
    assert not rows(pair.here)["a"].unread and not rows(pair.there)["a"].unread


def test_an_acknowledgement_does_not_swallow_a_need_that_crossed_it(pair):
    say(pair.there, "a", "end", "finished", turn="1")
    pair.settle()
    ack(pair.here, "a")
    say(pair.there, "a", "ask", "question", ref="1")
    pair.reply()
    pair.settle()
    assert rows(pair.here)["a"].unread and rows(pair.there)["a"].unread
    assert alerts(pair.here) == [("a", "finished"), ("a", "waiting")]


@pytest.mark.parametrize("first", ["here", "there"])
@pytest.mark.parametrize("side", ["here", "there"])
def test_a_request_left_open_after_a_jump_comes_back_once(pair, side, first):
    say(pair.there, "a", "ask", "permission", ref="1")
    pair.settle()
    ack(getattr(pair, side), "a", jumped=True)
    pair.settle()
    assert not rows(pair.here)["a"].unread and not rows(pair.there)["a"].unread
    pair.now += 121
    for ctx in (getattr(pair, first), pair.here, pair.there):
        timers(ctx)
        pair.beat()
        assert rows(pair.here)["a"].unread
    assert rows(pair.there)["a"].unread and len(alerts(pair.here)) == 2
    ack(getattr(pair, side), "a", jumped=True)
    pair.settle()
    pair.now += 121
    timers(pair.here), timers(pair.there), pair.beat()
    assert not rows(pair.here)["a"].unread and not rows(pair.there)["a"].unread


@pytest.mark.parametrize("side", ["here", "there"])
def test_a_plain_acknowledgement_after_a_jump_is_final_on_both_sides(pair, side):
    say(pair.there, "a", "ask", "permission", ref="1")
    pair.settle()
    ack(pair.here, "a", jumped=True)
    pair.settle()
    ack(getattr(pair, side), "a")
    pair.settle()
    pair.now += 121
    timers(pair.here), timers(pair.there), pair.beat()
    assert not rows(pair.here)["a"].unread and not rows(pair.there)["a"].unread


@pytest.mark.parametrize("skew", [3600, -3600])
def test_an_hour_of_skew_changes_no_age_and_no_snooze(pair, skew):
    pair.skew = skew
    say(pair.there, "a", "ask", "permission", ref="1")
    pair.now += 30
    pair.settle()
    row = rows(pair.here)["a"]
    assert pair.now - row.attention_at == pytest.approx(30, abs=1) and not row.stale
    marks.snooze(pair.here, row.id, 600)
    pair.settle()
    assert rows(pair.there)["a"].snoozed_until - pair.there.clock() == pytest.approx(600, abs=1)
    marks.snooze(pair.there, rows(pair.there)["a"].id, 0)
    pair.settle()
    assert rows(pair.here)["a"].snoozed_until is None


def test_a_host_holds_its_alerts_until_its_follower_has_been_silent_for_a_minute(pair):
    pair.report = Report(idle=3.0)
    pair.settle()
    say(pair.there, "a", "ask", "permission", ref="1")
    for _ in range(10):
        pair.beat()
        assert not printed(pair.there)
    assert [follower.idle for follower in connected(pair.there)] == [3.0]
    pair.now += 55
    assert not printed(pair.there) and rows(pair.here)["a"].stale
    pair.now += 6
    assert "Work on a" in printed(pair.there)


def test_a_follower_that_is_missing_pages_does_not_claim_to_alert(pair):
    pair.settle()
    pair.now += 61
    say(pair.there, "a", "ask", "permission", ref="1")
    pair.pages()
    pair.feed.hear(format.encode(format.Call()))
    pair.deliver(*pair.pages())
    pair.reply()
    assert not connected(pair.there)
    pair.settle()
    assert connected(pair.there) and alerts(pair.here) == [("a", "waiting")]


def test_a_recreated_database_resynchronises_and_announces_nothing_twice(pair):
    for name in ("open", "acked", "forgotten"):
        say(pair.there, name, "ask", "permission", ref=name)
    say(pair.there, "result", "end", "finished")
    pair.settle()
    ack(pair.here, "acked")
    pair.settle()
    pair.recreate()
    for name in ("acked", "open", "new"):
        say(pair.there, name, "ask", "permission", ref=name)
    pair.settle()
    here = picture(pair.here)
    assert here.pop("result")[:2] == ("finished", True), "an unread result outlives its host's memory"
    assert here == picture(pair.there) and not here["acked"][1]
    assert alerts(pair.here)[4:] == [("new", "waiting")]


def test_a_result_that_a_new_database_lists_as_history_stays_unread(pair):
    say(pair.there, "a", "end", "finished")
    pair.settle()
    pair.recreate()
    database.put(pair.there.db, "history_before", pair.now + 1)
    say(pair.there, "a", "end", "finished")
    pair.settle()
    say(pair.there, "a", "facts", title="A new title")
    pair.settle()
    assert not rows(pair.there)["a"].unread and rows(pair.here)["a"].unread and len(alerts(pair.here)) == 1


@pytest.mark.parametrize("since", ["", "abcd"], ids=["at once", "after its numbers have passed the cursor"])
@pytest.mark.parametrize("starter", ["follower", "host"])
def test_a_database_restored_from_a_backup_resynchronises(pair, since, starter):
    """Over SSH the follower says where to start. Over NATS the host goes on from what it has published."""
    say(pair.there, "old", "turn")
    pair.settle()
    published = pair.feed.cursor
    pair.there.db.backup(backup := sqlite3.connect(":memory:"))
    for name in ("old", "lost"):
        say(pair.there, name, "ask", "permission", ref="1")
    pair.settle()
    backup.backup(pair.there.db)
    backup.close()
    for name in ("old", *since) if since else ():
        say(pair.there, name, "ask", "question", ref="2")
    if starter == "follower":
        pair.connect()
    else:
        pair.feed = Feed(pair.there, published)
    pair.settle()
    assert picture(pair.here) == picture(pair.there) and set(picture(pair.here)) == {"old", *since}
    assert [name for name, _ in alerts(pair.here)[2:]] == (["old", *since] if since else [])


def test_a_reconnection_sends_nothing_again(pair):
    say(pair.there, "a", "end", "finished")
    pair.settle()
    pair.connect()
    assert [format.from_host(page).records for page in pair.pages()] == [[]]


def test_two_containers_from_one_image_do_not_share_a_message_id(pair):
    """The broker would drop the second one's page, and tell it that all is stored."""
    pair.there.db.backup(image := sqlite3.connect(":memory:"))
    ids = set()
    for name in "ab":
        image.backup(pair.there.db)
        say(pair.there, name, "end", "failed")
        ids.add(Feed(pair.there).next()[1])
    image.close()
    assert len(ids) == 2


@pytest.mark.parametrize("kept", [100, 1])
@pytest.mark.parametrize("reconnect", [False, True])
def test_deletions_arrive_even_if_the_feed_was_pruned_past_the_cursor(pair, monkeypatch, kept, reconnect):
    monkeypatch.setattr(format, "PAGE_RECORDS", 2)
    monkeypatch.setattr(remotes, "TOMBSTONES", kept)
    for name in "abcdefgh":
        say(pair.there, name, "ask", "permission", ref="1")
    pair.settle()
    with pair.there.transaction() as db:
        sessions.delete(db, [rows(pair.there)[name].id for name in "fgh"])
    remotes.prune(pair.there)
    assert bool(relay.floor(pair.there.db)) == (kept == 1)
    if reconnect:
        pair.connect()
    pair.settle()
    assert picture(pair.here) == picture(pair.there) and len(picture(pair.here)) == 5
    assert len(alerts(pair.here)) == 8
    assert pair.here.db.execute("SELECT count(*) FROM notices WHERE open").fetchone() == (5,)


def test_a_page_that_the_broker_offers_again_does_not_undo_newer_ones(pair):
    pair.settle()
    say(pair.there, "a", "ask", "permission", ref="1")
    say(pair.there, "b", "end", "finished")
    older = pair.pages()
    say(pair.there, "a", "answer", ref="1")
    pair.deliver(*pair.pages())
    pair.deliver(*older, *older, repeated=True)
    assert picture(pair.here) == picture(pair.there) and alerts(pair.here) == [("b", "finished")]


def test_a_backlog_announces_only_the_needs_that_outlast_it(pair):
    for name in "ab":
        say(pair.there, name, "ask", "permission", ref="1")
    pair.deliver(*pair.pages(), backlog=True)
    assert not notices.due(pair.here.db, pair.now + 1, False)
    say(pair.there, "a", "answer", ref="1")
    pair.deliver(*pair.pages())
    text = printed(pair.here)
    assert "Work on b" in text and "Work on a" not in text


def test_a_host_without_titles_sends_none(pair, box):
    say(pair.there, "a", "end", "finished", title="The merger")
    box.configure("titles = false\n")
    (page,) = pair.pages()
    assert b"finished" in page and b"merger" not in page


def test_a_follower_without_titles_keeps_none(pair, user):
    user.configure('titles = false\n[remotes.box]\nssh = "box"\n')
    say(pair.there, "a", "end", "finished", title="The merger")
    pair.settle()
    assert rows(pair.here)["a"].unread and b"merger" not in pair.here.db.serialize()


@pytest.mark.parametrize("seed", range(8))
def test_both_sides_agree_after_any_mix_of_work_and_faults(pair, seed):
    chance, names, turns = random.Random(seed), "abc", {}

    def mark(ctx, name):
        if name in rows(ctx):
            ack(ctx, name)

    def request(name):
        turns[name] = str(step)
        say(pair.there, name, "ask", "permission", ref=turns[name])

    actions = [
        lambda name: say(pair.there, name, "turn", turn=str(step)),
        request,
        request,
        lambda name: say(pair.there, name, "answer", ref=turns.get(name, "none")),
        lambda name: say(pair.there, name, "end", chance.choice(["finished", "failed", "interrupted"])),
        lambda name: mark(pair.here, name),
        lambda name: mark(pair.there, name),
        lambda _: pair.deliver(*(sent.extend(pages := pair.pages()) or pages)),
        lambda _: pair.reply(),
        lambda _: sent.extend(pair.pages()),
        lambda _: pair.follower.replies(),
        lambda _: pair.deliver(*chance.sample(sent, min(2, len(sent))), repeated=True),
        lambda _: pair.connect(),
        lambda _: pair.beat(),
    ]
    pair.skew, sent = chance.choice([0, 3600, -3600]), []
    for step in range(240):
        pair.now += 1
        chance.choice(actions)(chance.choice(names))
        if step % 30 == 29:
            pair.beat(), pair.beat()
            assert picture(pair.here) == picture(pair.there)
            for session in sessions.unread(pair.here.db, None):
                assert notices.open_for(pair.here.db, session.id), "an unread need has no notice"
    query = "SELECT session, json_extract(CAST(need AS TEXT), '$.marks[0]') FROM notices"
    announced = pair.here.db.execute(query).fetchall()
    assert len(announced) == len(set(announced)) > 5

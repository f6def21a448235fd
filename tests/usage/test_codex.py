"""Codex's rollouts, current and older."""

from compression import zstd

import pytest

from aan.store import usage
from aan.usage import upkeep
from tests.support.spending import NOON, built, encoded, sessions, spent, write

LATER = "2026-03-03T14:00:00Z"
MUCH_LATER = "2026-03-03T14:05:00Z"


def rollout(home, thread, folder="sessions/2026/03/03"):
    return home / ".codex" / folder / f"rollout-2026-03-03T12-00-00-{thread}.jsonl"


def line(kind, at, **payload):
    return {"timestamp": at, "type": kind, "payload": payload}


def meta(thread, at=NOON, **fields):
    return line("session_meta", at, **{"id": thread, "cwd": "/work/app", "source": "cli", **fields})


def count(total, last, at=NOON):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last and {"input_tokens": last}}
    return line("event_msg", at, type="token_count", info=info)


def record(name, tokens, at=NOON):
    return line("token_usage_record", at, response_id=name, model="gpt-5", usage={"input_tokens": tokens})


def parent(home):
    return write(rollout(home, "parent"), meta("parent"), count(100, 100), count(100, 100), count(250, 150))


def fork(home, name, own_at=MUCH_LATER, marked=True):
    start = (
        [meta(name, LATER, forked_from_id="parent")] if marked else [meta(name, LATER), meta("parent", LATER)]
    )
    write(rollout(home, name), *start, count(100, 100, LATER), count(250, 150, LATER), count(280, 30, own_at))


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("own_at", [LATER, MUCH_LATER])
def test_an_older_fork_adds_only_its_own_requests(ctx, home, marked, own_at):
    parent(home)
    fork(home, "one", own_at, marked)
    assert spent(ctx)[0] == 280
    fork(home, "two", own_at, marked)
    assert {name: s.input for name, s in sessions(ctx).items()} == {"parent": 250, "one": 30, "two": 30}


@pytest.mark.parametrize("seen_before", [True, False])
def test_older_forks_of_a_deleted_parent_count_its_history_once(ctx, home, seen_before):
    if seen_before:
        parent(home)
        spent(ctx)
        rollout(home, "parent").unlink()
    fork(home, "one")
    fork(home, "two")
    assert spent(ctx)[0] == 310


def test_a_fork_of_an_older_fork(ctx, home):
    parent(home)
    fork(home, "one")
    history = [count(*counts, MUCH_LATER) for counts in ((100, 100), (250, 150), (280, 30), (285, 5))]
    write(rollout(home, "two"), meta("two", MUCH_LATER, forked_from_id="one"), *history)
    assert spent(ctx)[0] == 285


def test_forks_that_name_each_other_end(ctx, home):
    write(rollout(home, "a"), meta("a", forked_from_id="b"), count(100, 100, LATER))
    write(rollout(home, "b"), meta("b", forked_from_id="a"), count(7, 7, LATER))
    assert spent(ctx)[0] == 107


def test_older_counts_take_the_turns_model_and_may_lack_the_last_usage(ctx, home):
    context = line("turn_context", NOON, model="gpt-5-codex")
    empty = line("event_msg", NOON, type="token_count", info=None)
    asked = line("event_msg", NOON, type="user_message", message="Hi")
    write(rollout(home, "t"), meta("t"), context, asked, empty, count(100, None), count(250, None))
    session = sessions(ctx)["t"]
    assert (session.input, session.models, session.turns) == (250, ["gpt-5-codex"], 1)


def test_an_older_rollout_that_a_newer_codex_resumes(ctx, home):
    write(parent(home), record("r1", 40, LATER), count(290, 40, LATER))
    assert spent(ctx)[0] == 290
    write(rollout(home, "parent"), record("r2", 5, LATER), count(295, 5, LATER))
    assert spent(ctx)[0] == 295


def test_a_count_before_its_record_is_the_same_request(ctx, home):
    write(rollout(home, "t"), meta("t"), count(100, 100), record("r1", 100), count(150, 50), record("r2", 50))
    assert spent(ctx)[0] == 150


def test_a_forks_first_count_repeats_its_parents_record(ctx, home):
    write(rollout(home, "parent"), meta("parent"), record("r1", 100), count(100, 100))
    write(rollout(home, "one"), meta("one", LATER, forked_from_id="parent"), count(100, 100, MUCH_LATER))
    assert spent(ctx)[0] == 100


@pytest.mark.parametrize("at", [LATER, MUCH_LATER])
def test_a_forks_first_count_is_not_a_request_though_its_parent_is_deleted(ctx, home, at):
    path = write(rollout(home, "parent"), meta("parent"), record("r1", 100), count(100, 100))
    spent(ctx)
    path.unlink()
    start = meta("one", LATER, forked_from_id="parent", history_base={"thread_id": "parent"})
    write(rollout(home, "one"), start, count(100, 100, at), record("r2", 5, MUCH_LATER))
    assert spent(ctx)[0] == 105


def test_older_nested_subagents_go_to_the_root(ctx, home):
    parent(home)
    for name, above in (("child", "parent"), ("grandchild", "child")):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": above}}}
        write(rollout(home, name), meta(name, source=source), count(5, 5))
    assert {name: s.input for name, s in sessions(ctx).items()} == {"parent": 260}


@pytest.mark.parametrize("seen_before", [True, False])
def test_archiving_and_compressing_change_nothing(ctx, home, seen_before):
    path = write(parent(home), record("r1", 40, LATER))
    if seen_before:
        spent(ctx)
    data = path.read_bytes()
    frames = zstd.compress(data[:200]) + zstd.compress(data[200:])
    write(rollout(home, "parent", "archived_sessions").with_suffix(".jsonl.zst"), frames)
    path.unlink()
    assert spent(ctx)[0] == 290


def test_the_plain_file_is_preferred_and_a_damaged_archive_is_reported(ctx, home):
    write(parent(home).with_suffix(".jsonl.zst"), b"half written")
    assert spent(ctx)[0] == 250
    assert "usage files" not in [check.name for check in upkeep.checks(ctx)]
    write(rollout(home, "other").with_suffix(".jsonl.zst"), b"damaged")
    assert "usage files" in [check.name for check in upkeep.checks(ctx)]


def test_an_archive_that_is_cut_short_gives_what_it_has_and_is_reported(ctx, home):
    path = parent(home)
    rest = zstd.compress(encoded(record("r1", 40, LATER)))
    write(path.with_suffix(".jsonl.zst"), zstd.compress(path.read_bytes()) + rest[:-9])
    path.unlink()
    assert spent(ctx)[0] == 250
    assert [cursor.unfinished for cursor in usage.troubled(ctx.db)] == [True]


def test_an_archive_is_read_once_its_plain_twin_has_gone(ctx, home):
    path = parent(home)
    whole = path.read_bytes() + encoded(record("r1", 40, LATER))
    write(path.with_suffix(".jsonl.zst"), zstd.compress(whole))
    assert spent(ctx)[0] == 250
    path.unlink()
    assert spent(ctx)[0] == 290


def test_a_service_tier_has_its_own_price(ctx, home):
    at = "2026-12-01T12:00:00Z"
    settings = line(
        "event_msg", at, type="thread_settings_applied", thread_settings={"service_tier": "priority"}
    )
    write(rollout(home, "t"), meta("t"), record("r1", 1000, at))
    standard = built(ctx).totals.cost_usd
    write(rollout(home, "t"), settings, record("r2", 1000, at))
    assert built(ctx).totals.cost_usd == pytest.approx(3 * standard)

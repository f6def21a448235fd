"""Each request counts once, whatever happens to the files."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aan.agents.metering import Entry, Owner
from aan.errors import AanError
from aan.store import health, usage
from aan.usage import booking, ledger, upkeep, workers
from tests.support.outside import wait_until
from tests.support.spending import (
    NOON,
    built,
    encoded,
    epoch,
    prompt,
    reply,
    sessions,
    spent,
    transcript,
    write,
)
from tests.support.user import AAN


def findings(ctx):
    return {check.name: check for check in upkeep.checks(ctx)}


def test_a_streamed_message_copied_into_a_second_file_counts_once(ctx, home):
    lines = [reply("m1", output) for output in (9, 9, 159)]
    write(transcript(home, "a"), *lines)
    write(transcript(home, "b"), *lines)
    assert spent(ctx) == (120, 1000, 159)


def test_a_final_count_that_comes_later_corrects_the_day_it_began_on(ctx, home):
    write(transcript(home), reply("m1", 1, "2026-03-03T23:59:59Z"))
    assert spent(ctx) == (120, 1000, 1)
    write(transcript(home), reply("m1", 159, "2026-03-04T00:00:03Z"), reply("m1", 9, "2026-03-04T00:00:04Z"))
    assert [(p.date, p.output, p.requests) for p in built(ctx).periods] == [("2026-03-03", 159, 1)]


def test_a_forks_copy_belongs_to_the_parent_even_if_the_parent_is_deleted(ctx, home):
    later = "2026-03-03T13:00:00Z"
    write(
        transcript(home, "fork"),
        prompt(),
        reply("m1", requestSessionId="gone"),
        prompt(at=later),
        reply("m2", 7, later),
    )
    found = sessions(ctx)
    assert {name: (s.output, s.turns, s.project) for name, s in found.items()} == {
        "gone": (10, 1, "/work/app"),
        "fork": (7, 1, "/work/app"),
    }


def test_synthetic_messages_and_running_totals_are_not_requests(ctx, home):
    state = {"type": "cost-state", "modelUsage": {"x": {"inputTokens": 5}}}
    write(
        transcript(home), reply("m0", model="<synthetic>"), state, reply("m1", usage={"input_tokens": None})
    )
    assert spent(ctx) == (20, 1000, 10)


def test_days_survive_the_deletion_of_transcripts(ctx, home):
    write(transcript(home), reply("m1"))
    spent(ctx)
    shutil.rmtree(home / ".claude")
    assert spent(ctx) == (120, 1000, 10)
    assert usage.stamps(ctx.db) == {}


@pytest.mark.parametrize("change", ["truncated", "rewritten in place", "same size", "replaced", "moved"])
def test_a_changed_file_is_not_counted_twice(ctx, home, change):
    path = write(transcript(home), reply("m1"), reply("m2"))
    spent(ctx)
    if change == "truncated":
        write(path, reply("m3"), mode="wb")
    elif change == "rewritten in place":
        write(path, reply("m3"), reply("m1", at="2026-03-03T12:00:01Z"), reply("m2"), mode="r+b")
    elif change == "same size":
        write(path, reply("m3"), reply("m2"), mode="r+b")
        os.utime(path, (1, 1))
    elif change == "replaced":
        write(home / "draft", reply("m3"), reply("m2"), reply("m1")).replace(path)
    else:
        write(path.rename(transcript(home, "other")), reply("m3"))
    assert spent(ctx) == (360, 3000, 30)


def test_half_a_line_waits_for_its_other_half(ctx, home):
    line = encoded(reply("m2"))
    path = write(transcript(home), reply("m1"), line[:90])
    assert spent(ctx)[2] == 10
    assert "usage lines" not in findings(ctx)
    os.utime(path, (time.time() - 100,) * 2)
    assert "Skipped 1 " in findings(ctx)["usage lines"].finding
    write(path, line[90:-1])
    assert spent(ctx)[2] == 20
    write(path, b"\n", reply("m3"))
    assert spent(ctx)[2] == 30
    assert "usage lines" not in findings(ctx)


@pytest.mark.parametrize(
    "bad",
    [
        b"not json\n",
        b"[1, 2]\n",
        b"\xff\xfe\x00\n",
        encoded(reply("bad")).replace(b"Hi", b"\xff"),
        encoded(reply("bad"))[:90],
        encoded(reply("bad", -5)),
        encoded(reply("bad", 10**30)),
        encoded(reply("bad", "many")),
        encoded(reply("bad", at="some time")),
        b'{"message":{"role":"user","content":[{"type":"tool_result","content":"cut sho\n',
        b'{"a":' * 5000 + b"\n",
    ],
    ids=range(11),
)
def test_a_bad_line_is_skipped_and_counted(ctx, home, bad):
    path = write(transcript(home), reply("m1"), bad, reply("m2"))
    assert spent(ctx) == (240, 2000, 20)
    assert (
        f"Skipped 1 corrupt, half-written or oversized line in {path}" in findings(ctx)["usage lines"].finding
    )


def test_a_line_of_100_megabytes_is_skipped_and_counted(ctx, home):
    start = b'{"message":{"role":"user","content":[{"type":"tool_result","content":"'
    write(transcript(home), reply("m1"), start, *[b"x" * 10**6] * 100, b'"}]}}\n', reply("m2"))
    assert spent(ctx) == (240, 2000, 20)
    assert "Skipped 1 " in findings(ctx)["usage lines"].finding


def test_a_reply_that_was_cut_inside_an_emoji_still_counts(ctx, home):
    write(transcript(home), encoded(reply("m1")).replace(b"Hi", rb"\ud83d"))
    assert spent(ctx) == (120, 1000, 10)


def test_a_file_that_cannot_be_read_stops_no_other_and_is_tried_again(ctx, home):
    database = write(home / ".zcode/cli/db/db.sqlite", b"not a database" * 100)
    write(transcript(home), reply("m1"))
    assert spent(ctx)[2] == 10
    assert str(database) in findings(ctx)["usage files"].finding
    database.write_bytes(b"")
    assert "usage files" not in findings(ctx)


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names that are not UTF-8")
def test_odd_things_in_an_agents_folder_do_no_harm(ctx, home):
    folder = write(transcript(home), reply("m1")).parent
    (folder / "loop").symlink_to(folder.parent)
    (folder / "dangling.jsonl").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    write(folder.parent / os.fsdecode(b"caf\xe9") / "s2.jsonl", reply("m2"))
    write(folder / os.fsdecode(b"caf\xe9.jsonl"), reply("m3"))
    assert spent(ctx)[2] == 30


def test_a_moved_folder_is_followed_at_once(user, home):
    assert spent(user.context()) == (0, 0, 0)
    write(home / "elsewhere/projects/p/s1.jsonl", reply("m1"))
    user.env["CLAUDE_CONFIG_DIR"] = str(home / "elsewhere")
    assert spent(user.context())[2] == 10


def test_an_ignored_agent_is_not_read(user, ctx, home):
    user.configure('ignore_agents = ["claude"]')
    write(transcript(home), reply("m1"))
    assert spent(ctx) == (0, 0, 0)


def test_no_text_of_a_conversation_reaches_the_ledger(ctx, home):
    write(transcript(home), prompt("MARKER"), encoded(reply("m1")).replace(b"Hi", b"MARKER"))
    ledger.update(ctx)
    dump = "".join(ctx.db.iterdump())
    assert "/work/app" in dump and "MARKER" not in dump and b"MARKER".hex().upper() not in dump


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 9), st.integers(0, 3), st.booleans()))))
def test_the_order_of_reports_never_matters(ctx, files):
    for table in ("usage_keys", "usage_batches", "usage_slots"):
        ctx.db.execute(f"DELETE FROM {table}")
    clerk, first, largest = booking.Clerk(ctx), {}, {}
    for n, file in enumerate(files):
        entries = [
            Entry(f"r{r}", epoch(NOON) + day * 86400, "s", "m", output=out, copied=c)
            for r, out, day, c in file
        ]
        clerk.take("claude", entries, [Owner("s", "/p", "user")])
        if n % 2:
            clerk.flush()
        for name, output, day, copied in file:
            first[name], largest[name] = (
                min(first.get(name, (True, 9)), (copied, day)),
                max(largest.get(name, 0), output),
            )
    clerk.flush()
    expected = {}
    for name, (_, day) in first.items():
        expected[f"2026-03-0{3 + day}"] = expected.get(f"2026-03-0{3 + day}", 0) + largest[name]
    assert {period.date: period.output for period in built(ctx).periods} == expected


def history(home, files=24, requests=400):
    """Neighbouring files share half their requests. Gives the output that they add up to."""
    for n in range(files):
        names = range(n * requests // 2, n * requests // 2 + requests)
        write(transcript(home, f"s{n}"), *(reply(f"m{name}") for name in names))
    return (files + 1) * requests // 2 * 10


@pytest.fixture
def sharing(monkeypatch):
    monkeypatch.setattr(ledger, "LONG_IMPORT", 1)
    monkeypatch.setattr(workers, "JOB", 1)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 3)


def test_helpers_share_a_long_import(ctx, home, sharing):
    expected, steps = history(home), []

    def progress(done, total):
        steps.append((done, total))
        if len(steps) == 2:  # let the helpers have the rest
            wait_until(lambda: len(usage.stamps(ctx.db)) == 23)

    ledger.update(ctx, progress)
    assert spent(ctx)[2] == expected
    assert steps == sorted(steps) and steps[0][0] == 0 and steps[-1][0] == steps[-1][1] > 10**6


def test_a_helper_that_dies_is_reported_and_nothing_is_lost(ctx, home, sharing, monkeypatch):
    expected = history(home, files=6)
    with monkeypatch.context() as patch, pytest.raises(AanError, match="import stopped"):
        patch.setenv("PYTHONHOME", str(home))
        ledger.update(ctx)
    assert spent(ctx)[2] == expected


def test_reports_that_run_at_once_or_are_killed_leave_exact_totals(user, ctx, home):
    expected, pick = history(home, files=60), random.Random(6)
    ctx.db  # noqa: B018
    for _ in range(2):
        before = len(usage.stamps(ctx.db))
        victim = user.start(*AAN, "report", "--json", stdout=subprocess.DEVNULL)
        wait_until(lambda: len(usage.stamps(ctx.db)) > before or victim.poll() is not None)  # noqa: B023
        time.sleep(pick.random() / 100)
        victim.kill()
    racers = [user.start(*AAN, "report", "--json", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert spent(ctx)[2] == expected


def test_the_write_lock_is_free_while_files_are_read(ctx, home, monkeypatch):
    monkeypatch.setattr(booking, "TRANSACTION", 500)
    history(home, files=6)
    booked = set()

    def write_meanwhile(done, total):
        with closing(sqlite3.connect(ctx.paths.database, timeout=0)) as db:
            db.execute("BEGIN IMMEDIATE")
            booked.add(db.execute("SELECT count(*) FROM usage_keys").fetchone()[0])

    ledger.update(ctx, write_meanwhile)
    assert len(booked) > 3


def test_the_service_books_usage_by_itself_in_a_child_process(ctx, home, monkeypatch):
    write(transcript(home), reply("m1"))
    monkeypatch.setattr(upkeep, "FIRST_PAUSE", 0)
    monkeypatch.setattr(booking.Clerk, "take", None)  # this process must read nothing
    ctx.is_service, stop = True, threading.Event()
    thread = threading.Thread(target=lambda: (upkeep.run(ctx, stop), ctx.close()))
    thread.start()
    try:
        wait_until(lambda: usage.stamps(ctx.db))
    finally:
        stop.set()
        thread.join()
    transcript(home).unlink()
    assert spent(ctx) == (120, 1000, 10)
    assert health.problems(ctx.db) == []


def test_a_report_with_nothing_new_loads_no_adapter_and_no_prices(user, home):
    write(transcript(home), reply("m1"))
    user.json("report")
    imports = user.run("report", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "aan.usage.report" in imports
    assert not [
        name for name in ("aan.agents.", "genai_prices", "rich", "aan.inbox.ingest") if name in imports
    ]

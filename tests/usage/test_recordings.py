"""Every recording of a real agent, against what its model billed."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from aan.inbox import listing
from aan.store import usage
from tests.support.spending import built, sessions, spent

RECORDINGS = Path(__file__).parent.parent / "recordings"
EVERY = sorted(path.parent.relative_to(RECORDINGS).as_posix() for path in RECORDINGS.glob("*/*/ledger.json"))
COMPACTIONS = {"claude/fork-compact": {3: False, 4: False}, "codex/fork-compact": {4: True}}
"""Whether the agent wrote these requests down. The lab's model takes Codex's for a title request."""
DAY = date(2027, 1, 2)


def restore(home, recording):
    shutil.copytree(RECORDINGS / recording / "home", home, dirs_exist_ok=True)
    for dump in home.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(""))) as db:
            db.executescript(dump.read_text("utf-8"))


def billed(recording):
    """Less the requests that docs/report.md lists as never written down."""
    requests = json.loads((RECORDINGS / recording / "ledger.json").read_text())
    if recording == "claude/interrupt-streaming":  # it has its input, and a placeholder for its output
        requests = [{**request, "finished": True, "output": 1} for request in requests]
    exceptions = COMPACTIONS.get(recording, {})
    kept = [r for r in requests if exceptions.get(r["n"], r["finished"] and not r["side_request"])]
    return tuple(
        sum(r[name] for r in kept for name in names)
        for names in (("fresh_input", "cache_write"), ("cache_read",), ("output",))
    )


@pytest.mark.parametrize("recording", EVERY)
def test_the_totals_are_what_was_billed(ctx, home, recording):
    restore(home, recording)
    assert spent(ctx, include_agents=True) == billed(recording)
    assert usage.troubled(ctx.db) == []


@pytest.mark.parametrize("recording", [name for name in EVERY if "fork" in name or "subagent" in name])
def test_reading_a_line_at_a_time_gives_the_same(ctx, home, recording):
    restore(home, recording)
    files = {path: path.read_bytes() for path in home.rglob("*.jsonl")}
    for path in files:
        path.unlink()
    for path, data in sorted(files.items(), reverse=True):
        for start in range(0, len(data), 1500):
            with path.open("ab") as file:
                file.write(data[start : start + 1500])
            spent(ctx)
    assert spent(ctx, include_agents=True) == billed(recording)


@pytest.mark.parametrize("recording", [name for name in EVERY if "subagent" in name])
def test_a_subagent_is_part_of_its_parent(ctx, home, recording):
    restore(home, recording)
    (session,) = sessions(ctx, DAY, include_agents=True).values()
    assert (session.input, session.cache, session.output) == billed(recording)
    assert (session.turns, session.project) == (1, "/home/dev/project")


@pytest.mark.parametrize("recording", [name for name in EVERY if "fork" in name])
def test_a_fork_has_only_its_own_requests_and_turns(ctx, home, recording):
    restore(home, recording)
    parent, fork = sorted(sessions(ctx, DAY, include_agents=True).values(), key=lambda s: s.output)
    assert (parent.requests, parent.turns, fork.turns) == (1, 1, 1)


@pytest.mark.parametrize("agent", ["claude", "codex", "kimi", "opencode"])
def test_a_headless_run_is_left_out_with_a_footnote(ctx, home, agent):
    restore(home, f"{agent}/headless")
    found = built(ctx)
    left_out = found.agent_excluded
    assert found.totals.tokens == 0
    assert (left_out.input, left_out.cache, left_out.output) == billed(f"{agent}/headless")


def test_a_first_report_has_the_inbox_read_only_the_agents_that_it_must(ctx, home):
    restore(home, "claude/plain")
    restore(home, "opencode/headless")
    assert spent(ctx) == billed("claude/plain")
    everything = listing.Query("all", include_agents=True)
    assert [row.source for row in listing.page(ctx, everything).sessions] == ["opencode"]
    listing.refresh(ctx)
    assert {row.source for row in listing.page(ctx, everything).sessions} == {"claude", "opencode"}

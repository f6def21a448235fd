"""ZCode, on databases built from its documented schemas. The real program is not run."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from aan.inbox import listing
from aan.store import health, sessions

RUNTIME = """
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, title_source, task_type, time_created,
    time_updated, time_archived);
CREATE TABLE turn_usage (session_id, turn_id, status, started_at, completed_at,
    PRIMARY KEY (session_id, turn_id));
CREATE TABLE tool_usage (id PRIMARY KEY, session_id, turn_id, tool_call_id, tool_name, approval_status,
    status, started_at, completed_at);
CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
CREATE TABLE session_runtime_presence (session_id PRIMARY KEY, owner_id, process_id);
"""
INDEX = """
CREATE TABLE tasks (workspace_key, task_id, workspace_path, workspace_identity, title, task_status,
    created_at, updated_at, archived DEFAULT 0, deleted DEFAULT 0, cron_automation_id,
    PRIMARY KEY (workspace_key, task_id));
"""


def now(age=0):
    time.sleep(0.002)  # so that no two rows share a millisecond
    return int((time.time() - age) * 1000)


class ZCode:
    def __init__(self, user):
        self.user = user
        self.runtime, self.index = (
            user.home / ".zcode/cli/db/db.sqlite",
            user.home / ".zcode/v2/tasks-index.sqlite",
        )
        for path, schema in ((self.runtime, RUNTIME), (self.index, INDEX)):
            path.parent.mkdir(parents=True)
            with closing(sqlite3.connect(path)) as db:
                db.executescript(schema)
        self.rows()

    def put(self, table, **row):
        with closing(sqlite3.connect(self.index if table == "tasks" else self.runtime)) as db, db:
            db.execute(
                f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
                list(row.values()),
            )

    def session(self, name="sess_1", age=0, **row):
        row = {
            "directory": "/work/app",
            "title": "Fix it",
            "title_source": "generated",
            "task_type": "interactive",
            **row,
        }
        self.put("session", id=name, time_created=now(age), time_updated=now(age), **row)

    def part(self, session="sess_1"):
        self.put("part", id=now(), session_id=session, time_created=now(), time_updated=now(), data="MARKER")

    def tool(self, approval, session="sess_1", age=0):
        row = {"turn_id": "t1", "tool_call_id": "c1", "tool_name": "Bash", "status": "running"}
        self.put("tool_usage", id=1, session_id=session, approval_status=approval, started_at=now(age), **row)

    def turn(self, status, name="t1", session="sess_1", age=0):
        self.put(
            "turn_usage",
            session_id=session,
            turn_id=name,
            status=status,
            started_at=now(age),
            completed_at=now(age),
        )

    def task(self, status, **row):
        self.put(
            "tasks",
            **{"workspace_key": "w", "task_id": "sess_1", "task_status": status, "updated_at": now(), **row},
        )

    def rows(self):
        ctx = self.user.context()
        listing.refresh(ctx)
        return listing.page(ctx, listing.Query("all")).sessions

    def states(self):
        return [(row.state, row.unread) for row in self.rows()]


@pytest.fixture
def zcode(user):
    return ZCode(user)


def test_a_turn_with_a_permission_prompt_from_the_database_alone(zcode):
    zcode.session()
    zcode.part()
    assert zcode.states() == [("running", False)]
    zcode.tool("requested")
    zcode.rows()
    zcode.part()
    assert [(r.state, r.need, r.title, r.project) for r in zcode.rows()] == [
        ("waiting", "permission", "Fix it", "/work/app")
    ]
    zcode.tool("allowed")
    assert zcode.states() == [("running", False)]
    zcode.turn("completed")
    assert zcode.states() == [("finished", True)]
    zcode.part()
    assert zcode.states() == [("running", False)]
    zcode.turn("error", "t2")
    assert [(row.state, row.revision) for row in zcode.rows()] == [("failed", 3)]
    zcode.turn("cancelled", "t3")
    assert zcode.states() == [("interrupted", False)]


def test_history_and_a_prompt_that_a_killed_process_left_behind_are_quiet(zcode):
    zcode.session(age=9000)
    zcode.tool("requested", age=8000)
    zcode.session("sess_2", age=9000)
    zcode.turn("completed", session="sess_2", age=8500)
    assert zcode.states() == [("unknown", False), ("finished", False)]


def test_the_death_of_the_process_that_has_the_session_ends_its_prompt(zcode, user):
    process = user.sleeper()
    zcode.session()
    zcode.put("session_runtime_presence", session_id="sess_1", process_id=process.pid)
    zcode.tool("requested")
    assert zcode.states() == [("waiting", True)]
    process.kill()
    process.wait()
    assert zcode.states() == [("exited", True)]


def test_a_subagents_prompt_shows_on_its_task_but_a_fork_is_a_task(zcode):
    zcode.session()
    zcode.session("sess_fork", parent_id="sess_1", task_type="fork")
    zcode.session("sess_child", parent_id="sess_1", task_type="subagent_child")
    zcode.turn("completed", "t0", "sess_child")
    zcode.tool("requested", "sess_child")
    assert [(row.session_id, row.state) for row in zcode.rows()] == [
        ("sess_1", "waiting"),
        ("sess_fork", "idle"),
    ]


def test_viewing_a_task_is_no_event_and_archiving_hides_it(zcode, user):
    zcode.task("completed", title="From the app")
    (row,) = zcode.rows()
    assert (row.state, row.title, sessions.get(user.context().db, row.id).link) == (
        "finished",
        "From the app",
        "zcode://search",
    )
    user.run("ack", "--all")
    zcode.task("completed", title="Renamed")
    assert [(row.title, row.unread) for row in zcode.rows()] == [("Renamed", False)]
    zcode.task("completed", archived=1)
    assert zcode.rows() == []


def test_an_index_that_lags_a_finished_turn_does_not_undo_it(zcode):
    zcode.session()
    zcode.turn("completed")
    zcode.task("running")
    assert zcode.states() == [("finished", True)]


def test_a_scheduled_task_is_an_agents_own(zcode, user):
    zcode.task("completed", cron_automation_id="nightly")
    assert [row["origin"] for row in user.sessions("--include-agents")] == ["agent"]


def test_a_missing_column_or_a_lock_degrades_this_source_alone_and_nothing_is_written(zcode, user):
    def problems():
        return [f"{p.part}: {p.problem}" for p in health.problems(user.context().db)]

    zcode.session()
    zcode.turn("completed")
    user.hook("claude", "Stop")
    with closing(sqlite3.connect(zcode.runtime)) as db:
        db.execute("ALTER TABLE tool_usage DROP COLUMN approval_status")
        db.execute("BEGIN EXCLUSIVE")
        assert [row.source for row in zcode.rows()] == ["claude"]
        assert "locked" in problems()[0]
    before = zcode.runtime.read_bytes()
    assert zcode.states() == [("finished", True)] * 2
    assert "lacks approval_status" in problems()[0]
    assert zcode.runtime.read_bytes() == before


def test_setup_never_switches_hooks_on(zcode, user):
    config = user.home / ".zcode/cli/config.json"
    config.write_text("{}")
    assert "hooks are off" in user.run("setup").stdout
    assert config.read_text() == "{}"

    before = json.dumps({"hooks": {"enabled": True}}, indent=2)
    config.write_text(before)
    user.run("setup")
    assert "PermissionRequest" in json.loads(config.read_text())["hooks"]["events"]
    user.hook("zcode", "PermissionRequest", "sess_1", toolCallId="c1", tool_name="Bash")
    zcode.tool("requested")
    assert [(row.open_requests, row.revision) for row in zcode.rows()] == [(1, 1)]
    user.run("setup", "--remove")
    assert config.read_text() == before

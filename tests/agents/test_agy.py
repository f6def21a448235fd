"""Antigravity, on files and payloads built from its documented formats. The real program is not run."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from aan.agents.agy import install
from aan.agents.launcher import Launcher

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
SCHEMA = """CREATE TABLE IF NOT EXISTS conversation_summaries (conversation_id TEXT PRIMARY KEY, title TEXT,
    preview TEXT, workspace_uris TEXT, status TEXT, not_fully_idle, killed, parent_conversation_id TEXT,
    nesting_depth, last_modified_time TEXT, last_user_input_time TEXT, step_count)"""


class Agy:
    def __init__(self, user):
        self.user, self.folder = user, user.home / ".gemini/antigravity-cli"
        self.hooks, self.settings = user.home / ".gemini/config/hooks.json", self.folder / "settings.json"
        self.folder.mkdir(parents=True)

    def _run(self, command, payload):
        done = subprocess.run(
            command, shell=True, input=json.dumps(payload).encode(), env=self.user.env, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    def fire(self, event, conversation="c1", **fields):
        (entry,) = json.loads(self.hooks.read_text())["aan"][event]
        payload = {
            "conversationId": conversation,
            "workspacePaths": ["/work/app"],
            "lastUserInput": "MARKER",
            **fields,
        }
        assert self._run(entry.get("hooks", [entry])[0]["command"], payload) == b""  # even {} denies a tool

    def status(self, **fields):
        command = json.loads(self.settings.read_text())["statusLine"]["command"]
        return self._run(command, {"conversation_id": "c1", "email": "MARKER", **fields})

    def summary(self, conversation, age=0, **values):
        at = str(datetime.fromtimestamp(time.time() - age, UTC))
        row = {
            "conversation_id": conversation,
            "last_modified_time": at,
            "last_user_input_time": at,
            **values,
        }
        with closing(sqlite3.connect(self.folder / "conversation_summaries.db")) as db, db:
            db.execute(SCHEMA)
            marks = ", ".join("?" * len(row))
            db.execute(
                f"REPLACE INTO conversation_summaries ({', '.join(row)}) VALUES ({marks})",
                list(row.values()),
            )

    def state(self):
        (row,) = self.user.sessions()
        return row["state"], row["need"], row["unread"]


@pytest.fixture
def agy(user):
    made = Agy(user)
    user.run("setup")
    return made


def test_a_turn_with_a_permission_prompt_and_a_question(agy, user):
    agy.fire("PreInvocation", invocationNum=0)
    assert agy.state() == ("running", None, False)
    for _ in range(2):
        assert agy.status(agent_state="tool_use", tool_confirmation_pending=True) == b""
    assert agy.state() == ("waiting", "permission", True)
    agy.status(agent_state="tool_use")
    assert agy.state() == ("running", None, False)
    agy.fire("PreToolUse", toolCall={"name": "ask_question", "args": "MARKER"})
    agy.status(agent_state="tool_use")
    assert agy.state() == ("waiting", "question", True)
    agy.fire("PostToolUse", toolCall={"name": "ask_question"})
    agy.fire("Stop", terminationReason="NO_TOOL_CALL", fullyIdle=False)
    assert agy.state() == ("running", None, False)
    agy.fire("Stop", terminationReason="NO_TOOL_CALL", fullyIdle=True)
    assert not any(
        b"MARKER" in path.read_bytes()
        for path in user.home.rglob("*")
        if path.is_file() and not path.is_symlink()
    )
    assert agy.state() == ("finished", None, True)
    assert user.sessions()[0]["revision"] == 3


@pytest.mark.parametrize(
    ("reason", "state"),
    [("ERROR", "failed"), ("error", "failed"), ("USER_CANCELED", "interrupted"), ("NEW", "finished")],
)
def test_a_stop_says_how_the_turn_ended(agy, reason, state):
    agy.fire("Stop", terminationReason=reason)
    assert agy.state()[0] == state


def test_escape_closes_the_prompt_and_is_never_taken_for_a_result(agy):
    agy.fire("PreInvocation", invocationNum=0)
    agy.status(tool_confirmation_pending=True)
    agy.status(agent_state="idle")
    assert agy.state() == ("idle", None, False)


def test_history_has_titles_and_folders_and_a_subagent_has_no_row(agy, user):
    agy.summary(
        "old",
        age=9000,
        preview="Tidy up",
        workspace_uris='["file:///work/my%20app"]',
        status="RUN_STATUS_IDLE",
    )
    agy.summary("c1", age=5, title="Parent", status="CASCADE_RUN_STATUS_RUNNING")
    agy.summary("child", parent_conversation_id="c1")
    agy.fire("Stop", "child")
    found = [(row["title"], row["project"], row["state"], row["unread"]) for row in user.sessions()]
    assert found == [("Parent", "", "running", False), ("Tidy up", "/work/my app", "idle", False)]
    agy.fire("PreToolUse", "child", toolCall={"name": "ask_question"})
    assert [row["title"] for row in user.sessions(view="pending")] == ["Parent"]


def test_a_missing_column_degrades_visibly(agy, user):
    agy.summary("c1", title="Kept", status="IDLE")
    with closing(sqlite3.connect(agy.folder / "conversation_summaries.db")) as db:
        db.execute("ALTER TABLE conversation_summaries DROP COLUMN killed")
    assert user.sessions()[0]["title"] == "Kept"
    report = user.run("doctor", "--json").stdout
    assert "lacks killed" in report
    assert "Built from documentation, not run: Antigravity." in report


def test_the_persons_status_line_still_gets_its_input_and_is_restored(user):
    agy = Agy(user)
    before = json.dumps({"statusLine": {"type": "command", "command": "grep -c 'c1' # it's mine"}}, indent=2)
    agy.settings.write_text(before)
    for _ in range(2):
        user.run("setup", "agy")
    assert agy.status(tool_confirmation_pending=True) == b"1\n"
    assert agy.state()[0] == "waiting"
    user.run("setup", "--remove")
    assert agy.settings.read_text() == before
    assert not agy.hooks.exists()


def test_on_windows_the_command_has_no_quotes(user):
    launcher = Launcher(r"C:\A B\python.exe", r"C:\A B\aan_agy.py", "", windows=True)
    edits = {edit.path.name: edit.text for edit in install.plan(user.env, launcher)}
    assert '"' not in json.loads(edits["hooks.json"])["aan"]["Stop"][0]["command"]
    assert r'"C:\A B\aan_agy.py" %1' in edits["aan_agy.cmd"]

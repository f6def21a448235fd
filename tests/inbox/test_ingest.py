import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from aan.inbox import ingest, listing, spool
from aan.store import health
from tests.support.replay import RECORDINGS

MARKER = "MARKER7f3a"


def stamp(offset=0.0):
    return datetime.fromtimestamp(time.time() + offset, UTC).isoformat()


def prompt(text, **more):
    line = {
        "type": "user",
        "message": {"content": text},
        "timestamp": stamp(),
        "cwd": "/p",
        "promptSource": "typed",
    }
    return json.dumps(line | more) + "\n"


def ended():
    return json.dumps({"type": "system", "subtype": "turn_duration", "timestamp": stamp(0.001)}) + "\n"


def append(path, *texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(b"".join(text if isinstance(text, bytes) else text.encode() for text in texts))


@pytest.fixture
def transcript(user):
    assert user.run("count").stdout == "0\n"
    return user.home / ".claude/projects/-p/s1.jsonl"


def rows(user):
    ctx = user.context()
    listing.refresh(ctx)
    return listing.page(ctx, listing.Query("all", include_agents=True)).sessions


def states(user):
    return [(row.state, row.unread) for row in rows(user)]


def test_history_is_listed_and_not_announced(user):
    for home in [*RECORDINGS.glob("claude/*/home"), *RECORDINGS.glob("codex/*/home")]:
        shutil.copytree(home, user.home, dirs_exist_ok=True)
    assert len(rows(user)) == 41
    assert user.run("count").stdout == "0\n"
    assert user.context().db.execute("SELECT count(*) FROM notices").fetchone() == (0,)


def test_no_later_prompt_argument_or_reply_reaches_the_state_folder(user, transcript):
    def leaks():
        return [
            p
            for p in Path(user.context().paths.state).rglob("*")
            if p.is_file() and MARKER.encode() in p.read_bytes()
        ]

    append(transcript, prompt("first"), ended(), prompt(MARKER), f"{{broken {MARKER}\n")
    tool = {"tool_name": "Bash", "tool_input": {"command": MARKER}, "tool_response": MARKER, "error": MARKER}
    for agent in ("claude", "codex"):
        user.hook(agent, "UserPromptSubmit", prompt=MARKER)
        for event in ("PreToolUse", "PermissionRequest", "PostToolUseFailure", "PostToolUse"):
            user.hook(agent, event, **tool)
        tasks = [{"type": "shell", "description": MARKER}]
        user.hook(agent, "Stop", last_assistant_message=MARKER, background_tasks=tasks)
    assert leaks() == []
    assert {(row.title, row.state) for row in rows(user)} == {("first", "finished"), ("", "finished")}
    assert leaks() == []


def test_titles_can_be_switched_off(user, transcript):
    user.configure("titles = false")
    append(transcript, prompt(MARKER), json.dumps({"type": "ai-title", "aiTitle": MARKER}) + "\n")
    assert [row.title for row in rows(user)] == [""]
    assert not any(
        MARKER.encode() in path.read_bytes() for path in Path(user.context().paths.state).glob("state.db*")
    )


def test_idle_notifications_after_a_stop_add_nothing(user):
    user.hook("claude", "Stop")
    for _ in range(3):
        user.hook("claude", "Notification", notification_type="idle_prompt")
    assert [(row.state, row.revision, row.open_requests) for row in rows(user)] == [("finished", 1, 0)]


def test_a_question_tool_is_waiting_at_once(user):
    user.hook("claude", "PreToolUse", tool_name="AskUserQuestion", tool_input={})
    assert [(row.state, row.need) for row in rows(user)] == [("waiting", "question")]


def test_a_request_stays_open_while_another_tool_ends(user):
    user.hook("claude", "PermissionRequest", tool_name="Bash", tool_input={"command": "a"})
    user.hook("claude", "PostToolUse", tool_name="Bash", tool_input={"command": "b"})
    assert states(user) == [("waiting", True)]
    user.hook("claude", "PostToolUse", tool_name="Bash", tool_input={"command": "a"})
    assert states(user) == [("running", False)]


def test_a_background_server_does_not_hold_back_the_end_of_a_turn(user):
    user.hook("claude", "Stop", background_tasks=[{"type": "shell"}])
    assert states(user) == [("finished", True)]


@pytest.mark.parametrize(
    "sign", [{"env": {"ZCODE_SESSION_ID": "s1", "CLAUDE_CODE_SESSION_ID": "s1"}}, {"cursor_version": "2"}]
)
def test_another_agent_that_runs_claudes_hooks_is_not_labelled_claude(user, sign):
    user.hook("claude", "Stop", **sign)
    assert rows(user) == []


def test_a_real_claude_in_another_agents_shell_is_still_claude(user):
    user.hook("claude", "Stop", env={"GEMINI_SESSION_ID": "outer", "CLAUDE_CODE_SESSION_ID": "s1"})
    assert states(user) == [("finished", True)]


def test_codexs_automatic_reviewer_raises_no_alert(user):
    home = RECORDINGS / "codex/killed/home"
    source = next(home.rglob("rollout-*"))
    append(
        user.home / source.relative_to(home),
        source.read_text().replace('reviewer":"user"', 'reviewer":"auto_review"'),
    )
    user.hook("codex", "PermissionRequest", session=source.stem[-36:], tool_name="Bash")
    assert states(user) == [("running", False)]


@pytest.mark.parametrize("padding", [3, 30])
def test_a_turn_is_still_finished_under_a_long_tail_of_other_lines(user, transcript, padding):
    other = [json.dumps({"type": "attachment", "text": "x" * 100_000}) + "\n"] * padding
    append(transcript, prompt("first"), *other, ended(), prompt("second"), *other, ended(), *other)
    assert [(row.title, row.state, row.unread) for row in rows(user)] == [("first", "finished", True)]


def test_half_a_line_is_read_once_it_is_whole(user, transcript):
    end = ended()
    append(transcript, prompt("first", timestamp=stamp(-1)), end[:20])
    assert states(user) == [("running", False)]
    append(transcript, end[20:])
    assert states(user) == [("finished", True)]


@pytest.mark.parametrize(
    "bad",
    [b'{"type":"assistant","message":{"content":[{"te', b"\xff\xfe\n", b"[]\n", b"x" * 40_000_000 + b"\n"],
    ids=["torn", "binary", "list", "huge"],
)
def test_a_bad_line_loses_nothing_else_and_doctor_reports_it(user, transcript, bad):
    append(transcript, prompt("first"), bad, ended())
    assert states(user) == [("finished", True)]
    assert f"{transcript} has an unreadable line." in [
        check["finding"] for check in user.json("doctor")["checks"]
    ]


def test_a_transcript_that_is_rewritten_does_not_alert_again(user, transcript):
    append(transcript, prompt("first"), ended())
    user.run("ack", "--all")
    shutil.copy(transcript, transcript.with_suffix(".new"))
    transcript.with_suffix(".new").replace(transcript)
    assert states(user) == [("finished", False)]


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b'{"source":"nobody","at":1}', b'{"source":"claude","at":"x"}', b" " * 2_000_000],
    ids=range(5),
)
def test_a_bad_spool_file_is_set_aside_and_loses_nothing_else(user, content):
    user.hook("claude", "Stop")
    paths = user.context().paths
    Path(paths.ready, "0-bad.json").write_bytes(content)
    assert states(user) == [("finished", True)]
    assert Path(paths.spool, "rejected/0-bad.json").read_bytes() == content
    assert "0-bad.json was set aside" in user.run("doctor", "--json").stdout


def test_a_crash_between_the_commit_and_the_delete_alerts_once(user, monkeypatch):
    user.hook("claude", "Stop")
    with monkeypatch.context() as patch:
        patch.setattr(spool, "discard", lambda *_: None)
        assert states(user) == [("finished", True)]
    assert spool.waiting(user.context().paths)
    assert [row.revision for row in rows(user)] == [1]


def test_a_failed_commit_keeps_the_spool(user):
    user.hook("claude", "Stop")
    ctx = user.context()
    ctx.db.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(ctx.paths.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(sqlite3.OperationalError):
            ingest.catch_up(ctx)
    assert states(user) == [("finished", True)]


def test_a_death_in_mid_turn_is_noticed_by_the_next_count(user):
    agent = user.sleeper()
    user.hook("claude", "UserPromptSubmit", pid=agent.pid)
    assert user.run("count").stdout == "0\n"
    agent.kill()
    agent.wait()
    assert user.run("count").stdout == "1\n"
    assert states(user) == [("exited", True)]


def test_a_registry_file_whose_pid_was_reused_is_a_dead_session_from_the_past(user):
    long_ago = (time.time() - 9000) * 1000
    entry = {
        "pid": os.getpid(),
        "sessionId": "s1",
        "procStart": "1",
        "status": "waiting",
        "startedAt": long_ago,
    }
    append(path := user.home / ".claude/sessions/1.json", json.dumps(entry))
    os.utime(path, (long_ago / 1000,) * 2)
    assert states(user) == [("exited", False)]


def test_a_menu_that_the_person_opened_is_no_request(user):
    entry = {"pid": os.getpid(), "sessionId": "s1", "status": "waiting", "waitingFor": "dialog open"}
    append(user.home / ".claude/sessions/1.json", json.dumps(entry))
    assert states(user) == [("idle", False)]


def test_a_source_that_fails_is_unhealthy_and_does_not_stop_the_others(user):
    broken = user.home / ".codex/session_index.jsonl"
    broken.mkdir(parents=True)
    user.hook("claude", "Stop")
    assert states(user) == [("finished", True)]
    assert "codex data" in user.run("inbox").stdout
    broken.rmdir()
    rows(user)
    assert health.problems(user.context().db) == []


def test_an_ignored_agent_is_not_read(user, transcript):
    user.configure('ignore_agents = ["claude"]')
    append(transcript, prompt("first"))
    user.hook("claude", "Stop")
    assert rows(user) == []

import json
import os
import subprocess
import sys

import pytest

from aan.core.tasks import task_reference
from aan.store import outbox
from aan.workflows import tour
from tests.support.events import Producer, report, request
from tests.support.user import AAN


def emit(user, event, *words, **options):
    return user.run(*(words or ["emit"]), input=json.dumps(event), **options)


def on_terminal(user, *words):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    subprocess.run(
        [*AAN, *words], stdin=theirs, stdout=theirs, stderr=theirs, env=user.env | {"NO_COLOR": "1"}
    )
    os.set_blocking(ours, False)
    with open(ours, "rb") as screen, open(theirs):
        return screen.read().decode()


def test_stdout_is_one_line_of_json_and_the_notice_goes_to_stderr(user):
    done = emit(user, request(summary="请审核"), "--include-summary", "emit")
    assert done.stdout == (
        '{"accepted": true, "delivery": {"accepted": 1, "dead": 0, "retrying": 0, "superseded": 0},'
        ' "duplicate": false, "queued": 1}\n'
    )
    assert done.stderr.startswith("Human input needed\n")
    assert "请审核" in done.stderr


def test_a_file_from_windows_with_an_allowed_link_is_queued(user):
    text = json.dumps(request(action_url="https://example.com/task-list/"), indent=2)
    (user.home / "event.json").write_text(text, "utf-8-sig", newline="\r\n")
    words = ["--action-host", "example.com", "emit", "--queue-only", "--file", "event.json"]
    done = user.run(*words, env={"AAN_ACTION_HOSTS": "other.test"})
    assert (json.loads(done.stdout), done.stderr) == ({"accepted": True, "duplicate": False, "queued": 1}, "")
    assert json.loads(user.run("status").stdout)["delivery_totals"] == {"pending": 1}


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("emit", "unsafe_action_url"),
        ("emit --file absent.json", "unreadable_event"),
        ("--action-host example.com --channels pigeon emit", "invalid_channels"),
        ("status --task absent", "unknown_task"),
    ],
)
def test_a_refusal_exits_1_with_its_code_on_stderr(user, words, code):
    done = emit(user, request(action_url="https://example.com/"), *words.split(), status=1)
    assert (done.stdout, json.loads(done.stderr)["error"]) == ("", code)


def test_a_producer_without_mail_settings_leaves_anothers_email_alone(user):
    emit(user, request(task_id="other"), "--channels", "email", "emit", "--queue-only")
    assert json.loads(emit(user, request()).stdout)["delivery"]["accepted"] == 1
    rows = outbox.recent(user.context().db)
    assert [(r.channel, r.state, r.attempts) for r in rows] == [
        ("stdout", "accepted", 1),
        ("email", "pending", 0),
    ]


def test_under_the_policy_emit_sends_its_own_notice_only(user):
    user.configure('channels = ["stdout"]')
    emit(user, request(task_id="other"), "emit", "--queue-only")
    done = emit(user, request())
    assert json.loads(done.stdout)["delivery"]["accepted"] == 1
    assert task_reference("deploy") in done.stderr
    assert task_reference("other") not in done.stderr


def test_the_reference_in_a_notice_finds_acknowledges_and_cancels_its_task(user):
    producer, reference = Producer(user), task_reference("deploy")
    producer.emit(request(), report("running", task_id="other"))
    found = user.json("status", "--task", reference)
    assert [row["task_id"] for row in found["tasks"] + found["deliveries"]] == ["deploy", "deploy"]
    assert user.json("ack", reference)["read"] == [reference]
    user.run("emit", "--cancel", reference[:2], status=1)
    user.run("emit", "--cancel", reference)
    assert [task["task_id"] for task in user.json("status", "--active")["tasks"]] == ["other"]


def test_a_person_gets_words_and_a_table(user):
    action = {"kind": "review", "steps": ["Read [bold]it[/]"]}
    (user.home / "e.json").write_text(json.dumps(request(summary="Look\x1b[2J", action=action)))
    assert "Accepted for task" in on_terminal(user, "emit", "--file", user.home / "e.json")
    shown = on_terminal(user, "status", "--task", "deploy")
    assert all(text in shown for text in ("waiting", "Request r1, revision 1", "1. Read [bold]it[/]"))
    assert "\x1b[2J" not in shown
    assert "Pipe an event in" in on_terminal(user, "emit")


def test_the_schema_is_published(user):
    assert json.loads(user.run("emit", "--schema").stdout)["title"] == "aan event, version 1"


def test_emit_starts_without_the_heavy_libraries(user):
    command = [sys.executable, "-X", "importtime", "-m", "aan", "emit"]
    done = subprocess.run(command, input=json.dumps(request()), env=user.env, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "aan.workflows.intake" in imported
    assert not imported & {
        "asyncio",
        "rich",
        "uvicorn",
        "starlette",
        "psutil",
        "smtplib",
        "apprise",
        "keyring",
    }


def test_the_tour_sends_nothing_out_whatever_the_channels(user):
    ctx = Producer(user, AAN_CHANNELS="email,desktop").ctx
    shown = tour.run(ctx)
    assert (shown["first"]["queued"], shown["duplicate"]["duplicate"], shown["independent_work"]) == (
        1,
        True,
        True,
    )
    statuses = [shown[key] for key in ("waiting_status", "after_resolution", "final_status")]
    assert statuses == ["waiting", "unknown", "completed"]
    assert shown["deliveries"] == {"accepted": 3, "retrying": 0, "dead": 0, "superseded": 0}
    assert {row.channel for row in outbox.recent(ctx.db)} == {"stdout"}

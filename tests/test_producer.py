import subprocess
import sys
from pathlib import Path

import pytest

from aan.producer import AanError, Action, Receipt, Task, emit
from aan.workflows import status
from tests.support.events import TOKEN, report

EXAMPLES = Path(__file__).parent.parent / "examples"


def tasks(user):
    return status.report(user.context())["tasks"]


def example(user, *words, input="", env=None):
    options = {"env": user.env | (env or {}), "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(words, input=input, cwd=EXAMPLES, **options)


def test_a_task_asks_and_completes(user, capsys):
    with Task("backup") as task:
        request = task.ask("Plug it in", action=Action("external_action", ("Find the disk",)))
        (pending,) = tasks(user)[0]["pending_requests"]
        assert (pending["request_id"], pending["action"]["steps"]) == (request, ["Find the disk"])
        task.resolve(request)
        task.ask("Left open")
    assert tasks(user)[0]["status"] == "completed"
    out, err = capsys.readouterr()
    assert (out, err.count("Human input needed")) == ("", 2)


@pytest.mark.parametrize(
    ("error", "end"),
    [
        (ValueError("PRIVATE"), "failed"),
        (KeyboardInterrupt(), "cancelled"),
        (SystemExit(0), "completed"),
        (SystemExit(3), "failed"),
    ],
)
def test_an_exception_ends_the_task_and_goes_on_its_way(user, error, end):
    with pytest.raises(type(error)), Task("backup", queue_only=True) as task:
        task.ask()
        raise error
    assert tasks(user)[0]["status"] == end
    assert "PRIVATE" not in str(tasks(user))


def test_a_whole_event_can_be_repeated_and_a_bad_one_raises_its_code():
    event = report("running")
    assert [emit(event, queue_only=True) for _ in "12"] == [Receipt(False, 1), Receipt(True, 0)]
    with pytest.raises(AanError) as caught:
        Task("no spaces").report("running")
    assert caught.value.code == "invalid_task_id"


def test_the_example_events_take_a_task_to_its_end(user):
    for path in sorted(EXAMPLES.glob("events/*.json")):
        assert user.json("--action-host", "example.com", "emit", "--file", path)["queued"] >= 1
    assert [task["status"] for task in tasks(user)] == ["completed"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(("code", "end"), [(0, "completed"), (3, "failed")])
def test_the_shell_example_reports_how_its_command_ended(user, code, end):
    assert example(user, "./watch.sh", "sh", "-c", f"exit {code}").returncode == code
    assert tasks(user)[0]["status"] == end


@pytest.mark.parametrize(("typed", "end"), [("yes", "completed"), ("no", "cancelled")])
def test_the_python_example_follows_the_answer(user, typed, end):
    assert example(user, sys.executable, "confirm.py", input=typed).returncode == 0
    assert tasks(user)[0]["status"] == end


def test_the_http_example_posts_to_the_service(user):
    env = {"AAN_WEBHOOK_TOKEN": TOKEN}
    port = str(user.serve(env=env).port)
    assert example(user, sys.executable, "post.py", "events/1-running.json", port, env=env).returncode == 0
    assert tasks(user)[0]["status"] == "running"

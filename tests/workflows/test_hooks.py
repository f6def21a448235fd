import hashlib
import json
import shlex
import sys
from pathlib import Path

import pytest

from aan.workflows import hooks, status
from tests.support.outside import wait_until
from tests.support.user import AAN

TOOL = {"tool_name": "Bash", "tool_input": {"command": "deploy --key PRIVATE"}, "tool_use_id": "call-1"}


def payload(name, **fields):
    return json.dumps({"session_id": "s1", "hook_event_name": name, **fields})


def hook(user, *words, input):
    done = user.run(*words, input=input)
    assert done.stdout == "{}\n"
    return json.loads(done.stderr)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_prompt_is_found_under_its_task_id_and_then_resolves(user, agent):
    answer = hook(user, "hook", agent, input=payload("PermissionRequest", **TOOL))
    task_id = f"{agent}:{hashlib.sha256(b's1').hexdigest()[:24]}"
    request_id = answer.pop("request_id")
    assert answer == {"accepted": True, "duplicate": False, "queued": 1, "task_id": task_id}
    (task,) = user.json("status")["tasks"]
    assert (task["task_id"], task["status"]) == (task_id, "waiting")
    assert [r["request_id"] for r in task["pending_requests"]] == [request_id]
    assert len(request_id) == len("hook:") + 32

    ctx = user.context()
    again = hooks.observe(ctx, agent, payload("PermissionRequest", **TOOL).encode())
    assert (again["duplicate"], again["queued"], again["request_id"]) == (True, 0, request_id)
    hooks.observe(ctx, agent, payload("PostToolUse", **TOOL).encode())
    assert status.report(ctx, task_id)["tasks"][0]["pending_requests"] == []
    assert [(row["source"], row["unread"]) for row in user.sessions()] == [(agent, False)]


def test_each_stop_notifies_and_none_claims_success(user):
    ctx = user.context()
    names = ["Stop", "Stop", "PermissionRequest", "Stop"]
    assert [hooks.observe(ctx, "claude", payload(name).encode())["queued"] for name in names] == [1] * 4
    assert status.report(ctx)["tasks"][0]["status"] == "unknown"


def test_the_same_turn_ends_once(user):
    answers = [hooks.observe(user.context(), "codex", payload("Stop", turn_id="t").encode()) for _ in "12"]
    assert [(answer["duplicate"], answer["queued"]) for answer in answers] == [(False, 1), (True, 0)]


def test_a_large_payload_is_taken_and_its_text_is_not_kept(user):
    big = payload("PermissionRequest", tool_name="Write", tool_input={"content": "PRIVATE \ud800" * 300_000})
    assert hook(user, "hook", "claude", input=big)["queued"] == 1
    kept = [path.read_bytes() for path in Path(user.context().paths.state).rglob("*") if path.is_file()]
    assert not any(b"PRIVATE" in data for data in kept)


def test_an_event_of_no_interest_is_ignored(user):
    answer = hooks.observe(user.context(), "claude", payload("PreCompact").encode())
    assert answer == {"accepted": False, "ignored": True, "queued": 0}


@pytest.mark.parametrize(
    ("words", "text", "code"),
    [
        ("hook claude", "", "invalid_hook_input"),
        ("hook claude", '{"a": [', "invalid_hook_input"),
        ("hook codex", '{"hook_event_name": "Stop"}', "missing_hook_session"),
        ("hook codex", '{"session_id": "s"}', "missing_hook_event"),
        ("hook claude", payload("Stop", tool_name="x" * 129), "invalid_hook_tool"),
        ("hook claude", payload("Stop", tool_use_id="x" * 257), "invalid_hook_request_id"),
        ("hook claude --db x", payload("Stop"), "invalid_hook_usage"),
        ("hook", payload("Stop"), "invalid_hook_usage"),
        ("--db . hook claude", payload("Stop"), "unsafe_database_path"),
    ],
    ids=lambda value: value[:20],
)
def test_whatever_goes_wrong_it_prints_an_empty_object_and_exits_0(user, words, text, code):
    assert hook(user, *words.split(), input=text)["error"] == code


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_the_session_ends_with_the_agent_and_not_with_the_shell_between_them(user):
    (user.home / "payload").write_text(payload("PermissionRequest", **TOOL))
    line = shlex.quote(f"{shlex.join(AAN)} hook codex <payload; touch done")
    agent = user.start("codex", "-c", f"sh -c {line}; exec sleep 600", executable="/bin/sh")
    wait_until((user.home / "done").exists)
    assert user.sessions()[0]["state"] == "waiting"
    agent.kill()
    agent.wait()
    assert user.sessions()[0]["state"] == "exited"

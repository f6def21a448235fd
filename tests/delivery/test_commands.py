"""aan why, snooze, mute, worker and retry-dead, as a person runs them."""

import json
import time

import pytest


@pytest.fixture
def asking(user):
    (user.home / "project").mkdir()
    user.hook("claude", "PermissionRequest", tool_name="Bash")
    return user.sessions()[0]["id"]


def test_why_gives_the_evidence_the_origin_and_each_decision(user, asking):
    assert "The service is not running" in user.run("why", asking[:4]).stdout
    assert "Needs permission" in user.run("worker").stdout
    user.run("ack", asking)
    told = user.run("why", asking).stdout
    for fact in (
        "State:  waiting, read, revision 1",
        "Origin: user",
        "It asked for permission (Bash).",
        "Sent to stdout at once.",
        "it was marked as read",
        "Accepted (stdout).",
    ):
        assert fact in told


def test_snooze_holds_a_session_until_it_is_ended(user, asking):
    assert user.json("snooze", asking, "1h30m")["snoozed_until"] == pytest.approx(time.time() + 5400, abs=60)
    assert user.json("worker")["accepted"] == 0
    user.run("snooze", asking, "off")
    assert user.json("worker")["accepted"] == 1
    assert "not a duration" in user.run("snooze", asking, "soon", status=1).stderr


def test_mute_takes_a_folder_a_name_a_session_or_a_time(user, asking):
    folder = str(user.home / "project")
    assert user.run("mute").stdout == "Nothing is muted.\n"
    assert user.run("mute", "2h").stdout == "Holding all alerts for 2h.\n"
    user.run("mute", ".", "--kind", "finished", cwd=folder)
    user.run("mute", "project", "--for", "1d", "--hold", cwd=folder)
    mutes = {(m["project"], m["kind"], m["hold"]) for m in user.json("mute", asking)["mutes"]}
    assert mutes == {("", "", True), (folder, "finished", False), ("project", "", True), (folder, "", False)}
    assert len(user.json("mute", "--off")["mutes"]) == 3
    assert user.json("mute", "--off", "--all") == {"mutes": []}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mute", "nowhere"], "'nowhere' is not a folder"),
        (["mute", "--kind", "done"], "The kinds are"),
        (["mute", "--kind", "failed", "--off"], "no such mute"),
        (["--channels", "stdout,sms", "worker"], "invalid_channels"),
        (["retry-dead", "9" * 30], "is not dead"),
    ],
)
def test_a_slip_is_refused_with_its_cause(user, words, cause):
    assert cause in user.run(*words, status=1).stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [('channels = ["sms"]', "'sms' is not a channel"), ('[notices]\nquiet_hours = "late"', "22:00-07:00")],
)
def test_a_wrong_setting_is_named(user, settings, cause):
    user.configure(settings)
    assert cause in user.run("worker", status=1).stderr


def test_a_missing_desktop_is_a_dead_delivery_that_can_be_retried(user, asking):
    bare = {"PATH": str(user.home), "AAN_CHANNELS": "desktop"}
    assert user.json("worker", env=bare)["dead"] == 1
    assert json.loads(user.run("retry-dead").stdout) == {"requeued": 1}


def test_notices_are_in_the_persons_language(user, asking):
    title = user.run("worker", env={"LANG": "zh_CN.UTF-8"}).stdout.splitlines()[0]
    assert title.startswith("Claude Code") and not title.isascii()

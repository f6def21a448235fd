"""Through a real sshd."""

import shutil
import sys
from pathlib import Path

import pytest

from aan.delivery.followers import connected
from aan.relay import links
from aan.system import ssh
from aan.system.remotes import Remote
from tests.support.machines import Wire, alerts, picture, rows, say
from tests.support.outside import fake_program, need, wait_until

ASK = {"tool_name": "Bash", "tool_input": {"command": "ls"}}


def remote(user):
    return user.json("remote", "list")["remotes"][0]


def test_a_host_with_no_service_is_followed_through_cuts_kills_and_a_new_database(user, box, sshd):
    skewed = box.home / "skewed"
    skewed.mkdir()
    (skewed / "sitecustomize.py").write_text(
        "import time\nreal = time.time\ntime.time = lambda: real() + 3600"
    )
    here, there, hour = user.context(), box.context(), {"PYTHONPATH": str(skewed)}

    def agree(**states):
        def is_so():
            found = picture(here)
            return found == picture(there) and all(found.get(k, ())[:2] == v for k, v in states.items())

        wait_until(is_so, 60, lambda: f"{picture(here)}\n{picture(there)}\n{remote(user)}\n{service.output}")

    with Wire(sshd.port) as wire:
        sshd.client(sshd.wrapper, wire.port)
        service = user.serve(env=hour)
        user.run("remote", "add", "box", env=hour)
        wait_until(lambda: connected(there))
        box.hook("claude", "PermissionRequest", **ASK)
        agree(s1=("waiting", True))
        wait_until(lambda: "box" in service.output)
        assert round(remote(user)["hosts"][0]["skew"], -1) == -3600

        wire.cut()
        wait_until(lambda: remote(user)["state"] == "unreachable")
        assert user.json("inbox", env=hour)["sessions"][0]["stale"]
        assert "cannot be reached" in user.run("remote", "list").stdout
        user.run("ack", "s1", env=hour)
        box.hook("claude", "Stop", session="s2")
        wire.mend()
        agree(s1=("waiting", False), s2=("finished", True))
        assert not user.json("inbox", env=hour)["sessions"][0]["stale"]

        sshd.kill()
        box.run("ack", "s2")
        box.hook("claude", "Stop", session="s3")
        sshd.start()
        agree(s2=("finished", False), s3=("finished", True))

        service.process.kill()
        wait_until(lambda: not sshd.descendants(), describe=sshd.descendants)
        box.hook("claude", "PermissionRequest", session="s4", **ASK)
        service = user.serve(env=hour)
        agree(s4=("waiting", True))
        assert alerts(here) == [("s1", "waiting"), ("s2", "finished"), ("s3", "finished"), ("s4", "waiting")]

        user.run("ack", "--all", env=hour)
        agree(s3=("finished", False))
        there.close()
        shutil.rmtree(there.paths.state, ignore_errors=True)
        say(there, "s5", "ask", "question", ref="1")
        agree(s5=("waiting", True))

        user.run("remote", "remove", "box")
        wait_until(lambda: not sshd.descendants())
        assert not rows(here) and "Traceback" not in service.output


def test_a_host_with_the_service_leaves_the_alert_to_its_follower(user, box, sshd):
    user.run("remote", "add", "box", "--no-check")
    theirs, ours, there = box.serve(), user.serve(), box.context()
    wait_until(lambda: connected(there))
    box.hook("claude", "PermissionRequest", **ASK)
    wait_until(lambda: "box" in ours.output)
    wait_until(lambda: "follows this machine" in box.run("why", "s1").stdout)
    assert not theirs.output and remote(user)["hosts"][0]["service"]
    assert "Following box" in user.run("doctor", status=None).stdout


def test_sync_exchanges_news_and_totals_with_no_service_at_either_end(user, box, sshd):
    recording = Path(__file__).parents[1] / "recordings/claude/plain/home/.claude/projects"
    shutil.copytree(recording, box.home / ".claude/projects")
    sshd.aan.write_text(sshd.aan.read_text().replace("exec", "printf 'Welcome!\\nno newline'; exec"))
    say(there := box.context(), "a", "end", "finished")
    assert "pending: 1" in user.run("remote", "add", "box").stdout
    user.run("ack", "--all")
    user.run("remote", "sync")
    assert not rows(there)["a"].unread and not connected(there) and not remote(user)["skipped"]

    since = ("--since", "2020-01-01", "--until", "2030-01-01")
    theirs = box.json("report", *since)["totals"]
    assert theirs["output"] and user.json("report", *since, "--host", "box")["totals"] == theirs
    user.run("remote", "remove", "box", "--forget-usage")
    assert not user.json("report", *since)["totals"]["output"]


def test_a_host_under_a_second_name_is_not_counted_twice(user, box, sshd):
    recording = Path(__file__).parents[1] / "recordings/claude/plain/home/.claude/projects"
    shutil.copytree(recording, box.home / ".claude/projects")
    report = ("report", "--since", "2020-01-01", "--until", "2030-01-01")
    user.run("remote", "add", "box")
    assert "followed already, as box" in user.run("remote", "add", "dev", "box", status=1).stderr
    assert user.json(*report)["totals"] == box.json(*report)["totals"]

    user.run("remote", "remove", "box")
    assert "totals of box" in user.run("remote", "add", "dev", "box").stdout
    user.run("remote", "remove", "box", "--forget-usage")
    assert user.json(*report)["totals"] == box.json(*report)["totals"]


def test_a_missing_aan_is_named_and_can_be_pointed_to(user, box, sshd):
    sshd.aan.rename(box.home / "my aan")
    assert "aan was not found on box" in user.run("remote", "add", "box", status=1).stderr
    assert user.json("remote", "list") == {"remotes": []}
    user.run("remote", "add", "box", "--aan", "~/my aan")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("""echo '{"type": "hello", "aan": 2}'; cat""", "feed format 2, and this aan uses 1"),
        ("echo \"Error: No such command 'feed'.\" >&2; exit 2", "too old"),
        (
            "printf 'aan: the disk is \\033[2Jfull\\n' >&2; exit 1",
            "aan stopped on box: aan: the disk is  [2Jfull",
        ),
    ],
)
def test_an_aan_that_cannot_be_followed_says_why(user, sshd, script, message):
    sshd.aan.write_text(f"#!/bin/sh\n{script}\n")
    assert message in user.run("remote", "add", "box", status=1).stderr


def test_a_refused_key_and_a_dead_host_say_what_to_do(user, sshd):
    (sshd.folder / "key.pub").write_text("")
    assert "work with no question or password" in user.run("remote", "add", "box", status=1).stderr
    sshd.kill()
    assert "--no-check" in user.run("remote", "add", "box", status=1).stderr


def test_a_machine_does_not_follow_itself(user):
    fake_program("ssh", f"exec {sys.executable} -m aan feed")
    assert "same database" in user.run("remote", "add", "me", status=1).stderr


@pytest.mark.parametrize(
    "words", [("a b",), ("box", "--", "-oProxyCommand=x"), ("box", "a b"), ("f", "http://x")]
)
def test_a_bad_name_or_target_is_refused_before_anything_runs(user, words):
    fake_program("ssh", "touch ran")
    user.run("remote", "add", *words, status=1)
    assert not (user.home / "ran").exists() and not user.context().settings.remotes


def test_the_connection_asks_nothing_and_forwards_nothing(user):
    need("ssh")
    words = ssh.command(Remote("box"), user.env)
    assert {"-oBatchMode=yes", "-oClearAllForwardings=yes", "-oForwardAgent=no"} < set(words)
    assert words[-3:-1] == ["--", "box"]


def test_the_backoff_doubles_up_to_a_minute():
    assert [links.backoff(failures, 1) for failures in (0, 1, 2, 6, 10_000)] == [1, 2, 4, 60, 60]
    assert links.backoff(3, 0) == 4

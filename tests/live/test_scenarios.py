"""The same scenarios against every real agent. Starting one is slow, so each test holds several."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from aan import agents
from tests.live.journey import Journey
from tests.support.outside import wait_until

NAMES = ["claude", "codex", "pi", "kimi", "opencode", "gemini"]
pytestmark = [pytest.mark.live, pytest.mark.parametrize("name", NAMES)]

MARKER = "zq-private-words"
# A later prompt, a tool's argument, a question, two replies and an error's message.
PRIVATE = re.compile(rf"{MARKER}|touch lab-|Which colour|LAB-DONE|LAB-SLOW|LAB-FAILURE".encode())


@pytest.fixture
def journey(lab, name, record_property):
    return Journey(lab, name, record_property)


def leaks(journey):
    files = [path for path in Path(journey.ctx.paths.state).rglob("*") if path.is_file()]
    assert files
    found = []
    for path in files:
        try:
            found += [(path.name, text) for text in set(PRIVATE.findall(path.read_bytes()))]
        except FileNotFoundError:  # the service drained it
            continue
    return found


def replies(box, pane):
    return set(re.findall(r"LAB-DONE-\d+", box.screen(pane)))


def converse(journey, agent, pane, prompt):
    """Type a prompt, approve its command if it has one, and wait for the reply."""
    box = journey.box
    before = replies(box, pane)
    box.type(pane, prompt)
    if "run a command" in prompt:
        box.wait_for(pane, agent.PERMISSION)
        journey.answer(pane, agent.PERMISSION, agent.APPROVE)
    wait_until(lambda: replies(box, pane) - before, 90, lambda: box.screen(pane))


def test_every_way_in_which_a_turn_stops(lab, journey, name):
    agent, box, expect = lab.prepare(name), lab.box, journey.expect
    lab.serve()
    pane = lab.launch(agent)

    box.type(pane, "say hello")
    described = {"source": name, "project": str(box.project), "origin": "user"}
    expect("finished", ["finished"], state="finished", unread=True, **described)

    box.type(pane, f"run a command {MARKER}")
    box.wait_for(pane, agent.PERMISSION)
    expect("permission", ["waiting"], state="waiting", need="permission", unread=True, open_requests=1)
    journey.answer(pane, agent.PERMISSION, agent.APPROVE)
    row = expect("approved", ["finished"], state="finished", unread=True, revision=3)
    assert row["title"] == "say hello" or row["title"].startswith("Lab title")

    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    expect("permission again", ["waiting"], state="waiting")
    journey.answer(pane, agent.PERMISSION, agent.DENY)
    alerts = ["finished"] if agent.AFTER_DENIAL == "finished" else []
    expect("denied", alerts, state=agent.AFTER_DENIAL, unread=bool(alerts), open_requests=0)

    box.type(pane, "be slow")
    box.wait_for(pane, "LAB-SLOW")
    expect("running", state="running", unread=False)
    box.press(pane, *agent.INTERRUPT)
    expect("Esc", state="interrupted", unread=False)

    box.type(pane, "please fail")
    expect("API error", ["failed"], state="failed", unread=True)

    box.type(pane, "delegate: run a command")
    if name != "pi":  # its subagents have no terminal to ask on
        box.wait_for(pane, agent.PERMISSION)
        expect("subagent's permission", ["waiting"], state="waiting", rows=1)
        journey.answer(pane, agent.PERMISSION, agent.APPROVE)
    expect("subagent done", ["finished"], state="finished", rows=1)

    if name == "codex":
        box.type(pane, "/plan")
        box.wait_for(pane, "Plan mode")
    box.type(pane, "ask me")
    box.wait_for(pane, agent.QUESTION)
    expect("question", ["waiting"], state="waiting", need="question", open_requests=1)
    journey.answer(pane, agent.QUESTION, ["Enter"])
    expect("answered", ["finished"], state="finished", open_requests=0)

    box.type(pane, agent.EXIT)
    expect("exit", state="exited", unread=True, rows=1)
    journey.finish()
    assert leaks(journey) == []
    assert [c for c in lab.user.json("doctor", status=None)["checks"] if is_fault_of(name, c)] == []


def is_fault_of(name, check):
    about = check["name"].lower().startswith((name, agents.LABELS[name].lower(), "spool"))
    return about and check["level"] in ("warning", "error")


def test_a_new_session_a_second_terminal_a_crash_and_a_headless_run(lab, journey, name):
    agent, box, expect = lab.prepare(name), lab.box, journey.expect
    lab.serve()
    first = lab.launch(agent)
    box.type(first, "say hello")
    old = expect("finished", ["finished"], state="finished")

    box.type(first, agent.NEW)
    if name == "codex":  # its daemon keeps the old thread
        assert box.wait_until_gone(first, "LAB-DONE", 60)
    else:
        expect("session left", id=old["id"], state="exited", unread=True)
        box.wait_for(first, agent.READY)
    box.type(first, "say hello")
    new = expect("new session", ["finished"], unlike=[old], state="finished")

    second = lab.launch(agent, [*agent.COMMAND, *agents.get(name).resume(journey.stored(old))])
    box.type(second, "say it again")
    expect("resumed", ["finished"], id=old["id"], state="finished", revision=2, rows=2)
    lab.attach()
    for row, pane in [(new, first), (old, second)]:
        assert lab.user.json("open", row["id"])["outcome"] == "focused"
        assert lab.shown_pane() == pane

    box.run(*agent.headless("run a command"), input="", timeout=300)
    expect("headless", unlike=[old, new], origin="agent", state="exited", rows=3)
    assert lab.user.run("count").stdout == "0\n"

    box.type(first, "be slow")
    box.wait_for(first, "LAB-SLOW")
    expect("running", id=new["id"], state="running")
    box.tmux("kill-pane", "-t", first)
    if name == "codex":  # its daemon carries the turn on, and dies with it in the next step
        expect("pane closed", id=new["id"], state="running")
    else:
        expect("pane closed", ["exited"], id=new["id"], state="exited", unread=True)

    box.type(second, "be slow")
    box.wait_for(second, "LAB-SLOW")
    expect("running", id=old["id"], state="running")
    os.kill(journey.stored(old).process.pid, signal.SIGKILL)
    expect("kill -9", ["exited"] * (2 if name == "codex" else 1), id=old["id"], state="exited", unread=True)
    journey.finish()


def test_before_setup_with_the_service_stopped_and_with_aan_deleted(lab, journey, name):
    agent, box, expect = lab.prepare(name, setup=False), lab.box, journey.expect
    early = lab.launch(agent)
    converse(journey, agent, early, "say hello")
    wait_until(lambda: "LAB-DONE" in "".join(map(read_leniently, agent_files(lab, name))))
    lab.setup(name)
    lab.serve()
    old = expect("history", state="finished", unread=False, project=str(box.project))
    box.type(early, "say it again")
    expect("open before setup", ["finished"], id=old["id"], state="finished", unread=True)
    lab.service.stop()

    pane = lab.launch(agent)
    converse(journey, agent, pane, "say hello")
    converse(journey, agent, pane, f"run a command {MARKER}")
    assert os.listdir(journey.ctx.paths.ready)
    assert leaks(journey) == []
    lab.expect(state="finished", unread=True, session_id=wait_until(lambda: newest_other(lab, old)))
    journey.finish()

    shutil.rmtree(journey.ctx.paths.state)
    alone = lab.launch(agent)
    for each in (pane, alone):
        converse(journey, agent, each, "run a command")
        assert not re.search(r"(?i)hook.*(error|fail|block)|ENOENT|No such file", box.screen(each))
    assert not os.path.exists(journey.ctx.paths.state)


def agent_files(lab, name):
    roots = [files.root for files in agents.get(name).files(lab.box.env)]
    return [path for root in roots for path in root.rglob("*") if path.is_file()]


def read_leniently(path):
    try:
        return path.read_text("latin-1")
    except FileNotFoundError:
        return ""


def newest_other(lab, old):
    return next((row["session_id"] for row in lab.rows() if row["id"] != old["id"]), None)

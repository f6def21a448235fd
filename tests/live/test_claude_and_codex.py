"""What Claude Code and Codex do that fires no hook, and the way back to their panes."""

import json
import os
import signal

import pytest

from aan.store import sessions
from tests.lab.protocols import anthropic, responses
from tests.support.outside import wait_until

pytestmark = pytest.mark.live
BOTH = pytest.mark.parametrize("name", ["claude", "codex"])


def stored(lab, row):
    return sessions.get(lab.user.context().db, row["id"])


def jump(lab, row):
    assert lab.user.json("open", row["id"])["outcome"] == "focused"
    return lab.shown_pane()


@pytest.mark.parametrize(
    ("name", "options", "evidence"),
    [("claude", [], "registry"), ("codex", [], "daemon"), ("codex", ["--no-daemon"], "title")],
)
def test_the_moment_of_approval_shows_before_the_command_ends(lab, name, options, evidence):
    agent, box = lab.prepare(name), lab.box
    lab.serve()
    pane = lab.launch(agent, agent.COMMAND + options)
    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    row = lab.expect(state="waiting")
    wait_until(lambda: any(o.via == evidence and o.value == "waiting" for o in stored(lab, row).evidence))
    assert "codex trust" not in [
        c["name"] for c in lab.user.json("doctor", status=None)["checks"] if c["level"] == "error"
    ]
    box.press(pane, *agent.APPROVE)
    lab.expect(state="finished")

    seen = stored(lab, row).evidence
    asked = next(o.at for o in seen if o.value == "waiting")
    approved = next(o for o in seen if o.at > asked and o.value == "busy")
    assert approved.via == evidence
    assert approved.at < next(o.at for o in seen if o.kind == "answer")
    assert lab.alerts() == ["waiting", "finished"]


@BOTH
def test_a_prompt_that_was_open_before_setup_is_announced_and_reached(lab, name):
    agent, box = lab.prepare(name, setup=False), lab.box
    done = lab.launch(agent)
    box.type(done, "say hello")
    box.wait_for(done, "LAB-DONE")
    asking = lab.launch(agent)
    box.type(asking, "run a command")
    box.wait_for(asking, agent.PERMISSION)
    lab.attach()

    waiting = lab.expect(state="waiting", unread=True)
    finished = lab.expect(state="finished", unread=False)
    assert lab.alerts() == ["waiting"]
    assert jump(lab, waiting) == asking
    assert jump(lab, finished) == done
    box.press(asking, *agent.APPROVE)
    lab.expect(id=waiting["id"], state="finished", unread=True)


@BOTH
def test_two_terminals_in_one_folder_with_one_title_each_reach_their_own_pane(lab, name):
    agent, box = lab.prepare(name), lab.box
    lab.serve()
    panes = {}
    for _ in range(2):
        pane = lab.launch(agent)
        box.type(pane, "say hello")
        row = wait_until(
            lambda: next((r for r in lab.rows() if r["state"] == "finished" and r["id"] not in panes), None)
        )
        box.type(pane, "/rename Twin")
        panes[row["id"]] = pane
    wait_until(lambda: [row["title"][:4] for row in lab.rows()] == ["Twin", "Twin"])  # Claude adds a suffix
    lab.attach()
    for key, pane in reversed(panes.items()):
        assert jump(lab, {"id": key}) == pane
    assert lab.user.run("count").stdout == "0\n"


def test_a_codex_terminal_that_moved_to_a_new_thread_is_not_the_old_ones_pane(lab):
    agent, box = lab.prepare("codex"), lab.box
    lab.serve()
    pane = lab.launch(agent)
    box.type(pane, "say hello")
    old = lab.expect(state="finished")
    box.type(pane, "/new")
    wait_until(lambda: "Lab title" not in box.tmux("display", "-p", "-t", pane, "#{pane_title}"))
    lab.attach()
    assert lab.user.json("open", old["id"], "--describe", status=None)["outcome"] != "focused"


def test_a_codex_request_outlives_its_terminal_and_is_reached_in_the_one_that_resumes_it(lab):
    agent, box = lab.prepare("codex"), lab.box
    lab.serve()
    pane = lab.launch(agent)
    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    row = lab.expect(state="waiting")
    os.kill(wait_until(lambda: stored(lab, row).place).process.pid, signal.SIGKILL)

    again = box.open_pane(agent.resume(row["session_id"]))
    box.wait_for(again, agent.PERMISSION)
    lab.expect(state="waiting", revision=1)
    lab.attach()
    assert jump(lab, row) == again


def test_codexs_daemon_lends_no_terminals_origin_to_another(lab):
    agent, box = lab.prepare("codex"), lab.box
    lab.serve()
    first = lab.launch(agent, ["env", "SESSION_MANAGER_ORIGIN=agent", *agent.COMMAND])
    box.type(first, "be slow")
    lab.expect(state="running", origin="agent")
    second = lab.launch(agent)
    box.type(second, "say hello")
    lab.expect(state="finished", origin="user", unread=True)


@pytest.mark.parametrize(("name", "options"), [("claude", []), ("codex", []), ("codex", ["--no-daemon"])])
def test_the_persons_own_hooks_grant_a_permission_and_refuse_a_stop_with_no_false_alert(
    lab, name, options, monkeypatch
):
    agent, box = lab.prepare(name, setup=False), lab.box
    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    commands = {
        "PermissionRequest": f"cat >/dev/null; test -e ask || echo '{json.dumps(allow)}'",
        "Stop": """grep -q '"stop_hook_active": *true' || { sleep 2; echo say more >&2; exit 2; }""",
    }
    hooks = {event: [{"hooks": [{"type": "command", "command": line}]}] for event, line in commands.items()}
    file = box.home / (".claude/settings.json" if name == "claude" else ".codex/hooks.json")
    file.write_text(json.dumps({"hooks": hooks}))
    lab.setup(name)
    lab.serve()
    pane = lab.launch(agent, agent.COMMAND + options)
    with monkeypatch.context() as patch:  # the command outlasts the time for which aan holds a request back
        for protocol, key in ((anthropic, "command"), (responses, "cmd")):
            patch.setitem(protocol.CALLS["run"][0][1], key, "sleep 7 && touch lab.txt")
        box.type(pane, "run a command")
        row = lab.expect(state="finished")
    assert any(o.automatic for o in stored(lab, row).evidence), "the first Stop was not refused"
    assert lab.alerts() == ["finished"], lab.explain()

    (box.project / "ask").touch()
    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    lab.expect(state="waiting", need="permission")
    box.press(pane, *agent.APPROVE)
    lab.expect(state="finished")
    assert lab.alerts() == ["finished", "waiting", "finished"], lab.explain()


def test_without_its_daemon_codex_leaves_the_old_thread_at_the_first_prompt_of_a_new_one(lab):
    agent, box = lab.prepare("codex"), lab.box
    lab.serve()
    pane = lab.launch(agent, [*agent.COMMAND, "--no-daemon"])
    box.type(pane, "say hello")
    old = lab.expect(state="finished")
    box.type(pane, "/new")
    assert box.wait_until_gone(pane, "LAB-DONE", 60)
    box.type(pane, "say hello")
    lab.expect(id=old["id"], state="exited", unread=True)
    lab.expect(state="finished", unread=True)

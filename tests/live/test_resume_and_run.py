"""Real agents: resuming after the pane is closed, and managed launches."""

import pytest

from tests.support.outside import wait_until

pytestmark = pytest.mark.live
both = pytest.mark.parametrize("name", ["claude", "codex"])


def bindings(lab):
    return lab.user.json("bindings")["bindings"]


def say(lab, pane, prompt="hello"):
    before = {(row["id"], row["revision"]) for row in lab.rows()}
    lab.box.type(pane, prompt)

    def answered():
        rows = (row for row in lab.rows() if (row["id"], row["revision"]) not in before)
        return next((row for row in rows if row["state"] == "finished" and row["unread"]), None)

    return wait_until(answered, 60, lab.explain)


@both
def test_a_session_resumes_after_its_pane_is_closed(lab, name):
    agent = lab.prepare(name)
    lab.box.open_pane(["true"])
    pane = lab.launch(agent)
    lab.attach()
    row = say(lab, pane)
    lab.box.tmux("kill-pane", "-t", pane)
    wait_until(
        lambda: lab.user.json("open", row["id"], "--describe", status=None)["outcome"] == "resumed",
        describe=lab.explain,
    )
    assert lab.user.json("next")["outcome"] == "resumed"
    resumed = lab.shown_pane()
    lab.box.wait_for(resumed, "LAB-DONE", 120)  # the earlier reply
    lab.box.wait_for(resumed, agent.READY if name == "codex" else r"for shortcuts|shift\+tab")
    lab.box.tmux("select-window", "-t", "%0")
    assert lab.user.json("open", row["id"])["outcome"] == "focused"
    assert lab.shown_pane() == resumed
    assert say(lab, resumed, "again")["id"] == row["id"]
    lab.box.tmux("select-window", "-t", "%0")
    assert lab.user.json("next")["outcome"] == "focused"
    assert lab.shown_pane() == resumed


def test_a_request_that_codexs_daemon_still_holds_is_reached_by_resuming(lab):
    agent = lab.prepare("codex")
    lab.box.open_pane(["true"])
    pane = lab.launch(agent)
    lab.attach()
    lab.box.type(pane, "run a command")
    lab.box.wait_for(pane, agent.PERMISSION)
    row = lab.expect(state="waiting")
    lab.box.tmux("kill-pane", "-t", pane)
    wait_until(
        lambda: lab.user.json("open", row["id"], status=None)["outcome"] == "resumed", describe=lab.explain
    )
    lab.box.wait_for(lab.shown_pane(), agent.PERMISSION, 120)
    lab.box.press(lab.shown_pane(), *agent.APPROVE)
    lab.expect(id=row["id"], state="finished")


@both
def test_a_binding_follows_the_agent_through_a_new_session_and_ctrl_z(lab, name):
    agent = lab.prepare(name)
    home = lab.box.open_pane(["true"])
    pane = lab.launch(agent, ["aan", "run", *agent.COMMAND])
    lab.attach()
    first = say(lab, pane)["session_id"]
    [binding] = bindings(lab)
    assert (binding["session_id"], binding["pane"], binding["status"]) == (first, f"tmux pane {pane}", "live")
    run = binding["run_id"]

    lab.box.type(pane, "/clear" if name == "claude" else "/new")
    wait_until(lambda: "LAB-DONE" not in lab.box.screen(pane) or "codex resume" in lab.box.screen(pane))
    second = say(lab, pane)["session_id"]
    assert second != first
    assert bindings(lab)[0]["session_id"] == second
    assert lab.user.json("focus", run, first, status=1)["code"] == "stale_binding"

    lab.box.press(pane, "C-z")
    lab.box.wait_for(pane, "Stopped")
    assert lab.user.json("focus", run, second, status=1)["code"] == "suspended"
    assert lab.shown_pane() == home
    lab.box.tell_shell(pane, "fg")
    wait_until(lambda: bindings(lab)[0]["status"] == "live")
    lab.user.run("focus", run, second)
    assert lab.shown_pane() == pane

    lab.box.type(pane, agent.EXIT)
    wait_until(lambda: not bindings(lab), describe=lab.explain)
    lab.box.tell_shell(pane, "echo status=$?")
    lab.box.wait_for(pane, "status=0")
    assert lab.user.json("focus", run, second, status=1)["code"] == "stale_binding"


@both
def test_new_starts_it_in_a_tab_that_survives_ctrl_z(lab, name):
    agent = lab.prepare(name)
    lab.launch(agent)  # Codex asks for trust once
    lab.attach()
    assert lab.user.json("new", name, lab.box.project)["outcome"] == "launched"
    pane = lab.shown_pane()
    lab.box.wait_for(pane, agent.READY if name == "codex" else r"for shortcuts|shift\+tab", 120)
    lab.box.press(pane, "C-z")
    row = say(lab, pane)
    assert [(binding["id"], binding["pane"]) for binding in bindings(lab)] == [
        (row["id"], f"tmux pane {pane}")
    ]


@both
def test_a_headless_run_keeps_its_output_and_status(lab, name):
    agent = lab.prepare(name)
    done = lab.box.run("aan", "run", *agent.headless("hello"), input="")
    assert (done.returncode, "LAB-DONE" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("name", ["pi", "kimi", "opencode", "gemini"])
def test_the_other_agents_bind_and_resume(lab, name):
    agent = lab.prepare(name)
    lab.box.open_pane(["true"])
    pane = lab.launch(agent, ["aan", "run", *agent.COMMAND])
    lab.attach()
    row = say(lab, pane)
    [binding] = bindings(lab)
    lab.user.run("focus", binding["run_id"], row["session_id"])
    assert lab.shown_pane() == pane
    lab.box.tmux("kill-pane", "-t", pane)
    lab.expect(state="exited")
    assert lab.user.json("open", row["id"])["outcome"] == "resumed"
    lab.box.wait_for(lab.shown_pane(), "LAB-DONE", 120)
    assert lab.user.json("open", row["id"])["outcome"] == "focused"

"""What is particular to the real Kimi, OpenCode and Gemini."""

import socket

import pytest

from tests.lab.protocols import _calls
from tests.live.journey import Journey
from tests.support.outside import wait_until

pytestmark = pytest.mark.live


@pytest.fixture
def long_commands(monkeypatch):
    monkeypatch.setattr(_calls, "COMMAND", "sleep 200; touch {file}")


@pytest.mark.parametrize("name", ["pi", "kimi", "opencode", "gemini"])
def test_a_long_command_is_running_once_approved_and_esc_stops_it(lab, name, long_commands, record_property):
    agent, box, journey = lab.prepare(name), lab.box, Journey(lab, name, record_property)
    lab.serve()
    pane = lab.launch(agent)
    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    journey.expect("permission", ["waiting"], state="waiting")
    journey.answer(pane, agent.PERMISSION, agent.APPROVE)
    journey.expect("approved", state="running", unread=False)
    box.press(pane, *agent.INTERRUPT)
    journey.expect("Esc", state="interrupted", unread=False)
    journey.finish()


def test_kimi_runs_the_persons_hook_beside_ours_and_after_removal(lab):
    agent, box = lab.prepare("kimi", setup=False), lab.box
    config, log = box.home / ".kimi-code/config.toml", box.home / "log"
    text = f'# mine\n{config.read_text()}\n[[hooks]]\nevent = "SessionStart"\ncommand = "echo x >>{log}"\n'
    config.write_text(text)
    lab.setup("kimi")
    assert box.run(*agent.headless("say hello")).stderr.count("arning") == 0
    assert log.read_text() == "x\n"
    assert list((box.home / ".local/state/aan/spool/ready").iterdir())
    lab.user.run("setup", "--remove")
    assert config.read_text() == text


def test_gemini_has_nothing_to_say_after_removal(lab):
    agent = lab.prepare("gemini")
    lab.user.run("setup", "--remove")
    done = lab.box.run(*agent.headless("say hello"), input="")
    assert "LAB-DONE" in done.stdout and "extension" not in done.stderr.lower()


def test_opencode_with_commented_settings_in_auto_mode_asks_nothing(lab, record_property):
    agent, box = lab.prepare("opencode", setup=False), lab.box
    (box.home / ".config/opencode/tui.json").write_text('// mine\n{\n  "mouse": false, // too\n}\n')
    lab.setup("opencode")
    lab.serve()
    journey = Journey(lab, "opencode", record_property)
    box.type(lab.launch(agent, [*agent.COMMAND, "--auto"]), "run a command")
    row = journey.expect("auto mode", ["finished"], state="finished")
    journey.finish()
    assert journey.stored(row).process and list(box.project.glob("lab-*"))


def test_two_terminals_attached_to_one_opencode_server_each_keep_their_session(lab, record_property):
    agent, box, journey = lab.prepare("opencode"), lab.box, Journey(lab, "opencode", record_property)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box.wait_for(box.open_pane(["opencode", "serve", "--port", str(port)]), "listening", 120)
    lab.serve()
    panes = [lab.launch(agent, ["opencode", "attach", f"http://127.0.0.1:{port}"]) for _ in range(2)]
    box.type(panes[0], "run a command")
    box.wait_for(panes[0], agent.PERMISSION, 120)
    asking = journey.expect("permission", ["waiting"], state="waiting")
    box.type(panes[1], "say hello")
    done = journey.expect("finished", ["finished"], state="finished", rows=2)
    journey.finish()
    lab.attach()
    for row, pane in zip((asking, done), panes, strict=True):
        wait_until(lambda row=row: journey.stored(row).place)
        assert lab.user.json("open", row["id"])["outcome"] == "focused"
        assert lab.shown_pane() == pane

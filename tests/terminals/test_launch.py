"""Resuming, `aan new`, `aan run` and bindings, with a stand-in for the agent in a real tmux."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.inbox import jump, launch, reach
from aan.system.shell import command_line
from aan.terminals import seats, starter, tabs
from tests.support.outside import fake_program, wait_until
from tests.support.tmux import hints_of, stand_in_under
from tests.support.user import AAN

NASTY = '-it\'s "x" $(touch pwned) `touch pwned` #(touch pwned) #{pane_id}\\ 项目\nnext;'


def test_an_ended_session_resumes_in_a_new_tab_in_its_folder(user, desk, tmux):
    desk.install()
    desk.ended()
    assert user.run("open", "s1", "--describe").stdout == "Would resume it in a new tmux tab.\n"
    assert len(tmux.panes()) == 1
    assert user.json("open", "s1")["outcome"] == "resumed"
    [start] = desk.starts()
    assert (start["arguments"], start["folder"]) == (["--resume", "s1"], str(user.home / "project"))
    assert tmux.shown() == start["env"]["TMUX_PANE"] == tmux.panes()[1]
    assert not desk.session().unread
    assert list(Path(desk.ctx.paths.state, "tickets").iterdir()) == []


def test_a_folder_and_an_id_reach_the_agent_as_data(user, desk, tmux):
    folder, name = user.home / NASTY, "id " + NASTY.replace("\n", " ")
    folder.mkdir()
    desk.install()
    desk.ended(name, cwd=str(folder))
    desk.goes(name, "resumed")
    [start] = desk.starts()
    assert (start["arguments"], start["folder"]) == (["--resume", name], str(folder))
    assert not list(user.home.parent.rglob("pwned"))


def test_an_id_that_looks_like_an_option_is_not_passed_on(desk, tmux):
    desk.install()
    desk.ended("--dangerously-skip-permissions")
    assert desk.refuses("unsafe_argument", "--dangerously").command == ""


@pytest.mark.parametrize(
    ("kept_in", "asked_with", "expected"),
    [("work", "", "work"), (".claude", "work", None), ("work", "other", "work"), ("linked", "", None)],
)
def test_a_session_resumes_under_the_account_that_has_it(user, desk, tmux, kept_in, asked_with, expected):
    desk.install()
    (user.home / "linked").mkdir()
    (user.home / ".claude").symlink_to("linked")
    desk.ended(transcript_path=str(user.home / kept_in / "projects/-project/s1.jsonl"))
    env = {"CLAUDE_CONFIG_DIR": str(user.home / asked_with)} if asked_with else {}
    for pair in env.items():
        tmux("set-environment", "-g", *pair)
    user.run("open", "s1", env=env)
    assert desk.starts()[0]["env"].get("CLAUDE_CONFIG_DIR") == (expected and str(user.home / expected))


def test_a_missing_folder_refuses(user, desk, tmux):
    desk.install()
    desk.ended()
    (user.home / "project").rmdir()
    assert str(user.home / "project") in desk.refuses("folder_missing").message
    assert len(tmux.panes()) == 1


def test_a_stale_pane_is_not_replaced_by_another_in_the_same_folder(desk, tmux):
    desk.install()
    closed, other = tmux.open_pane(), tmux.open_pane()
    desk.finish(closed.pid)
    desk.finish(other.pid, "s2")
    tmux("kill-pane", "-t", closed.id)
    wait_until(lambda: not seats.of(closed.pid))
    desk.goes("s1", "resumed")
    assert tmux.shown() == desk.starts()[0]["env"]["TMUX_PANE"] != other.id


def test_a_double_click_resumes_once(user, desk, tmux):
    desk.install()
    desk.ended()
    session, outcomes = desk.session(), []

    def click():
        ctx = user.context()
        outcomes.append(jump.open_session(ctx, session, session.revision).outcome)
        ctx.close()

    clicks = [threading.Thread(target=click) for _ in range(2)]
    for thread in clicks:
        thread.start()
    for thread in clicks:
        thread.join()
    assert sorted(outcomes) == ["focused", "resumed"]
    assert len(tmux.panes()) == 2


def test_a_session_that_was_resumed_by_hand_is_not_resumed_again(desk, tmux):
    desk.install()
    desk.ended()
    pane = tmux.open_shell()
    tmux.type(pane, "claude --resume s1")
    desk.starts()
    desk.goes("s1", "focused")
    assert (tmux.shown(), len(tmux.panes())) == (pane, 2)


def test_a_session_that_was_picked_from_the_agents_menu_is_not_resumed_again(user, desk, tmux):
    transcript = user.home / "transcript"
    transcript.touch()
    fake_program("claude", f"exec 3< {transcript}; echo picked; read line")
    desk.ended(transcript_path=str(transcript))
    pane = tmux.open_shell()
    tmux.type(pane, "claude --resume")
    wait_until(lambda: "picked" in tmux.screen(pane))
    desk.goes("s1", "focused")
    assert tmux.shown() == pane


def test_a_session_of_the_same_id_in_another_home_is_another_session(desk, tmux):
    desk.install()
    desk.ended()
    tmux.type(tmux.open_shell(), "HOME=$HOME/project claude --resume s1")
    desk.starts()
    desk.goes("s1", "resumed")


def test_a_process_that_has_left_the_session_it_resumed_does_not_count(user, desk, tmux):
    desk.install()
    pane = tmux.open_shell()
    tmux.type(pane, "claude --resume s1")
    pid = desk.starts()[0]["pid"]
    desk.finish(pid)
    user.hook("claude", "SessionEnd", "s1", pid=pid, env=hints_of(pid), reason="clear")
    desk.goes("s1", "resumed")
    assert tmux.shown() != pane


def test_with_no_terminal_the_command_to_copy_works(user, desk):
    folder = user.home / NASTY.replace("\n", " ")
    folder.mkdir()
    fake_program("claude", 'pwd; echo "$@" "$CLAUDE_CONFIG_DIR"')
    desk.ended(cwd=str(folder), transcript_path=str(folder / "projects/-project/s1.jsonl"))
    said = user.run("open", "s1", status=1).stderr
    assert "There is no terminal" in said
    ran = subprocess.run(["sh", "-c", said.splitlines()[-1]], capture_output=True, text=True, env=user.env)
    assert ran.stdout == f"{folder}\n--resume s1 {folder}\n"
    assert desk.session().unread


def test_a_tab_that_never_starts_is_a_refusal(user, desk, monkeypatch):
    desk.install()
    desk.ended()
    fake_program("idle-terminal", "exit 0")
    desk.ctx.variables["AAN_TERMINAL"] = "idle-terminal -e"
    monkeypatch.setattr(tabs, "START_WAIT", 0.05)
    assert desk.refuses("tab_not_started").command
    assert list(Path(desk.ctx.paths.state, "tickets").iterdir()) == []


def test_new_finds_the_agent_from_a_bare_path_and_gives_it_the_shells_variables(user, desk, tmux):
    hidden = user.home / ".nvm/versions/node/v22.1.0/bin"
    hidden.mkdir(parents=True)
    desk.install().rename(hidden / "claude")
    (user.home / ".bashrc").write_text("export FROM_THE_SHELL=yes\n")
    (user.home / ".bash_profile").write_text(". ~/.bashrc\n")
    (user.home / "project/click.py").write_text("raise SystemExit('a project must not be imported')")
    tmux("set", "-g", "default-shell", "/bin/bash")
    assert launch.installed(desk.ctx) == ["claude"]
    moved = {"CLAUDE_CONFIG_DIR": str(user.home / "claude"), "AAN_DB": str(user.home / "other.db")}
    assert user.json("new", "claude", "project", env=moved)["outcome"] == "launched"
    [start] = desk.starts()
    assert start["folder"] == str(user.home / "project")
    assert moved.items() <= start["env"].items()
    assert start["env"]["FROM_THE_SHELL"] == "yes"
    assert str(hidden) in start["env"]["PATH"].split(":")
    [binding] = user.json("bindings", env=moved)["bindings"]
    assert (binding["run_id"], binding["pane"]) == (start["env"]["AAN_RUN"], f"tmux pane {tmux.shown()}")


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["claude", "nowhere"], "does not exist"), (["codex"], "is not installed"), (["vim"], "no agent 'vim'")],
)
def test_new_names_what_is_wrong(user, desk, words, cause):
    desk.install()
    assert cause in user.run("new", *words, status=1).stderr


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_tab_outlives_ctrl_z_and_shows_a_failure(user, desk, tmux, monkeypatch, shell):
    """/bin/sh is dash on some systems, and bash on others."""
    (user.home / "sh").symlink_to(shutil.which(shell))
    copy = user.home / "starter.py"
    copy.write_text(Path(starter.__file__).read_text().replace("/bin/sh", str(user.home / "sh")))
    monkeypatch.setattr(starter, "__file__", str(copy))
    fake_program(
        "claude", 'trap "echo back" CONT; echo ready; until read word; do :; done; echo "$word"; exit 3'
    )
    assert launch.new_session(desk.ctx, "claude", "~").outcome == "launched"
    pane = tmux.shown()
    wait_until(lambda: "ready" in tmux.screen(pane))
    tmux("send-keys", "-t", pane, "C-z")
    wait_until(lambda: "back" in tmux.screen(pane), describe=lambda: tmux.screen(pane))
    tmux.type(pane, "no key")
    wait_until(lambda: "ended with status 3" in tmux.screen(pane), describe=lambda: tmux.screen(pane))
    tmux("send-keys", "-t", pane, "Enter")
    wait_until(lambda: pane not in tmux.panes())


def test_run_passes_arguments_input_and_the_exit_status(user):
    fake_program("claude", 'printf "[%s]" "$@"; cat; yes | head -0; exit 7')
    words = ["--help", "--json", "--", "-h", "", NASTY]
    done = user.run("run", "claude", *words, input="typed", status=7)
    assert (done.stdout, done.stderr) == ("".join(f"[{word}]" for word in words) + "typed", "")
    assert user.json("bindings") == {"bindings": []}


def test_run_keeps_codex_out_of_its_daemon(user):
    fake_program("codex", 'echo "$@"')
    assert user.run("run", "codex", "hello").stdout == "--no-daemon hello\n"
    assert user.run("run", "codex", "--no-daemon").stdout == "--no-daemon\n"
    assert user.run("run", "--as-given", "codex", "hello").stdout == "hello\n"


def test_run_passes_signals(user, desk):
    desk.install()
    process = user.start(*AAN, "run", "claude", start_new_session=True)
    assert desk.starts()[0]["pid"] == process.pid
    child = stand_in_under(process.pid)
    process.terminate()
    assert process.wait(20) == -signal.SIGTERM
    try:  # the child that is left still has the lock
        assert user.json("bindings") == {"bindings": []}
    finally:
        os.kill(child, signal.SIGKILL)


def test_run_starts_the_agent_even_if_nothing_can_be_written(user):
    fake_program("claude", "echo started")
    (user.home / "file").touch()
    done = user.run("run", "claude", env={"XDG_STATE_HOME": str(user.home / "file")})
    assert done.stdout == "started\n"
    assert "without a binding" in done.stderr


class Managed:
    def __init__(self, desk, tmux, number=1):
        self.desk, self.pane = desk, tmux.open_shell()
        tmux.type(self.pane, shlex.join([*AAN, "run", "claude"]))
        start = desk.starts(number)[-1]
        self.pid, self.run = start["pid"], start["env"]["AAN_RUN"]
        self.env = hints_of(self.pid) | {"AAN_RUN": self.run}

    def says(self, event, session, **fields):
        self.desk.user.hook("claude", event, session, **{"pid": self.pid, "env": self.env, **fields})


def bound(user):
    return [(b["run_id"], b["session_id"], b["status"]) for b in user.json("bindings")["bindings"]]


def test_a_binding_follows_a_change_of_session(user, desk, tmux):
    desk.install()
    agent = Managed(desk, tmux)
    assert "none yet" in user.run("bindings").stdout
    agent.says("SessionStart", "first")
    assert bound(user) == [(agent.run, "first", "live")]
    agent.says("SessionStart", "second")
    agent.says("Stop", "second")
    agent.says("Stop", "first")  # late
    assert bound(user) == [(agent.run, "second", "live")]
    assert "now in the session second" in user.run("focus", agent.run, "first", status=1).stderr
    assert tmux.shown() != agent.pane
    user.run("focus", agent.run, "second")
    assert tmux.shown() == agent.pane
    assert not desk.session("second").unread


def test_an_agent_that_the_agent_starts_does_not_take_its_binding(user, desk, tmux):
    desk.install()
    agent = Managed(desk, tmux)
    agent.says("SessionStart", "own")
    agent.says("SessionStart", "nested", pid=stand_in_under(agent.pid))
    assert bound(user) == [(agent.run, "own", "live")]


def test_a_session_that_was_resumed_elsewhere_leaves_its_binding(user, desk, tmux):
    desk.install()
    agent = Managed(desk, tmux)
    agent.says("SessionStart", "s1")
    desk.finish(tmux.open_pane().pid)
    assert bound(user) == [(agent.run, None, "live")]


def test_a_suspended_or_ended_run_is_refused(user, desk, tmux):
    desk.install()
    agent = Managed(desk, tmux)
    agent.says("Stop", "s1")
    stand_in_under(agent.pid)
    tmux("send-keys", "-t", agent.pane, "C-z")
    wait_until(lambda: "Stopped" in tmux.screen(agent.pane))
    assert bound(user) == [(agent.run, "s1", "suspended")]
    assert user.json("focus", agent.run, "s1", status=1)["code"] == "suspended"
    tmux.type(agent.pane, "fg")
    wait_until(lambda: not seats.of(agent.pid).job.stopped)
    assert jump.open_binding(desk.ctx, agent.run, "s1", describe=True).outcome == "focused"
    tmux("send-keys", "-t", agent.pane, "C-c")
    wait_until(lambda: not seats.of(agent.pid))
    assert user.json("focus", agent.run, "s1", status=1)["code"] == "stale_binding"
    assert jump.open_binding(desk.ctx, "../../x", "s1").code == "stale_binding"
    assert desk.session().unread
    assert tmux.shown() != agent.pane


def test_a_late_event_from_an_old_run_changes_nothing(user, desk, tmux):
    desk.install()
    old = Managed(desk, tmux)
    old.says("SessionStart", "s1")
    tmux("kill-pane", "-t", old.pane)
    wait_until(lambda: not seats.of(old.pid))
    new = Managed(desk, tmux, 2)
    new.says("SessionStart", "s1")
    before = desk.session()
    old.says("Stop", "s1")
    old.says("SessionEnd", "s1", reason="other")
    assert desk.session() == before
    assert bound(user) == [(new.run, "s1", "live")]
    assert len(list(Path(desk.ctx.paths.state, "runs").iterdir())) == 2
    user.run("focus", new.run, "s1")
    assert tmux.shown() == new.pane


@given(st.lists(st.text(st.characters(exclude_characters="\0"), max_size=12), min_size=1, max_size=4))
def test_a_command_to_copy_parses_back_to_its_words(words):
    assert shlex.split(command_line(words, "/a b")) == ["cd", "/a b", "&&", *words]


def test_a_command_to_copy_is_quoted_for_powershell(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = command_line(["claude", "$(x)"], "C:\\Bob’s it's")
    assert line == "Set-Location -LiteralPath 'C:\\Bob’’s it''s'; & 'claude' '$(x)'"


def test_a_ticket_is_private_and_a_new_window_gets_no_secret_of_the_service(user, desk):
    desk.install()
    fake_program(
        "spy", f'for last; do :; done; ls -l "$last" > {user.home}/seen; env > {user.home}/env; exec "$@"'
    )
    desk.ctx.variables.update(AAN_TERMINAL="spy env", AAN_WEBHOOK_TOKEN="secret", TMUX_PANE="%9")
    reach.run_in(desk.ctx, reach.choose_tab(desk.ctx), ["true"], str(user.home), {})
    assert (user.home / "seen").read_text().startswith("-rw-------")
    assert not {"AAN_WEBHOOK_TOKEN", "TMUX_PANE"} & {
        line.partition("=")[0] for line in (user.home / "env").read_text().splitlines()
    }

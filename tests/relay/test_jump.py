"""From this machine's tmux, through a real sshd, to a pane in the host's."""

import shlex
import shutil

import pytest

from tests.support.machines import rows, say
from tests.support.outside import fake_program, need, wait_until
from tests.support.tmux import STAND_IN, Tmux, stand_in_under


@pytest.fixture
def far(box, tmux):
    server = Tmux(box.env)
    server.open_shell()
    yield server
    server.close()


def waiting(user, box, pid, env=None):
    box.hook("claude", "PermissionRequest", pid=pid, env=env, tool_name="Bash", tool_input={})
    user.run("remote", "add", "box")


def test_a_jump_selects_the_pane_and_focuses_the_tab_with_the_connection(user, box, sshd, tmux, far):
    agent, home, tab, decoy = far.open_pane("work"), tmux.shown(), tmux.open_shell(), tmux.open_shell()
    tmux.type(decoy, "ssh box")
    tmux.type(tab, "ssh -t box tmux attach -t main")
    shell = wait_until(far.shown, describe=lambda: tmux.screen(tab))
    other = far.attach("main")
    waiting(user, box, agent.pid, agent.env)

    assert user.json("open", "s1", "--describe")["outcome"] == "focused"
    assert (far.shown(), tmux.shown()) == (shell, home)
    assert "on box" in user.json("next")["message"]
    assert (far.shown(), far.shown(other), tmux.shown()) == (agent.id, shell, tab)
    user.run("remote", "sync")
    assert not rows(box.context())["s1"].unread


def test_with_no_connection_a_tab_attaches_and_is_used_again(user, box, sshd, tmux, far):
    agent, home = far.open_pane("work"), tmux.shown()
    waiting(user, box, agent.pid, agent.env)
    assert "new tab" in user.json("open", "s1")["message"]
    tab = tmux.shown()
    wait_until(lambda: far.shown() == agent.id, describe=lambda: tmux.screen(tab))
    tmux("select-window", "-t", home)
    user.run("open", "s1")
    assert tmux.shown() == tab and len(tmux.panes()) == 2


def test_an_agent_in_a_plain_ssh_session_is_found(user, box, sshd, tmux):
    tab = tmux.open_shell()
    tmux.type(tab, f"ssh -t box {' '.join(STAND_IN)}")
    waiting(user, box, stand_in_under(sshd.process.pid))
    user.run("open", "s1")
    assert tmux.shown() == tab


def test_a_session_that_cannot_be_verified_is_refused_and_stays_unread(user, box, sshd):
    say(box.context(), "a", "end", "finished")
    user.run("remote", "add", "box")
    assert "On box:" in user.run("open", "a", status=1).stderr
    sshd.kill()
    assert "cannot be reached" in user.run("open", "a", status=1).stderr
    assert rows(user.context())["a"].unread


def test_a_login_that_only_started_the_agents_terminal_is_not_its_tab(user, box, sshd, tmux):
    """As with a detached screen, whose programs have the SSH_CONNECTION of a tab that shows a shell."""
    shutil.copy(need("script"), screen := box.home / "screen")
    home, tab = tmux.shown(), tmux.open_shell()
    detached = f"sleep 700 | {screen} -qc {shlex.quote(shlex.join(STAND_IN))} /dev/null >/dev/null & sh"
    tmux.type(tab, f"ssh -t box {shlex.quote(detached)}")
    waiting(user, box, stand_in_under(sshd.process.pid))
    assert "nor in a terminal that is connected" in user.run("open", "s1", status=1).stderr
    assert tmux.shown() == home
    sshd.kill()  # a hang-up would leave the detached programs running


@pytest.mark.parametrize("in_tmux", [True, False])
def test_an_ended_session_resumes_on_its_host_once(user, box, sshd, tmux, far, in_tmux):
    starts, old, home = box.home / "starts", far.open_pane(), tmux.shown()
    fake_program("claude", f'echo "$PWD $* ${{TMUX:+in tmux}}" >> {starts}; {shlex.join(STAND_IN)}')
    box.hook("claude", "Stop", pid=old.pid, env=old.env if in_tmux else None)
    box.run("inbox")
    far("kill-pane", "-t", old.id)
    user.run("remote", "add", "box")
    wait_until(lambda: "does not exist" in user.run("open", "s1", status=1).stderr)
    (box.home / "project").mkdir()
    assert user.json("next")["outcome"] == "resumed"
    tab = tmux.shown()
    wait_until(lambda: starts.exists() and starts.read_text(), describe=lambda: tmux.screen(tab))
    tmux("select-window", "-t", home)
    assert user.json("open", "s1")["outcome"] == "focused"
    assert tmux.shown() == tab
    assert starts.read_text() == f"{box.home}/project --resume s1 {'in tmux' if in_tmux else ''}\n"


def test_next_asks_a_host_that_is_down_last_and_only_once(user, box, sshd, tmux):
    for name in "abc":
        say(box.context(), name, "ask", "permission", ref="1")
    user.run("remote", "add", "box")
    fake_program("ssh", f"echo >> {user.home}/tries; exit 255")
    user.run("remote", "sync", status=1)
    (user.home / "tries").unlink()
    pane = tmux.open_pane()
    user.hook("claude", "Stop", pid=pane.pid, env=pane.env)
    user.run("next")
    assert tmux.shown() == pane.id and not (user.home / "tries").exists()
    assert "Nor can the other 2 be reached" in user.run("next", status=1).stderr
    assert (user.home / "tries").read_text() == "\n"

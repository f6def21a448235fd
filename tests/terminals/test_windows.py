"""Jumps between real windows: xterm and kitty under openbox, and foot under sway."""

import json
import shlex

import psutil
import pytest

from aan import terminals
from aan.terminals import diagnosis, route, seats
from tests.support.outside import fake_program, need, wait_until
from tests.support.tmux import STAND_IN, HiddenTerminal, Tmux, hints_of, stand_in_under
from tests.terminals.screens import X11, Sway


@pytest.fixture
def x11(user):
    screen = X11(user)
    yield screen
    screen.close()


@pytest.fixture
def sway(user):
    screen = Sway(user)
    yield screen
    screen.close()


@pytest.fixture
def detached(user):
    need("tmux")
    server = Tmux(user.env)
    server.open_shell()
    yield server
    server.close()


def test_the_right_xterm_is_raised_from_another_desktop(desk, x11):
    """aan has no DISPLAY here, like a login service: it uses the one that the session recorded."""
    first = x11.open("xterm", "-e", *STAND_IN)
    desk.finish(stand_in_under(first.pid))
    assert desk.is_looking()
    x11.ask("xdotool", "set_desktop", "2")
    second = x11.open("xterm", "-e", *STAND_IN)
    desk.finish(stand_in_under(second.pid), "s2", env={"WINDOWID": desk.session().place.hints["WINDOWID"]})
    assert (desk.is_looking("s1"), desk.is_looking("s2")) == (False, True)
    assert desk.goes().message == "Went to the xterm window."
    assert (x11.front(), x11.ask("xdotool", "get_desktop")) == (first.pid, "0")
    x11.ask("xdotool", "getactivewindow", "windowminimize", "--sync")
    desk.goes("s2")  # the WINDOWID that leaked in is not believed
    assert x11.front() == second.pid
    desk.goes("s1")
    assert x11.front() == first.pid


def test_tmux_in_an_xterm_selects_the_pane_and_raises_the_window(desk, x11, detached):
    pane = detached.open_pane()
    holder = x11.open("xterm", "-e", *detached.command, "attach")
    wait_until(detached.shown)
    desk.finish(pane.pid)
    assert not desk.is_looking()
    x11.open("xterm")
    assert desk.goes().message == f"Went to tmux pane {pane.id} in the xterm window."
    assert (detached.shown(), x11.front()) == (pane.id, holder.pid)
    assert desk.is_looking()
    x11.open("xterm")
    assert not desk.is_looking()
    detached("set", "-s", "focus-events", "on")  # too late for this client, which is still flagged as focused
    assert not desk.is_looking()


def test_a_window_that_has_the_session_is_preferred_to_moving_another_client(desk, x11, detached):
    pane = detached.open_pane("work")
    holder = x11.open("xterm", "-e", *detached.command, "attach", "-t", "work")
    wait_until(detached.shown)
    other = detached.attach("main")
    stays = detached.shown(other)
    x11.open("xterm")
    desk.finish(pane.pid)
    desk.goes()
    assert (x11.front(), detached.shown(other)) == (holder.pid, stays)


def test_an_xterm_that_was_started_from_tmux_wins_over_the_leaked_pane(desk, x11, detached):
    detached.attach()
    before, shell = detached.shown(), detached.open_shell()
    leak = (
        'env TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" TERM_PROGRAM=vscode'  # xterm is one of the few to clear them
    )
    detached.type(shell, f"DISPLAY={x11.env['DISPLAY']} xterm -e {leak} {shlex.join(STAND_IN)}")
    agent = stand_in_under(int(detached.ask(shell, "pane_pid")))
    window = psutil.Process(agent).ppid()
    wait_until(lambda: x11.front() == window)
    x11.open("xterm")
    desk.finish(agent)
    assert hints_of(agent)["TMUX_PANE"] == shell
    desk.goes()
    assert (x11.front(), detached.shown()) == (window, before)


def test_a_desktop_that_cannot_raise_windows_says_so(user, desk, x11, detached):
    gnome = {"WAYLAND_DISPLAY": "wayland-9", "XDG_CURRENT_DESKTOP": "ubuntu:GNOME"}
    fake_program("gdbus", "echo 'Error: no such object' >&2; exit 1")
    fake_program("xdotool", "exit 1")  # a Wayland window is not one of XWayland's
    pane = detached.open_pane()
    alone = x11.start("xterm", "-e", *STAND_IN, env=gnome)
    desk.finish(stand_in_under(alone.pid), "alone")
    assert "Window Calls" in desk.refuses("no_window_control", "alone").message
    x11.start("xterm", "-e", *detached.command, "attach", env=gnome)
    wait_until(detached.shown)
    desk.finish(pane.pid)
    assert desk.refuses("window_not_raised").message.startswith(f"Selected tmux pane {pane.id}. This desktop")
    assert (
        user.json("open", "s1", env=pane.env)["outcome"] == "focused"
    )  # asked from there, so it is in front


def test_a_session_resumes_in_a_new_window(desk, x11):
    desk.install()
    desk.ended(env={"DISPLAY": x11.env["DISPLAY"]})
    desk.ctx.variables["AAN_TERMINAL"] = "xterm"
    desk.goes(outcome="resumed")
    [start] = desk.starts()
    window = seats.of(start["pid"]).hosts[0].pid
    try:
        assert start["arguments"] == ["--resume", "s1"]
        wait_until(lambda: x11.front() == window)
    finally:
        psutil.Process(window).terminate()


class Kitty:
    def __init__(self, x11, *command):
        need("kitty")
        self.x11, self.address = x11, f"unix:{x11.user.home}/kitty"
        options = ("--config=NONE", "-o", "allow_remote_control=socket-only", "--listen-on", self.address)
        self.process = x11.open("kitty", *options, *command, env={"LIBGL_ALWAYS_SOFTWARE": "1"})

    def __call__(self, *words):
        return self.x11.ask("kitty", "@", "--to", self.address, *words)

    def windows(self):
        """By id: the process, and whether it has the keyboard."""
        return {
            str(window["id"]): (
                window["pid"],
                frame["is_focused"] and tab["is_focused"] and window["is_focused"],
            )
            for frame in json.loads(self("ls"))
            for tab in frame["tabs"]
            for window in tab["windows"]
        }


def test_kitty_goes_to_the_split_the_tab_and_the_window(user, desk, x11, detached):
    kitty = Kitty(x11, *STAND_IN)
    frame, agent = x11.window(), stand_in_under(kitty.process.pid)
    kitty("launch", "--type=window", "cat")
    pane = detached.open_pane()
    holder = kitty("launch", "--type=tab", *detached.command, "attach")
    wait_until(detached.shown)
    other = kitty("launch", "--type=os-window", "cat")
    wait_until(lambda: x11.window() not in (frame, ""))
    desk.finish(agent, env={"KITTY_WINDOW_ID": other})
    assert not desk.is_looking()
    assert desk.goes().message == "Went to kitty window 1."
    assert (x11.window(), kitty.windows()["1"]) == (frame, (agent, True))
    assert desk.is_looking()
    kitty("set-window-title", "--match=id:1", "整理 | project")
    assert terminals.title(route.place_of(agent), user.env) == "整理 | project"

    x11.open("xterm")
    wait_until(lambda: not desk.is_looking())
    desk.finish(pane.pid, "nested")
    assert desk.goes("nested").message == f"Went to tmux pane {pane.id} in kitty window {holder}."
    assert (x11.window(), kitty.windows()[holder][1], detached.shown()) == (frame, True, pane.id)
    assert (desk.is_looking("nested"), desk.is_looking("s1")) == (True, False)

    desk.install()
    kitty("close-window", "--match=id:1")
    wait_until(lambda: not seats.of(agent))
    assert desk.goes(outcome="resumed").message == "Resumed it in a new kitty tab."
    assert kitty.windows()[desk.starts()[0]["env"]["KITTY_WINDOW_ID"]][1]


def test_without_remote_control_a_window_of_several_tabs_is_raised_but_never_silent(user, desk, x11):
    kitty = Kitty(x11, *STAND_IN)
    agent = stand_in_under(kitty.process.pid)
    kitty("launch", "--type=tab", "cat")
    desk.finish(agent, env={"KITTY_LISTEN_ON": ""})
    assert not desk.is_looking()
    x11.open("xterm")
    assert "pick the tab yourself" in desk.goes().message
    assert x11.front() == kitty.process.pid
    frame = x11.window()
    kitty("launch", "--type=os-window", "cat")
    wait_until(lambda: x11.window() not in (frame, ""))
    desk.finish(agent, "s2", env={"KITTY_LISTEN_ON": "", "WINDOWID": ""})
    assert "kitty has 2 windows" in desk.refuses("ambiguous_window", "s2").message
    desk.goes("s1")  # this one has its WINDOWID
    assert x11.window() == frame


def test_sway_raises_the_window_on_another_workspace(desk, sway, detached):
    pane = detached.open_pane()
    alone = sway.open("foot", *STAND_IN)
    sway.ask("swaymsg", "floating enable; workspace 2")
    holder = sway.open("foot", "--term=xterm-256color", *detached.command, "attach")
    wait_until(detached.shown)
    desk.finish(stand_in_under(alone.pid))
    desk.finish(pane.pid, "nested")
    assert not desk.is_looking()
    desk.goes()
    assert sway.front() == alone.pid
    assert desk.is_looking()
    desk.goes("nested")
    assert (sway.front(), detached.shown()) == (holder.pid, pane.id)


def test_doctor_says_what_the_desktop_needs(user, x11):
    def finding(env):
        return next(check for check in diagnosis.checks(env) if check.name == "windows")

    assert finding(x11.env).level == "ok"
    assert finding(x11.env | {"PATH": ""}).fix == "Install xdotool."


def test_over_ssh_no_window_is_looked_for(user, desk, detached):
    pane = detached.open_pane()
    forwarded = ["env", "DISPLAY=localhost:10", "WINDOWID=7", "SSH_TTY=/dev/pts/9"]
    fake_program("xdotool", f"touch {user.home}/asked")
    detached.clients.append(HiddenTerminal([*forwarded, *detached.command, "attach"], user.env))
    wait_until(detached.shown)
    desk.finish(pane.pid)
    desk.goes()
    assert not (user.home / "asked").exists()

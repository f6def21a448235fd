"""Jumps in a real zellij."""

import contextlib
import os
import shlex
import shutil
import subprocess

import psutil
import pytest

from aan.terminals import seats
from tests.support.outside import fake_program, need, wait_until
from tests.support.tmux import STAND_IN, HiddenTerminal, hints_of

CONFIG = """
show_startup_tips false
show_release_notes false
session_serialization false
default_shell "sh"
default_layout "bare"
"""


class Zellij:
    def __init__(self, user, name="it's work"):
        self.program, self.env, self.name = need("zellij"), user.env, name
        folder = user.home / ".config/zellij"
        (folder / "layouts").mkdir(parents=True, exist_ok=True)
        (folder / "config.kdl").write_text(CONFIG)
        (folder / "layouts/bare.kdl").write_text("layout { pane; }\n")
        self.command = ["zellij", "--session", self.name]
        self.client = None

    def __call__(self, *words):
        command = [self.program, "--session", self.name, "action", *words]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=60).stdout

    def start(self):
        self.client = HiddenTerminal(self.command, self.env)
        self.wait()

    def wait(self):
        """The server forks as it starts, and its first pane comes last."""

        def has_a_pane():
            with contextlib.suppress(psutil.Error):
                return (server := self.server()) and any(child.name() == "sh" for child in server.children())

        wait_until(lambda: has_a_pane() and self.shown(), 90)

    def server(self):
        def is_ours(words):
            folder, name = os.path.split(words[-1]) if words else ("", "")
            return folder.startswith(self.env["XDG_RUNTIME_DIR"]) and name == self.name

        found = [p for p in psutil.process_iter(["cmdline", "create_time"]) if is_ours(p.info["cmdline"])]
        return min(found, key=lambda p: p.info["create_time"], default=None)

    def shown(self):
        rows = self("list-clients").splitlines()[1:]
        return rows[0].split()[1].removeprefix("terminal_") if rows else None

    def move(self, *words):
        before = self.shown()
        self(*words)
        return wait_until(lambda: (now := self.shown()) != before and now)

    def open_pane(self, *options):
        """Its id, and the pid of the stand-in in it."""
        pane = self.move("new-pane", *options, "--", *STAND_IN)

        def find():
            panes = (p for p in self.server().children() if p.cmdline() == STAND_IN)
            return next((p.pid for p in panes if hints_of(p.pid)["ZELLIJ_PANE_ID"] == pane), None)

        return pane, wait_until(find)

    def close(self):
        if server := self.server():
            for process in (*server.children(recursive=True), server):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        if self.client:
            self.client.close()


@pytest.fixture
def zellij(user):
    session = Zellij(user)
    yield session
    session.close()


def test_it_goes_to_a_pane_in_another_tab_and_resumes_in_a_new_one(desk, zellij):
    zellij.start()
    pane, pid = zellij.open_pane()
    neighbour, _ = zellij.open_pane()
    elsewhere = zellij.move("new-tab")
    desk.finish(pid, "leaked", env={"ZELLIJ_PANE_ID": neighbour})
    desk.refuses("stale_pane", "leaked")
    assert zellij.shown() == elsewhere
    desk.finish(pid)
    del desk.ctx.variables["XDG_RUNTIME_DIR"]  # as in a service that does not have it
    assert desk.goes().message == f"Went to zellij pane {pane}."
    assert zellij.shown() == pane

    desk.install()
    zellij("close-pane")
    wait_until(lambda: not seats.of(pid))
    desk.ctx.variables["XDG_RUNTIME_DIR"] = zellij.env["XDG_RUNTIME_DIR"]
    assert desk.goes(outcome="resumed").message == "Resumed it in a new zellij tab."
    assert zellij.shown() == desk.starts()[0]["env"]["ZELLIJ_PANE_ID"]
    assert len(zellij("query-tab-names").splitlines()) == 3


def test_a_floating_pane_is_reached(desk, zellij):
    zellij.start()
    pane, pid = zellij.open_pane("--floating")
    zellij.move("toggle-floating-panes")
    zellij.move("new-tab")
    desk.finish(pid)
    desk.goes()
    assert zellij.shown() == pane


def test_zellij_inside_tmux_selects_both_panes(desk, zellij, tmux):
    tmux("set", "-s", "focus-events", "on")
    holder = tmux.open_shell()
    tmux.type(holder, shlex.join(zellij.command))
    zellij.wait()
    pane, pid = zellij.open_pane()
    zellij.open_pane()
    desk.finish(pid)
    assert hints_of(pid)["TMUX_PANE"] == holder
    assert not desk.is_looking()
    assert desk.goes().message == f"Went to zellij pane {pane} in tmux pane {holder}."
    assert (zellij.shown(), tmux.shown()) == (pane, holder)
    assert desk.is_looking()


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells a socket's peer")
def test_of_two_clients_that_name_no_session_the_connected_one_is_raised(user, desk, zellij, tmux):
    other = Zellij(user, "other")
    try:
        holders = []
        for session in (other, zellij):
            config = user.home / f"{len(holders)}.kdl"
            config.write_text(f'{CONFIG}session_name "{session.name}"\n')
            holders.append(tmux.open_shell())
            tmux.type(holders[-1], f"zellij --config {config}")
            session.wait()
        desk.finish(zellij.open_pane()[1])
        desk.goes()
        assert tmux.shown() == holders[1]
    finally:
        other.close()


def test_a_zellij_that_can_focus_by_id_is_asked_to(user, desk, zellij):
    """The real server, behind a client that has the command of 0.44.1."""
    zellij.start()
    pane, pid = zellij.open_pane()
    zellij.open_pane()
    real, log = os.path.realpath(shutil.which("zellij")), user.home / "asked"
    fake_program(
        "zellij",
        f"""echo "$3 $4" >> {log}
        case $3 in
        --help) echo "    focus-pane-id" ;;
        focus-pane-id) exec {real} "$1" action focus-previous-pane ;;
        *) exec {real} "$@" ;;
        esac""",
    )
    desk.finish(pid)
    desk.goes()
    assert set(log.read_text().splitlines()) == {"list-clients ", "--help ", f"focus-pane-id terminal_{pane}"}

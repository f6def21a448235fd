"""A tmux server of the test's own, with stand-ins for agents in its panes and clients on hidden ttys.


def test_a_jump(user, tmux):
    pane = tmux.open_pane()
    user.hook("claude", "Stop", pid=pane.pid, env=pane.env)
    user.run("next")
    assert tmux.shown() == pane.id
"""

import contextlib
import os
import shlex
import subprocess
import sys
import threading
from typing import NamedTuple

import psutil
import pytest

from aan import terminals
from tests.support.outside import need, wait_until

STAND_IN = ["sleep", "600"]
_TAKE_TTY = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


class Pane(NamedTuple):
    id: str
    pid: int
    """Of the process in its foreground."""
    env: dict[str, str]
    """The terminal's variables, as that process's hooks see them."""


class HiddenTerminal:
    """Runs a command on a tty that no window shows, as sshd does."""

    def __init__(self, command, env):
        import termios

        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 140))
        self.tty, self.output = os.ttyname(slave), b""
        env = {name: value for name, value in env.items() if name not in terminals.HINTS}
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _TAKE_TTY, *command],
            stdin=slave,
            env=env | {"TERM": "xterm-256color"},
            cwd=env["HOME"],
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self.master, 65536):
                self.output = self.output[-200_000:] + data

    def type(self, text):
        os.write(self.master, text.encode())

    def close(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.wait()
            self._reader.join(5)
            os.close(self.master)


def stand_in_under(pid):
    """The pid of the stand-in that is, or descends from, this process."""

    def find():
        with contextlib.suppress(psutil.Error):
            family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
            return next((p.pid for p in family if p.cmdline() == STAND_IN), None)

    return wait_until(find)


def hints_of(pid):
    return {name: value for name, value in psutil.Process(pid).environ().items() if name in terminals.HINTS}


class Tmux:
    def __init__(self, env, name="default"):
        """The server is the one that a bare `tmux` finds in this environment, unless it has a name."""
        self.env, self.command = env, ["tmux", "-L", name, "-f", os.devnull]
        self.clients = []

    def __call__(self, *words, check=True):
        options = {"env": self.env, "cwd": self.env["HOME"], "capture_output": True, "text": True}
        done = subprocess.run([*self.command, *words], timeout=30, **options)
        assert not (check and done.returncode), done.stderr
        return done.stdout.rstrip("\n")

    def open_shell(self, session="main", split=False):
        """A shell in a new window, or beside the session's present pane. No client moves. Returns its id."""
        if session not in self("list-sessions", "-F", "#{session_name}", check=False).split():
            opener = ["new-session", "-s", session, "-x", "140", "-y", "40"]
        else:
            opener = ["split-window" if split else "new-window", "-t", f"={session}:"]
        return self(*opener, "-d", "-P", "-F", "#{pane_id}", "bash", "--norc")

    def open_pane(self, session="main", split=False):
        """The same, with a stand-in for an agent in the foreground."""
        pane = self.open_shell(session, split)
        self.type(pane, shlex.join(STAND_IN))
        pid = stand_in_under(int(self.ask(pane, "pane_pid")))
        return Pane(pane, pid, hints_of(pid))

    def type(self, pane, line):
        self("send-keys", "-t", pane, "-l", line, ";", "send-keys", "-t", pane, "Enter")

    def ask(self, pane, name):
        return self("display-message", "-p", "-t", pane, f"#{{{name}}}")

    def screen(self, pane):
        return self("capture-pane", "-p", "-J", "-t", pane)

    def panes(self):
        return self("list-panes", "-a", "-F", "#{pane_id}").split()

    def attach(self, session=None):
        """A client, as a person's terminal would be."""
        target = ["-t", f"={session}"] if session else []
        client = HiddenTerminal([*self.command, "attach-session", *target], self.env)
        self.clients.append(client)
        wait_until(lambda: self.shown(client), describe=lambda: client.output)
        return client

    def shown(self, client=None):
        """The id of the pane that a client is in. By default, the client that attached first."""
        rows = self("list-clients", "-F", "#{client_tty} #{pane_id}").splitlines()
        panes = dict(row.split(" ") for row in rows)
        return panes.get(client.tty) if client else next(iter(panes.values()), None)

    def close(self):
        server = self("display-message", "-p", "#{pid}", check=False)
        self("kill-server", check=False)
        while self.clients:
            self.clients.pop().close()
        if server:
            from aan.system.processes import start_of

            wait_until(lambda: not start_of(int(server)))


@pytest.fixture
def tmux(user):
    """The session `main` has one pane with a shell, and a client that shows it."""
    need("tmux")
    server = Tmux(user.env)
    try:
        server.open_shell()
        server.attach()
        yield server
    finally:
        server.close()

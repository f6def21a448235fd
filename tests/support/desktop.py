"""A desktop of the test's own: Xvfb, a private D-Bus session, and the real dunst.


def test_a_banner(user, dunst):
    user.serve("--channels", "desktop", "serve", env=dunst.env)
    user.hook("claude", "Stop")
    assert dunst.wait_for(1)[0].title == "Claude Code: Finished"
    dunst.click()
"""

import html
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.outside import need, wait_until

PROGRAMS = ("dunst", "dunstctl", "dbus-daemon", "dbus-send", "Xvfb", "xdotool")
_BUS = """<busconfig>
<type>session</type><listen>unix:path={socket}</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""
_DUNST = """[global]
origin = top-left
offset = 0x0
width = 480
markup = {markup}
format = "%s\\n%b"
stack_duplicates = false
mouse_left_click = do_action, close_current
[urgency_normal]
timeout = 0
"""
_PRINTED = re.compile(r"\tsummary: '(.*?)'\n\tbody: '(.*?)'\n\ticon.*?\tformatted: '(.*?)'\n\tfg", re.S)


class Banner(NamedTuple):
    title: str
    body: str
    """As it was sent."""
    text: str
    """Both, as dunst draws them once it has read its markup."""


class Dunst:
    def __init__(self, env):
        self._folder = Path(env["TMPDIR"])
        self._log, self._daemon, self._servers = self._folder / "dunst.log", None, []
        self._base, self.env = env, {}
        """The variables that put a process on this desktop."""

    def open(self):
        config = self._folder / "bus.conf"
        config.write_text(_BUS.format(socket=self._folder / "bus"))
        display = self._serve(
            "Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset"
        )
        bus = self._serve("dbus-daemon", f"--config-file={config}", "--nofork", "--print-address")
        self.env = {"DISPLAY": f":{display}", "DBUS_SESSION_BUS_ADDRESS": bus}
        self.start()

    def start(self, markup="full"):
        config = self._folder / "dunstrc"
        config.write_text(_DUNST.format(markup=markup))
        with self._log.open("ab") as log:
            command = ["dunst", "-print", "-config", config]
            self._daemon = subprocess.Popen(
                command, env=self._base | self.env, stdout=log, stderr=subprocess.DEVNULL
            )
        wait_until(lambda: self.run("dunstctl", "count", "displayed").isdecimal())

    def stop(self):
        """Only the daemon."""
        self._daemon.kill()
        self._daemon.wait()

    def run(self, *command):
        done = subprocess.run(command, env=self._base | self.env, capture_output=True, text=True, timeout=30)
        return done.stdout.strip()

    @property
    def received(self):
        """Every banner so far, withdrawn or not."""
        found = _PRINTED.findall(self._log.read_text("utf-8"))
        return [Banner(title, body, html.unescape(re.sub("<.*?>", "", text))) for title, body, text in found]

    def wait_for(self, count):
        wait_until(lambda: len(self.received) >= count, describe=lambda: self.received)
        return self.received

    @property
    def displayed(self):
        """How many are on the screen."""
        return int(self.run("dunstctl", "count", "displayed"))

    def click(self):
        """With the mouse, on the top banner."""
        wait_until(lambda: self.run("xdotool", "search", "--onlyvisible", "--class", "dunst"))
        self.run("xdotool", "mousemove", "30", "15", "click", "1")

    def close(self):
        for process in filter(None, (self._daemon, *self._servers)):
            process.terminate()
            process.communicate()

    def _serve(self, *command):
        """Start a server, and return the line with which it says where it is."""
        server = subprocess.Popen(
            command, env=self._base, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self._servers.append(server)
        line = server.stdout.readline().strip()
        assert line, f"{command[0]} did not start"
        return line


@pytest.fixture
def dunst(home):
    need(*PROGRAMS)
    desktop = Dunst(dict(os.environ))
    try:
        desktop.open()
        yield desktop
    finally:
        desktop.close()

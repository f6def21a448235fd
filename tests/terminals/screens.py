"""Desktops of the test's own: openbox on Xvfb, and sway with no output."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from tests.support.outside import need, wait_until

QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Screen:
    """Everything that is started on it, by the test or by aan, ends with it."""

    def __init__(self, user):
        self.user, self.env = user, dict(user.env)
        self._started = []

    def start(self, *command, env=None, **options):
        self._started.append(self.user.start(*command, env=self.env | (env or {}), **QUIET, **options))
        return self._started[-1]

    def ask(self, *command):
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=30
        ).stdout.strip()

    def open(self, *command, **options):
        """Start a program, and wait until its window is in front."""
        process = self.start(*command, **options)
        wait_until(lambda: self.front() == process.pid or process.poll() is not None, 90)
        assert process.poll() is None, f"{command[0]} did not start"
        return process

    def close(self):
        for process in reversed(self._started):
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.terminate()
            process.wait(20)


class X11(Screen):
    def __init__(self, user):
        need("Xvfb", "openbox", "xdotool", "xterm")
        super().__init__(user)
        read, write = os.pipe()
        self.start("Xvfb", "-displayfd", str(write), "-noreset", "-nolisten", "tcp", pass_fds=[write])
        os.close(write)
        with open(read) as number:
            self.env["DISPLAY"] = f":{int(number.readline())}"
        ready = user.home / "openbox-ready"
        self.start("openbox", "--startup", f"touch {ready}")
        wait_until(ready.exists)

    def window(self):
        return self.ask("xdotool", "getactivewindow")

    def front(self):
        return int(self.ask("xdotool", "getactivewindow", "getwindowpid") or 0)


class Sway(Screen):
    def __init__(self, user):
        import pwd

        need("sway", "swaymsg", "foot")
        super().__init__(user)
        self._runtime = tempfile.TemporaryDirectory(prefix="aan-sway-", dir="/tmp")
        runtime = Path(self._runtime.name)
        (runtime / "config").write_text("xwayland disable\n")
        account = {}
        if os.geteuid() == 0:  # sway runs only for an ordinary user
            shutil.chown(runtime, "nobody")
            account = {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid, "extra_groups": []}
        self.env["XDG_RUNTIME_DIR"] = str(runtime)
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "HOME": str(runtime)}
        program = os.path.realpath(shutil.which("sway"))
        self.start(program, "--config", runtime / "config", env=headless, cwd=runtime, **account)
        self.env["SWAYSOCK"] = str(wait_until(lambda: next(runtime.glob("sway-ipc.*"), None)))
        self.env["WAYLAND_DISPLAY"] = wait_until(lambda: next(runtime.glob("wayland-?"), None)).name

    def front(self):
        nodes = [json.loads(self.ask("swaymsg", "-t", "get_tree"))]
        for node in nodes:
            nodes += node["nodes"] + node["floating_nodes"]
        return next((node.get("pid") for node in nodes if node["focused"]), None)

    def close(self):
        super().close()
        self._runtime.cleanup()

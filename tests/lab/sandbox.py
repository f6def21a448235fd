"""A throwaway home, project folder, tmux server and scripted model for one real agent."""

import contextlib
import ctypes
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from tests.lab.model import Model

AGENTS_DIR = Path(os.environ.get("LAB_AGENTS", "/var/tmp/aan-lab-agents"))
CLONE_NEWNET = 0x40000000
_FIRST_NETWORK = os.readlink("/proc/self/ns/net") if sys.platform == "linux" else ""


def is_offline() -> bool:
    return os.readlink("/proc/thread-self/ns/net") != _FIRST_NETWORK


def cut_network() -> None:
    """Move this thread, and all that it starts, to a network namespace that has loopback and nothing else."""
    if not is_offline():
        if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "the lab needs root, to make a network namespace")
        subprocess.run(
            ["ip", "link", "set", "lo", "up"], check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin"}
        )


class Sandbox:
    """Nothing of the caller's environment or home reaches the programs started here."""

    def __init__(self, extra_path: str = "") -> None:
        if not is_offline():
            raise RuntimeError("call cut_network() first")
        self.root = Path(tempfile.mkdtemp(prefix="lab-", dir="/var/tmp")).resolve()
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        self.model = Model()
        self.appeared = 0.0
        self.cleanups: list[Callable[[], None]] = []  # for processes that outlive their terminal
        path = [extra_path, AGENTS_DIR / "node_modules/.bin", AGENTS_DIR / "node/bin", "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(str(p) for p in path if p),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TMUX_TMPDIR": str(self.root),
            "AAN_SYSTEM_FOLDERS": "",
        }

    def run(self, *command: str, **options) -> subprocess.CompletedProcess[str]:
        options = {"cwd": self.project, "capture_output": True, "text": True, "timeout": 120, **options}
        return subprocess.run(command, env=self.env, **options)

    def tmux(self, *words: str) -> str:
        return self.run("tmux", *words, check=True).stdout

    def open_pane(self, command: list[str]) -> str:
        """Type `command` into a new shell, as a person would, and return the pane's id."""
        started = self.run("tmux", "has-session").returncode == 0
        opener = ["new-window"] if started else ["new-session", "-x", "160", "-y", "50"]
        pane = self.tmux(*opener, "-d", "-P", "-F", "#{pane_id}", "bash --norc").strip()
        self.tell_shell(pane, shlex.join(command))
        return pane

    def tell_shell(self, pane: str, line: str) -> None:
        self.tmux("send-keys", "-t", pane, "-l", line + "\n")

    def type(self, pane: str, text: str) -> None:
        """An agent that is starting, or changing its session, can drop what is typed. It is typed again."""

        def shown() -> set[tuple[int, str]]:
            return {pair for pair in enumerate(self.screen(pane).splitlines()) if text[:20] in pair[1]}

        for attempt in range(3):
            if attempt:
                self.tmux("send-keys", "-t", pane, "C-u")
            before, deadline = shown(), time.monotonic() + 8
            self.tmux("send-keys", "-t", pane, "-l", text)
            while not shown() - before and time.monotonic() < deadline:
                time.sleep(0.1)
            time.sleep(0.5)  # agents take a quick Enter as part of a paste
            if shown() - before:
                break
        self._submit(pane, text)

    def _submit(self, pane: str, text: str) -> None:
        """A busy agent can drop Enter and still redraw, so only the model can confirm a prompt."""
        known = len(self.model.prompts)
        for _ in range(20):
            typed, deadline = self.screen(pane), time.monotonic() + 3
            self.press(pane, "Enter")
            while time.monotonic() < deadline:
                heard = any(text in prompt for prompt in self.model.prompts[known:])
                if heard or (text.startswith("/") and self.screen(pane) != typed):
                    return
                time.sleep(0.05)
        raise TimeoutError(f"{text!r} was never sent from:\n{self.screen(pane)}")

    def press(self, pane: str, *keys: str) -> None:
        time.sleep(max(0, self.appeared + 0.8 - time.monotonic()))  # a new dialog ignores keys at first
        self.tmux("send-keys", "-t", pane, *keys)

    def screen(self, pane: str) -> str:
        return self.tmux("capture-pane", "-p", "-t", pane)

    def wait_for(self, pane: str, pattern: str, seconds: float = 60) -> None:
        deadline = time.monotonic() + seconds
        while not re.search(pattern, screen := self.screen(pane)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{pattern!r} never appeared on:\n{screen}")
            time.sleep(0.1)
        self.appeared = time.monotonic()

    def wait_until_gone(self, pane: str, pattern: str, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while re.search(pattern, self.screen(pane)):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.run("tmux", "kill-server")
        for cleanup in self.cleanups:
            cleanup()
        self.model.shutdown()
        time.sleep(0.5)
        for process in psutil.process_iter(["cwd"]):  # a tool's command can outlive its agent
            if Path(process.info["cwd"] or "/").is_relative_to(self.root) and process.pid != os.getpid():
                with contextlib.suppress(psutil.Error):
                    process.kill()
        shutil.rmtree(self.root, ignore_errors=True)

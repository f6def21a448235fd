"""Faults that reach only the test's own processes: its own namespaces, its own clock, its own locks."""

import errno
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from aan.inbox import setup
from tests.support.outside import missing, need

_UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
_INSIDE = """
import os, runpy, sys
from tests.support.user import User
with User(dict(os.environ)) as user:
    runpy.run_path(sys.argv[1])[sys.argv[2]](user, *sys.argv[3:])
"""
# libfaketime would do this from outside, but it makes Python's `time.sleep` fail.
_SHIFT = """
import time
def _shifted(real=time.time_ns):
    with open({path!r}) as file:
        return real() + int(file.read()) * 10**9
time.time_ns, time.time = _shifted, lambda: _shifted() / 1e9
"""


def in_namespace(scenario, *words, seconds=240):
    """Run `scenario(user, *words)` in a user and mount namespace of its own, in the test's home."""
    need("unshare", "mount")
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        missing("user namespaces")
    command = [*_UNSHARE, sys.executable, "-c", _INSIDE, scenario.__code__.co_filename, scenario.__name__]
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
        "start_new_session": True,
    }
    with subprocess.Popen([*command, *map(str, words)], cwd=Path(__file__).parents[2], **options) as process:
        try:
            output = process.communicate(timeout=seconds)[0]
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)  # the group that it leads
            raise
    assert process.returncode == 0, output


def _check_inside():
    assert Path("/proc/self/uid_map").read_text().split()[2] == "1", "this is only for `in_namespace`"


def limit_inotify(what, number):
    """`watches` or `instances`. What is under /proc/sys/user belongs to the namespace, not the machine."""
    _check_inside()
    Path(f"/proc/sys/user/max_inotify_{what}").write_text(str(number))


class Disk:
    """A small file system that holds the state folder."""

    def __init__(self, user):
        _check_inside()
        self.folder = Path(user.context().paths.state).parent
        self.folder.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", self.folder], check=True)

    @contextmanager
    def full(self):
        filler = self.folder / "filler"
        try:
            with filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(65536))
        except OSError as error:
            assert error.errno == errno.ENOSPC
        try:
            yield
        finally:
            filler.unlink()


class Clock:
    """The wall clock of every aan command and hook that this user starts from now on."""

    def __init__(self, user):
        self.user, self.folder, self.offset = user, user.home.parent / "clock", 0
        self.folder.mkdir()
        self.jump(0)
        self._shift = _SHIFT.format(path=str(self.folder / "offset"))
        (self.folder / "sitecustomize.py").write_text(self._shift)
        user.env["PYTHONPATH"] = str(self.folder)

    def jump(self, seconds):
        self.offset += seconds
        (self.folder / "next").write_text(str(self.offset))
        (self.folder / "next").replace(self.folder / "offset")

    def hook(self, event, session="s1", pid=None, **fields):
        """Claude's real hook. Its project is named like its session, so that a notice shows whose it is."""
        script = setup.launcher(self.user.context(), "claude").script
        code = f"{self._shift}\n__file__ = {script!r}\nexec(open(__file__).read())"
        payload = {"hook_event_name": event, "session_id": session, "cwd": f"/work/{session}", **fields}
        command = [sys.executable, "-I", "-S", "-c", code, str(pid or os.getpid())]
        done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b""), done


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def suspended(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            process.send_signal(signal.SIGCONT)

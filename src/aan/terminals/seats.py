"""Where a process sits: its tty, whether it is in the foreground there, and what provides that tty."""

import os
import sys
from collections.abc import Callable, Mapping

from msgspec import Struct
lazy import psutil

from aan import terminals
from aan.core.observations import Process
from aan.system import processes
from aan.terminals import commands

HOME = ("USERPROFILE",) if sys.platform == "win32" else ("HOME",)
_DEEPEST = 64


class Job(Struct, frozen=True):
    """A process, as job control sees it."""

    pid: int
    parent: int
    name: str
    """Of its program. On macOS, the whole path."""
    tty: str = ""
    group: int = 0
    foreground: int = 0
    """The group that has its tty."""
    stopped: bool = False

    @property
    def program(self) -> str:
        return self.name.rpartition("/")[2].removesuffix(".exe")


class Seat(Struct, frozen=True):
    """A process with its ancestors, split where they leave its tty."""

    jobs: tuple[Job, ...]
    """The process, then its ancestors on the same tty. The last is the one that the terminal started."""
    hosts: tuple[Job, ...]
    """The ancestors beyond those, nearest first. The first is the terminal, or one of its helpers."""
    hints: dict[str, str] = {}

    @property
    def job(self) -> Job:
        return self.jobs[0]

    @property
    def tty(self) -> str:
        return self.job.tty

    @property
    def has_terminal(self) -> bool:
        """Windows has no ttys, so there it cannot be ruled out."""
        return bool(self.tty) or sys.platform == "win32"

    @property
    def owners(self) -> tuple[Job, ...]:
        """The hosts that may own its window. Any further one is in the terminal that started this one."""
        return self.hosts[: next((index + 1 for index, host in enumerate(self.hosts) if host.tty), None)]


def of(pid: int, hints: Mapping[str, str] | None = None) -> Seat | None:
    """None if there is no such process."""
    read, chain = _reader(), list[Job]()
    while pid > 1 and len(chain) < _DEEPEST and (job := read(pid)):
        chain.append(job)
        pid = job.parent
    if not chain:
        return None
    tty = chain[0].tty
    own = next((index for index, job in enumerate(chain) if job.tty != tty), len(chain)) if tty else 1
    return Seat(tuple(chain[:own]), tuple(chain[own:]), dict(hints or {}))


def of_recorded(process: Process, hints: Mapping[str, str] | None = None) -> Seat | None:
    """None if that process has ended, even if another has its pid."""
    return (
        of(process.pid, hints) if process.start and processes.start_of(process.pid) == process.start else None
    )


def takes_keys(seat: Seat) -> bool:
    """An app that was started from a terminal hands that tty on to its agents, and feeds them by a pipe."""
    if not seat.tty:
        return seat.has_terminal and bool(terminals.suggested(terminals.TERMINALS, seat.hints))
    try:
        return os.readlink(f"/proc/{seat.job.pid}/fd/0") in (seat.tty, "/dev/tty")
    except OSError:
        return True


def same_home(pid: int, env: Mapping[str, str]) -> bool:
    """A search of all processes must not turn up another user's, or one with another home's sessions."""
    theirs = processes.variables(pid, HOME)
    return any(name in theirs and theirs[name] == env.get(name) for name in HOME)


def ttys_under(pid: int) -> set[str]:
    """The ttys that a terminal's process provides: one for each of its tabs and windows."""
    try:
        children = psutil.Process(pid).children()
    except psutil.Error:
        return set()
    read = _reader()
    own = read(pid)
    return {job.tty for child in children if (job := read(child.pid))} - {"", own.tty if own else ""}


def _reader() -> Callable[[int], Job | None]:
    if sys.platform == "linux":
        return _from_proc
    elif sys.platform == "win32":  # noqa: RET505 - mypy skips only the branches of other platforms
        return from_psutil
    else:
        return from_ps().get


def _from_proc(pid: int) -> Job | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            head, _, tail = file.read().rpartition(b")")
    except OSError:
        return None
    fields = tail.split()
    if not fields or fields[0] in b"ZX":
        return None
    parent, group, _session, device, foreground = map(int, fields[1:6])
    major, minor = device >> 8 & 0xFFF, device & 0xFF | device >> 12 & 0xFFF00
    tty = f"/dev/pts/{minor}" if major == 136 else f"/dev/tty{minor}" if device else ""
    name = head.partition(b"(")[2].decode("utf-8", "replace")
    return Job(pid, parent, name, tty, group, foreground, fields[0] == b"T")


def from_ps() -> dict[int, Job]:
    """psutil has no foreground group, and remembers the ttys that existed when it was first asked."""
    columns = [
        word
        for name in ("pid", "ppid", "pgid", "tpgid", "stat", "tty", "comm")
        for word in ("-o", f"{name}=")
    ]
    jobs = {}
    for line in commands.run({"PATH": os.defpath}, "ps", "-A", "-ww", *columns).splitlines():
        if len(words := line.split(None, 6)) == 7 and words[0].isdecimal() and words[4][0] != "Z":
            pid, parent, group, foreground = map(int, words[:4])
            tty = "" if words[5][0] in "?-" else f"/dev/{words[5]}"
            jobs[pid] = Job(pid, parent, words[6], tty, group, foreground, words[4][0] == "T")
    return jobs


def from_psutil(pid: int) -> Job | None:
    """Windows has neither ttys nor job control. A parent's pid may be reused there, which psutil detects."""
    try:
        process = psutil.Process(pid)
        parent = process.parent()
        stopped = process.status() == psutil.STATUS_STOPPED
        return Job(pid, parent.pid if parent else 0, process.name(), stopped=stopped)
    except psutil.Error:
        return None

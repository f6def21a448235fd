"""Facts about other processes. A process that is gone, or not ours to read, gives an empty answer."""

import sys
import time
from functools import lru_cache

lazy import psutil


def start_of(pid: int) -> str:
    """A token that no later process with this pid will share. Empty for a dead process."""
    if sys.platform == "linux":
        # Ticks since boot: unlike psutil's epoch time, they stay put when the clock is set.
        try:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
                fields = file.read().rpartition(b")")[2].split()
        except OSError:
            return ""
        return fields[19].decode() if fields and fields[0] not in b"ZX" else ""
    else:  # noqa: RET505 - mypy skips only the branch of the other platform
        try:
            process = psutil.Process(pid)
            return "" if process.status() == psutil.STATUS_ZOMBIE else f"{process.create_time():.2f}"
        except psutil.Error, ValueError:
            return ""


def start_if_older(pid: int, seen_at: float) -> str:
    """`start_of`, unless the process is too young to be the one that had this pid at `seen_at`."""
    start = _recent_start(pid, int(time.monotonic() * 20))
    if not start:
        return ""
    if sys.platform == "linux":
        started_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + int(start) / 100
    else:
        started_at = float(start)
    return start if started_at <= seen_at + 2 else ""


@lru_cache(256)
def _recent_start(pid: int, _tick: int) -> str:
    """A backlog names the same few processes thousands of times, and no pid is reused within a tick."""
    return start_of(pid)


def arguments(pid: int) -> list[str]:
    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error, ValueError:
        return []


def variables(pid: int, names: tuple[str, ...]) -> dict[str, str]:
    """Only the named ones: an agent's environment holds its keys."""
    try:
        found = psutil.Process(pid).environ()
    except psutil.Error, ValueError, OSError:
        return {}
    return {name: found[name].encode("utf-8", "replace").decode() for name in names if found.get(name)}

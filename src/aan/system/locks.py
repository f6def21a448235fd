"""Locks on files. The system releases them when their holder dies, however it dies."""

import os
import sys
import time

if sys.platform == "win32":
    import msvcrt

    def _try(file: int, shared: bool) -> None:
        msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try(file: int, shared: bool) -> None:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)


class Lock:
    def __init__(self, path: str) -> None:
        self.path = path
        self.file: int | None = None

    def acquire(self, seconds: float = 0.0, shared: bool = False) -> bool:
        """False if someone else still holds it after that long."""
        file = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + seconds
        while True:
            try:
                _try(file, shared)
            except BlockingIOError, PermissionError:
                if time.monotonic() >= deadline:
                    os.close(file)
                    return False
                time.sleep(0.002)
            else:
                self.file = file
                return True

    def release(self) -> None:
        if self.file is not None:
            os.close(self.file)
            self.file = None


def is_held(path: str) -> bool:
    """Looking takes the lock for an instant, so a real taker should be willing to wait a little."""
    lock = Lock(path)
    if not os.path.exists(path):
        return False
    held = not lock.acquire(shared=True)
    lock.release()
    return held

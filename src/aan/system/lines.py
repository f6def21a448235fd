"""Lines on a pipe whose other end is not trusted."""

import queue
import threading
from contextlib import suppress
from typing import IO


def send(out: IO[bytes], line: bytes) -> None:
    out.write(line + b"\n")
    out.flush()


class Lines:
    """Reads in a thread, since Windows cannot wait on a pipe. An oversized line is cut, not buffered."""

    def __init__(self, stream: IO[bytes], longest: int) -> None:
        self.ended = False
        self.wake = threading.Event()
        self._closed = False
        self._queue: queue.Queue[bytes | None] = queue.Queue(32)
        threading.Thread(target=self._read, args=(stream, longest), name="lines", daemon=True).start()

    def _read(self, stream: IO[bytes], longest: int) -> None:
        with suppress(OSError), stream:
            while not self._closed and (line := stream.readline(longest + 2)):
                rest = line
                while rest and not rest.endswith(b"\n"):
                    rest = stream.readline(longest)
                if rest:  # half a line is what a cut link leaves, and its page is asked for again
                    self._put(line.removesuffix(b"\n"))
        self._put(None)

    def _put(self, line: bytes | None) -> None:
        while not self._closed:
            with suppress(queue.Full):
                self._queue.put(line, timeout=1)
                self.wake.set()
                return

    def wait(self, seconds: float) -> list[bytes]:
        """The lines so far. It returns early when `wake` is set."""
        self.wake.wait(seconds)
        self.wake.clear()
        lines = [self._queue.get() for _ in range(self._queue.qsize())]
        self.ended = self.ended or None in lines
        return [line for line in lines if line and not line.isspace()]

    def close(self) -> None:
        self._closed = True

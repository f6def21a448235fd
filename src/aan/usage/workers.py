"""Has other processes read for the ledger: helpers in a long import, and a deputy for the service."""

import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from aan.context import Context
from aan.errors import AanError
from aan.usage.discovery import Source

Worker = subprocess.Popen[bytes]

MOST_HELPERS = 3
JOB = 6 * 1024 * 1024
"""Bytes that a process takes on at a time."""


class Helpers:
    """Processes that read beside this one. Each books what it reads, so only names of files pass to it."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._idle: list[Worker] = []

    def start(self, wanted: int = MOST_HELPERS) -> None:
        """Have so many ready, if there are cores for them."""
        cores = os.process_cpu_count() or 1
        while len(self._idle) < min(wanted, cores - 1, MOST_HELPERS):
            self._idle.append(_start(self._ctx, "help"))

    def share(
        self, changed: Sequence[Source], read: Callable[[Iterator[list[Source]]], None], done: list[int]
    ) -> None:
        """`read` is given this process's share. The sizes of the helpers' shares are added to `done`."""
        jobs = deque(_jobs(changed))
        failures: list[AanError] = []

        def feed(worker: Worker) -> None:
            try:
                _feed(worker, jobs, done)
            except AanError as error:
                failures.append(error)

        self.start(len(jobs) - 1)
        threads = [threading.Thread(target=feed, args=(worker,)) for worker in self._idle]
        self._idle = []
        for thread in threads:
            thread.start()
        try:
            read(_taken(jobs))
        finally:
            jobs.clear()
            for thread in threads:
                thread.join()
        if failures:
            raise failures[0]

    def close(self) -> None:
        """End those that were given no work."""
        while self._idle:
            with self._idle.pop() as worker:
                worker.kill()


def delegate(ctx: Context, progress: Callable[[int, int], None] | None) -> None:
    """A whole update, in a process of its own."""
    with _finishing(worker := _start(ctx, "update")):
        assert worker.stdout
        for line in worker.stdout:
            if progress:
                progress(*map(int, line.split()))


def _jobs(changed: Sequence[Source]) -> Iterator[list[Source]]:
    """The largest files come first, so that no process is left with one at the end."""
    job, size = [], 0
    for source in sorted(changed, key=lambda source: -source[2]):
        job.append(source)
        size += source[2] + 50_000  # what opening a file is worth
        if size >= JOB:
            yield job
            job, size = [], 0
    if job:
        yield job


def _taken(jobs: deque[list[Source]]) -> Iterator[list[Source]]:
    with suppress(IndexError):
        while True:
            yield jobs.popleft()


def _feed(worker: Worker, jobs: deque[list[Source]], done: list[int]) -> None:
    """The helper asks with a line as it starts a job, so the next is waiting when it has finished."""
    with _finishing(worker):
        assert worker.stdin and worker.stdout
        while worker.stdout.readline() and (job := next(_taken(jobs), None)):
            words = (f"{agent}:{os.fsencode(path).hex()}" for agent, path, _ in job)
            worker.stdin.write(f"{' '.join(words)}\n".encode())
            worker.stdin.flush()
            done.append(sum(size for _, _, size in job))


def _start(ctx: Context, task: str) -> Worker:
    command, pipe = (
        [sys.executable, "-P", "-m", "aan.usage.worker", task, ctx.paths.database],
        subprocess.PIPE,
    )
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env={**os.environ, **ctx.variables}
    )


@contextmanager
def _finishing(worker: Worker) -> Iterator[None]:
    with worker:
        with suppress(OSError):  # a broken pipe: the status says why
            yield
        errors = worker.communicate()[1].decode(errors="replace").strip()
    if worker.returncode:
        cause = errors.splitlines()[-1] if errors else f"its process ended with status {worker.returncode}"
        raise AanError(f"The usage import stopped: {cause}. Run it again to go on.", "usage_import_failed")

"""Keeps the system's file watches on a set of folders, which may come, go and be replaced."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from aan.system.paths import identity

Wanted = tuple[str, bool]
"""A folder, and whether everything below it counts too."""

RETRY = 30.0
"""Seconds between tries at a watch that the system has refused."""
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent,
    events.DirCreatedEvent, events.DirMovedEvent,
]  # fmt: skip


class _Handler(events.FileSystemEventHandler):
    """inotify does not follow a link, so its target is watched, and paths are given their old spelling."""

    def __init__(self, folder: str, tell: Callable[[str], None]) -> None:
        self.folder, self.target, self.tell = folder, os.path.realpath(folder), tell

    def dispatch(self, event: events.FileSystemEvent) -> None:
        self.tell(self.folder + os.fsdecode(event.dest_path or event.src_path).removeprefix(self.target))


class Watches:
    """`tell` gets the path of each change, in another thread."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._held: dict[Wanted, tuple[ObservedWatch, object]] = {}
        self._refused: dict[Wanted, tuple[float, str]] = {}
        self._observer = Observer()
        self._observer.start()

    def keep(self, wanted: set[Wanted]) -> str:
        """Watch those of these folders that exist, and no others. Says why one cannot be, if so."""
        wanted = {watch for watch in wanted if os.path.isdir(watch[0])}
        # A deleted folder ends its watch, and its successor may well be given the same inode.
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, (watch, known) in tuple(self._held.items()):
            if key not in wanted or watch not in alive or identity(key[0]) != known:
                del self._held[key]
                with suppress(KeyError):  # two names of one folder share a watch
                    self._observer.unschedule(watch)
        now = time.monotonic()
        self._refused = {k: v for k, v in self._refused.items() if k in wanted and now - v[0] < RETRY}
        # When watches are scarce, single folders such as the spool come before whole trees.
        for key in sorted(wanted - self._held.keys() - self._refused.keys(), key=lambda key: key[::-1]):
            folder, recursive = key
            handler, known = _Handler(folder, self._tell), identity(folder)
            try:
                watch = self._observer.schedule(
                    handler, handler.target, recursive=recursive, event_filter=_KINDS
                )
                self._held[key] = (watch, known)
            except OSError as error:
                self._refused[key] = (now, f"{folder} cannot be watched ({error.strerror}), so it is polled.")
        return next((problem for _, problem in self._refused.values()), "")

    def close(self) -> None:
        self._observer.stop()

"""The service's ingest loop. File events wake it, and slow scans are the safety net."""

import logging
import os
import threading
import time
from contextlib import closing

from aan.context import Context
from aan.inbox.ingest import Ingester, Scan
from aan.service.watches import Watches
from aan.store import health, sessions

LIKELY_INTERVAL = 10.0
BLIND_INTERVAL = 0.25
"""Seconds between scans when the system refuses to watch files."""
SWEEP_SHARE = 0.0005
"""The share of a core that sweeping every file may take. It sweeps at most once a minute."""

_KEPT = "The service keeps its last good settings."
_PAUSES = {(True, "waiting"): 0.4, (True, "running"): 1.0}
"""Seconds between looks at a live session, by whether its agent is sampled and by its state."""

log = logging.getLogger("aan")


class Watcher:
    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.wake = threading.Event()
        self._paths: set[str] = set()
        self._lock = threading.Lock()
        self._problems: dict[str, str] = {}

    def run(self, stop: threading.Event) -> None:
        with closing(Watches(self._changed)) as watches:
            while not stop.is_set():
                self._follow(watches, stop)

    def _changed(self, path: str) -> None:
        if path == self.ctx.paths.bell:
            self.ctx.changed()
        else:
            with self._lock:
                self._paths.add(path.removesuffix("-wal"))
        self.wake.set()

    def _follow(self, watches: Watches, stop: threading.Event) -> None:
        """Until the settings change."""
        ctx, settings = self.ctx, self.ctx.settings
        ingester = Ingester(ctx)
        roots = {tree.root for tree in ingester.trees if tree.parts}
        absent: list[str] = []
        check_at = likely_at = sweep_at = 0.0
        while not stop.is_set() and ctx.settings is settings:
            with self._lock:
                paths, self._paths = self._paths, set()
            now = time.monotonic()
            slept = abs(ctx.clock() - ctx.reconciled_at) > LIKELY_INTERVAL
            if paths and any(map(os.path.exists, absent)):  # an agent's first run, told by its hook
                likely_at = now
            scan: Scan = "all" if now >= sweep_at or slept else "likely" if now >= likely_at else "none"
            check = now >= check_at or scan != "none"
            if scan != "none" or paths & roots:
                absent = [tree.root for tree in ingester.trees if not os.path.exists(tree.root)]
                self._report("file watches", watches.keep(self._wanted(ingester)))
            self._report("settings", ctx.settings_problem and f"{ctx.settings_problem} {_KEPT}")
            cost = time.thread_time()
            ingester.run(paths, scan, check, sample=check)
            if scan == "all":
                sweep_at = now + min(900, max(60, (time.thread_time() - cost) / SWEEP_SHARE))
            if scan != "none":
                likely_at = now + (BLIND_INTERVAL if self._problems["file watches"] else LIKELY_INTERVAL)
            if check:
                ctx.reconciled_at, check_at = ctx.clock(), now + 5
            if slept:
                ctx.changed()
            check_at = min(check_at, likely_at, now + self._pause(ingester))
            self.wake.wait(check_at - time.monotonic())
            self.wake.clear()

    def _pause(self, ingester: Ingester) -> float:
        """A death or an approval sends no file event, so live sessions are looked at by the clock."""
        sampled = {agent.name for agent in ingester.samplers}
        working = {(s.source in sampled, s.state) for s in ingester.live.values()}
        pause = min((_PAUSES.get(pair, 2.0) for pair in working), default=5.0)
        wake_at = sessions.next_wake(self.ctx.db)
        return pause if wake_at is None else min(pause, max(0.02, wake_at - self.ctx.clock()))

    def _wanted(self, ingester: Ingester) -> set[tuple[str, bool]]:
        paths = self.ctx.paths
        wanted = {(paths.ready, False), (paths.signals, False)}
        for tree in ingester.trees:
            # A root that is a file, or is not there yet, is seen from the folder above it.
            is_folder = bool(tree.parts) and os.path.isdir(tree.root)
            wanted.add((tree.root, len(tree.parts) > 1) if is_folder else (os.path.dirname(tree.root), False))
        return wanted - {(paths.home, False)}

    def _report(self, part: str, problem: str) -> None:
        if problem != self._problems.get(part):
            with self.ctx.transaction() as db:
                health.report(db, part, problem, self.ctx.clock())
            self._problems[part] = problem
            if problem:
                log.warning("aan: %s", problem)

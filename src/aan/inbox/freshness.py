"""Whether the database already holds all the news. `aan count` imports this, so it stays light."""

import os
import sqlite3

from aan.store import glance
from aan.system import locks, processes
from aan.system.paths import Paths, stamp

SWEEP_INTERVAL = 60.0
"""Seconds for which a read without the service trusts the files in which news is unlikely."""


def is_fresh(db: sqlite3.Connection, paths: Paths, env: dict[str, str], now: float) -> bool:
    swept_at, sampling, variables = glance.last_pass(db)
    if not swept_at or glance.timer_due(db, now) or not os.path.isdir(paths.ready):
        return False
    with os.scandir(paths.ready) as spool:
        if next(spool, None):
            return False
    if (sampling or not 0 <= now - swept_at < SWEEP_INTERVAL) and not locks.is_held(paths.service_lock):
        return False
    pairs = (line.partition("=") for line in variables.splitlines())
    return (
        all(env.get(name, value) == value for name, _, value in pairs)
        and all(stamp(path) == known for path, known in glance.watched(db).items())
        and all(start and processes.start_of(pid) == start for pid, start in glance.processes(db))
    )

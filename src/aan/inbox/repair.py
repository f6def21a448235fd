"""Replaces a damaged database. The damaged file is kept."""

import sqlite3
from contextlib import closing

from aan.context import Context
from aan.errors import AanError
from aan.store import upkeep
from aan.system import locks


def repair(ctx: Context) -> str:
    """Returns what was done, or nothing if the database is sound. This process must not run the service."""
    ctx.close()
    held = [locks.Lock(ctx.paths.service_lock), locks.Lock(ctx.paths.ingest_lock)]
    try:
        if not all(lock.acquire(5) for lock in held):
            message = (
                f"{ctx.paths.database} is damaged, and the service has it open. Stop that, and try again."
            )
            raise AanError(message, "database_damaged")
        with closing(sqlite3.connect(ctx.paths.database)) as db:
            damage = upkeep.damage(db)  # another process may have repaired it meanwhile
        if not damage:
            return ""
        kept = upkeep.set_aside(ctx.paths.database, ctx.clock())
    finally:
        for lock in held:
            lock.release()
    return (
        f"The database was damaged ({damage}). It is kept as {kept}. A new one has the rows that could "
        "still be read, and the agents' files fill in what they can."
    )

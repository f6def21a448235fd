"""Reads the agents' files from their cursors."""

from collections.abc import Callable, Iterable
from itertools import batched

import msgspec
from msgspec.structs import replace

from aan.agents import metering
from aan.agents.metering import Log, Rule
from aan.core.redact import printable
from aan.store import usage
from aan.store.usage import Cursor
from aan.system.paths import stamp
from aan.usage.booking import Clerk
from aan.usage.discovery import Source, size


def read(clerk: Clerk, sources: Iterable[Source], done: Callable[[int], None] = lambda size: None) -> None:
    """`done` is told the size of each."""
    for part in batched(sources, 100, strict=False):
        cursors = usage.cursors(clerk.ctx.db, [path for _, path, _ in part])
        for (agent, _, new), cursor in zip(part, cursors, strict=True):
            _read(clerk, agent, cursor)
            done(new)


def _read(clerk: Clerk, agent: str, cursor: Cursor) -> None:
    """A file that cannot be read gets a cursor with the error, and is tried again by the next update."""
    path = cursor.path
    now = stamp(path)  # taken first, so that a write during the read is seen next time
    if now in ("", cursor.stamp):
        return
    rule = metering.rule(agent)
    try:
        log = Log(path, cursor.offset, cursor.seam, msgspec.json.decode(cursor.memo))
        if cursor.stamp and not _goes_on(rule, log, cursor.stamp, now):
            cursor, log = Cursor(path), Log(path)
        entries = list(rule.read(log))
        memo = msgspec.json.encode(log.memo)
    except FileNotFoundError:
        return
    except Exception as error:  # formats change under us, and one file must not stop the others
        cause = printable(f"{type(error).__name__}: {error}"[:300])
        clerk.note(replace(cursor, stamp=f"{now} failed", error=cause))
        return
    bad_lines = cursor.bad_lines + log.bad_lines + clerk.take(agent, entries, log.owners)
    clerk.note(Cursor(path, now, log.offset, log.seam, memo, bad_lines, log.unfinished))


def _goes_on(rule: Rule, log: Log, before: str, now: str) -> bool:
    """Whether what was read of a file still holds."""
    if before.split()[2] != now.split()[2]:
        return False
    return rule.databases or (log.offset > 0 and size(now) > size(before) and log.continues())

"""How long agents waited for the person."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from aan.context import Context
from aan.store import usage_report
from aan.usage import owners
from aan.usage.owners import Owner
from aan.usage.records import Wait, Waited, Waiting

LONGEST = 10


def within(
    ctx: Context, start: float, end: float, shown: Callable[[Owner], bool]
) -> list[tuple[Owner, Wait]]:
    """The waits that have ended, cut to a stretch of time."""
    rows = usage_report.waits(ctx.db, start, end)
    whose = owners.resolve(ctx.db, {int(row[0], 16) for row in rows})
    found = []
    for key, began, ended, need, project, origin in rows:
        owner = whose[int(key, 16)]
        if not owner.origin or not owner.project:
            owner = replace(owner, origin=owner.origin or origin, project=owner.project or project)
        began, ended = max(began, start), min(ended, end)
        if shown(owner) and ended > began:
            found.append(
                (owner, Wait(key, owner.source, owner.title, owner.project, need, began, ended - began))
            )
    return found


def summarise(waits: Sequence[Wait], midnights: Sequence[float], periods: Sequence[str]) -> Waiting:
    """`periods` names the period of each day. A wait counts where it began, and its time where it passed."""
    by_period: dict[str, Waited] = {}
    by_project: dict[str, Waited] = {}
    for wait in waits:
        _add(by_project, wait.project, wait.seconds, 1)
        for n, (day, seconds) in enumerate(_split(wait, midnights)):
            _add(by_period, periods[day], seconds, n == 0)
    return Waiting(
        round(sum(wait.seconds for wait in waits), 3),
        len(waits),
        sorted(by_period.values(), key=lambda waited: waited.name),
        sorted(by_project.values(), key=lambda waited: -waited.seconds),
        [replace(w, seconds=round(w.seconds, 3)) for w in sorted(waits, key=lambda w: -w.seconds)[:LONGEST]],
    )


def _add(sums: dict[str, Waited], name: str, seconds: float, count: int) -> None:
    waited = sums.setdefault(name, Waited(name))
    waited.seconds, waited.count = round(waited.seconds + seconds, 3), waited.count + count


def _split(wait: Wait, midnights: Sequence[float]) -> Iterator[tuple[int, float]]:
    start, end = wait.started_at, wait.started_at + wait.seconds
    for day in range(bisect_right(midnights, start) - 1, len(midnights) - 1):
        if midnights[day] >= end:
            return
        yield day, min(end, midnights[day + 1]) - max(start, midnights[day])

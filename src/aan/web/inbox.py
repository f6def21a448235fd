"""What the inbox view reads and does."""

import math
from typing import Annotated

from msgspec import Meta, Struct

from aan import __version__
from aan.context import Context
from aan.core.jumps import Jump
from aan.core.observations import Origin
from aan.delivery import muting
from aan.inbox import jump, listing, marks
from aan.inbox.listing import Query
from aan.web import health
lazy from aan.delivery.why import explain
lazy from aan.inbox import launch

Seconds = Annotated[float, Meta(ge=0, le=366 * 86400)]
Revision = Annotated[int, Meta(ge=0, lt=2**53)]
RECENT_FOLDERS = 8


class Listing(Query, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=1_000_000)] = 100


class One(Struct):
    id: str


class Opening(One):
    revision: Revision


class Reading(Struct):
    seen: list[tuple[str, Revision]]


class Snoozing(One):
    seconds: Seconds


class Overriding(One):
    origin: Origin | None
    folder: bool = False


class Pausing(Struct):
    seconds: Seconds | None


class Launching(Struct):
    agent: str
    folder: Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]


def summary(ctx: Context, _: object) -> dict[str, object]:
    """What every view shows: the counts, the pause, and whether anything is amiss."""

    def counts(include_agents: bool) -> dict[str, int]:
        return {view: listing.count(ctx, Query(view, include_agents)) for view in ("pending", "running")}

    sources, hosts = listing.facets(ctx)
    paused_until = muting.paused_until(ctx)
    return {
        **counts(False),
        "with_agents": counts(True),
        "sources": sources,
        "hosts": hosts,
        "host": ctx.host,
        "paused": paused_until is not None,
        "paused_until": None if paused_until == math.inf else paused_until,
        "troubles": health.troubles(ctx),
        "now": ctx.clock(),
        "version": __version__,
    }


def sessions(ctx: Context, query: Listing) -> dict[str, object]:
    page = listing.page(ctx, query)
    total = listing.count(ctx, query) if page.next or query.after else len(page.sessions)
    return {"sessions": page.sessions, "next": page.next, "total": total}


def open_session(ctx: Context, asked: Opening) -> Jump:
    return jump.open_session(ctx, *listing.find(ctx, f"{asked.id}@{asked.revision}"))


def read(ctx: Context, asked: Reading) -> dict[str, int]:
    return {"unread": sum(session.unread for session in marks.acknowledge(ctx, asked.seen))}


def snooze(ctx: Context, asked: Snoozing) -> dict[str, float | None]:
    return {"until": marks.snooze(ctx, asked.id, asked.seconds).snoozed_until}


def origin(ctx: Context, asked: Overriding) -> None:
    marks.set_origin(ctx, asked.id, asked.origin, asked.folder)


def why(ctx: Context, asked: One) -> object:
    return explain(ctx, listing.find(ctx, asked.id)[0])


def pause(ctx: Context, asked: Pausing) -> None:
    muting.pause(ctx, asked.seconds)


def resume(ctx: Context, _: object) -> None:
    muting.resume(ctx)


def launchable(ctx: Context, _: object) -> dict[str, object]:
    folders = listing.recent_folders(ctx, RECENT_FOLDERS)
    return {"agents": launch.installed(ctx), "folders": folders, "home": ctx.paths.home}


def new_session(ctx: Context, asked: Launching) -> Jump:
    return launch.new_session(ctx, asked.agent, asked.folder)

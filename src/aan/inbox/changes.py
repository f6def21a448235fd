"""The one way in which a session changes: with its notices, in one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from msgspec.structs import replace

from aan.context import Context
from aan.core import rules
from aan.core.observations import Observation, Origin
from aan.core.sessions import Change, Session, session_key
from aan.inbox import bindings
from aan.store import database, notices, sessions


def commit(ctx: Context, changes: Sequence[Change], reason: str = "the need is gone") -> None:
    """`reason` is what `aan why` gives for the notices that these changes cancel."""
    if not changes:
        return
    now = ctx.clock()
    with ctx.transaction() as db:
        sessions.save(db, [change.session for change in changes])
        for change in changes:
            for kind in change.cancel:
                notices.cancel(db, change.session.id, kind, reason, now)
            if change.announce:
                notices.queue(db, change.session.id, change.announce, now)
            if change.waits:
                sessions.save_waits(db, change.session, change.waits)


def observe(ctx: Context, observations: Iterable[Observation], waking: Iterable[str] = ()) -> None:
    """Apply observations of local agents, and the passing of time to the sessions in `waking`."""
    by_name: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    titles = ctx.settings.titles
    for o in observations:
        untitled = o.facts and o.facts.title and not titles
        by_name[o.source, o.session_id].append(
            replace(o, facts=replace(o.facts, title="")) if o.facts and untitled else o
        )
    batches = {key: list[Observation]() for key in waking} | {
        session_key(*name): b for name, b in by_name.items()
    }
    if not batches:
        return
    with ctx.transaction() as db:
        now, history_before = ctx.clock(), database.get(db, "history_before")
        if history_before > now + rules.CLOCK_SLACK:  # the clock was put back, and all news would be history
            database.put(db, "history_before", history_before := now - 60)
        known, folders = sessions.get_many(db, batches), sessions.folder_origins(db)
        changes = []
        for key, batch in batches.items():
            if not (before := known.get(key)):
                if not batch:
                    continue
                before = Session(id=key, source=batch[0].source, session_id=batch[0].session_id)
            change = rules.apply(before, bindings.without_late(ctx, before, batch), now, history_before)
            if folders and change.session.project != before.project:
                ruled = replace(change.session, folder_origin=folder_origin(folders, change.session.project))
                change = replace(change, session=ruled)
            if change.session != before:
                changes.append(change)
        commit(ctx, changes)


def folder_origin(folders: Mapping[str, Origin], project: str) -> Origin | None:
    """The rule of the nearest folder that holds the project."""
    path = PurePath(project)
    return next((folders[str(folder)] for folder in (path, *path.parents) if str(folder) in folders), None)

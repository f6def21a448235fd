"""What the person says about sessions: read, snoozed, or started by an agent."""

from collections.abc import Iterable

from msgspec.structs import replace

from aan.context import Context
from aan.core import attention
from aan.core.observations import Origin
from aan.core.sessions import Change, Session
from aan.errors import AanError
from aan.inbox import changes
from aan.store import notices, sessions


def acknowledge(ctx: Context, seen: Iterable[tuple[str, int]], jumped: bool = False) -> list[Session]:
    """Mark each session as read up to the revision that the person saw. One with newer news stays unread."""
    revisions = dict(sorted(seen))
    recheck_at = ctx.clock() + ctx.settings.escalate_after if jumped else None
    with ctx.transaction() as db:
        before = sessions.get_many(db, revisions)
        made = [
            attention.acknowledge(before[key], revisions[key], recheck_at)
            for key in revisions
            if key in before
        ]
        real = [change for change in made if change.session != before[change.session.id]]
        changes.commit(ctx, real, "you went to the session" if jumped else "it was marked as read")
    return [change.session for change in made]


def acknowledge_all(ctx: Context, include_agents: bool = False) -> list[Session]:
    with ctx.transaction() as db:
        unread = sessions.unread(db, None if include_agents else ctx.clock())
        return acknowledge(ctx, [(session.id, session.revision) for session in unread])


def snooze(ctx: Context, key: str, seconds: float) -> Session:
    """Hold the session's alerts for that long. Zero ends a snooze."""
    now = ctx.clock()
    with ctx.transaction() as db:
        session = replace(_get(ctx, key), snoozed_until=now + seconds if seconds > 0 else None)
        changes.commit(ctx, [Change(session)])
        notices.reconsider(db, key, now)
    return session


def set_origin(ctx: Context, key: str, origin: Origin | None, folder: bool = False) -> list[Session]:
    """Override the origin of a session, or of its folder and all below it. None removes the override."""
    with ctx.transaction() as db:
        session = _get(ctx, key)
        if not folder:
            changed = [replace(session, chosen_origin=origin)]
        elif not session.project or session.host:
            raise AanError(f"{key} has no folder on this machine. Override the session alone.", "no_folder")
        else:
            sessions.set_folder_origin(db, session.project, origin)
            rules = sessions.folder_origins(db)
            changed = [
                replace(
                    other,
                    folder_origin=changes.folder_origin(rules, other.project),
                    chosen_origin=None if other.id == key else other.chosen_origin,
                )
                for other in sessions.under(db, session.project)
            ]
        changes.commit(ctx, [Change(session) for session in changed])
        for session in changed:
            notices.reconsider(db, session.id, ctx.clock())
    return changed


def _get(ctx: Context, key: str) -> Session:
    if session := sessions.get(ctx.db, key):
        return session
    raise AanError(f"There is no session {key!r}. See `aan inbox --view all`.", "unknown_session")

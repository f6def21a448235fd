"""Lists and finds sessions."""

import binascii

import msgspec
from msgspec import Struct

from aan import agents
from aan.context import Context
from aan.core.redact import printable
from aan.core.sessions import Session
from aan.errors import AanError
from aan.inbox import freshness
from aan.store import listing, sessions
from aan.store.listing import Query as Query
from aan.store.listing import Row as Row
lazy from aan.inbox.ingest import catch_up


class Page(Struct):
    sessions: list[Row]
    next: str | None


def refresh(ctx: Context) -> None:
    """Take in any news. The adapters are imported only if there is some."""
    if not ctx.is_service and not freshness.is_fresh(ctx.db, ctx.paths, ctx.variables, ctx.clock()):
        catch_up(ctx)


def page(ctx: Context, query: Query) -> Page:
    rows, last = listing.page(ctx.db, query, _position(query), _names(ctx), ctx.clock())
    return Page(rows, msgspec.json.encode(last).hex() if last else None)


def count(ctx: Context, query: Query = Query()) -> int:  # noqa: B008 - it is frozen
    return listing.count(ctx.db, query, _names(ctx), ctx.clock())


def facets(ctx: Context) -> tuple[list[str], list[str]]:
    """The sources and the hosts that there are to filter by."""
    pairs = listing.hosts_and_sources(ctx.db)
    return sorted({source for _, source in pairs}), list(dict.fromkeys(host or ctx.host for host, _ in pairs))


def recent_folders(ctx: Context, limit: int) -> list[str]:
    return list(dict.fromkeys(listing.recent_projects(ctx.db)))[:limit]


def most_urgent(ctx: Context) -> list[Row]:
    """The pending sessions in the order to visit them. Snoozed ones come last."""
    return sorted(page(ctx, Query()).sessions, key=lambda row: row.snoozed_until is not None)


def find(ctx: Context, reference: str) -> tuple[Session, int]:
    """The session for `ID[@REVISION]`, and that revision or else its present one."""
    prefix, at, revision = printable(reference).strip().partition("@")
    if not prefix or (at and not (revision.isdecimal() and len(revision) < 19)):
        raise AanError(f"{reference!r} is not of the form ID or ID@REVISION.", "invalid_reference")
    found = sessions.matching(ctx.db, prefix)
    found = [session for session in found if session.session_id == prefix] or found
    if not found:
        raise AanError(
            f"No session's id starts with {prefix!r}. See `aan inbox --view all`.", "unknown_session"
        )
    if len(found) > 1:
        names = ", ".join(session.id for session in found)
        raise AanError(f"{prefix!r} could be any of {names}. Give more of the id.", "ambiguous_session")
    session = found[0]
    if at and int(revision) > session.revision:
        message = f"{session.id} is at revision {session.revision}, so nobody can have seen {revision}."
        raise AanError(message, "unknown_revision")
    return session, int(revision) if at else session.revision


def _names(ctx: Context) -> listing.Names:
    return listing.Names(ctx.host, agents.LABELS)


def _position(query: Query) -> list[float | str]:
    if not query.after:
        return []
    shape = tuple[int, float, str] if query.view == "pending" else tuple[float, str]
    try:
        return list(msgspec.json.decode(binascii.unhexlify(query.after), type=shape))
    except ValueError:
        raise AanError("That cursor is not the `next` of a page of this view.", "invalid_cursor") from None

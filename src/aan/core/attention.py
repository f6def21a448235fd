"""Revisions, unread marks and notices. These rules hold for every kind of session."""

from collections.abc import Iterable

from msgspec.structs import replace

from aan.core.sessions import Change, Need, Session

REMEMBERED_NEEDS = 96


def attend(session: Session, needs: Iterable[Need], now: float, history_before: float = 0.0) -> Change:
    """Give a session its present needs. Each new one raises the revision.

    A result older than `history_before` is listed as read. An open request is announced however old it is.
    """
    announced, revision, rechecked = dict(session.announced), session.revision, session.rechecked
    recheck = session.recheck_at is not None and session.recheck_at <= now
    numbered = []
    for need in needs:
        known = next((announced[mark] for mark in need.marks if mark in announced), None)
        again = recheck and need.kind == "request" and known is not None and known <= session.read_revision
        if known is None and need.kind == "result" and need.at < history_before:
            known = 0
        elif known is None or again:
            known = revision = revision + 1
            rechecked = revision if again else rechecked
            announced = {mark: number for mark, number in announced.items() if mark not in need.marks}
            announced[need.marks[0]] = revision
        numbered.append(replace(need, revision=known))
    after = replace(
        session,
        needs=tuple(numbered),
        revision=revision,
        announced=_recent(announced, numbered),
        recheck_at=None if recheck or not any(n.kind == "request" for n in numbered) else session.recheck_at,
        rechecked=rechecked,
    )
    return between(session, after)


def acknowledge(session: Session, revision: int, recheck_at: float | None = None) -> Change:
    """Mark as read what the person saw at `revision`, and nothing newer.

    A jump passes `recheck_at`: a request that is still open then becomes unread again, once.
    """
    seen = [need for need in session.unread_needs if need.kind == "request" and need.revision <= revision]
    if recheck_at is not None and not any(need.revision > session.rechecked for need in seen):
        recheck_at = session.recheck_at
    read = max(session.read_revision, min(revision, session.revision))
    return between(session, replace(session, read_revision=read, recheck_at=recheck_at))


def _recent(announced: dict[str, int], needs: list[Need]) -> dict[str, int]:
    if len(announced) <= REMEMBERED_NEEDS:
        return announced
    present = {need.revision for need in needs}
    kept = sorted(announced.items(), key=lambda item: (item[1] in present, item[1]))
    return dict(kept[-max(REMEMBERED_NEEDS, len(present)) :])


def between(before: Session, after: Session) -> Change:
    """The notices to queue and to cancel when a session goes from one value to the other."""
    was, unread = before.unread_needs, after.unread_needs
    earlier = {need.revision for need in was}
    new = [need for need in unread if need.revision not in earlier]
    if any(need.kind == "request" and need.revision in earlier for need in unread):
        new = [need for need in new if need.kind != "request"]  # the person is being called here already
    cancel = {need.kind for need in was} - {need.kind for need in unread}
    announce = min(new, key=lambda need: (need.kind != "request", need.at), default=None)
    return Change(after, announce, tuple(sorted(cancel)))

"""Sessions to records on a host, and records to sessions on a follower. Time is an argument.

The follower keeps the last record of each session as its *shadow*. The needs of a session and of its
shadow are in the same order, and where the two differ the person has done something at the follower.
"""

import hashlib
from itertools import takewhile

from msgspec.structs import replace

from aan.core import attention, redact
from aan.core.redact import clip, printable
from aan.core.sessions import Change, Need, Session, session_key
from aan.relay.format import MOST_MARKS, MOST_NEEDS, PROJECT_LENGTH, TEXT_LENGTH, Mark, Reason, Record

SAME_MOMENT = 5.0
"""Seconds within which two sources report one need."""
SNOOZE_SLACK = 10.0
"""Seconds by which two clocks' ideas of the same snooze may differ."""


def describe(session: Session, seq: int, titles: bool = True) -> Record:
    """What a follower is told of a session. Whatever the session holds, the record is within bounds."""

    def time(at: float) -> float:
        return min(max(at, 0.0), 1e10)

    needs = [
        Reason(
            need.kind,
            need.state,
            time(need.at),
            tuple(hashlib.sha256(mark.encode()).hexdigest()[:12] for mark in need.marks[:MOST_MARKS]),
            need.revision,
            clip(printable(need.what), 20),
            clip(printable(need.detail), 40),
        )
        for need in sorted(session.needs, key=lambda need: need.revision)[-MOST_NEEDS:]
    ]
    return Record(
        seq,
        session.id,
        session.source,
        clip(session.session_id, TEXT_LENGTH),
        session.state,
        title=clip(session.title, TEXT_LENGTH) if titles else "",
        project=clip(printable(session.project), PROJECT_LENGTH),
        archived=session.archived,
        stated_origin=session.stated_origin,
        inferred_origin=session.inferred_origin,
        needs=tuple(sorted(needs, key=lambda need: (need.kind != "request", need.at))),
        read_revision=session.read_revision,
        activity_at=time(session.activity_at),
        turn_at=time(session.turn_at),
        stale_at=session.stale_at and time(session.stale_at),
        recheck_at=session.recheck_at and time(session.recheck_at),
        snoozed_until=session.snoozed_until and time(session.snoozed_until),
    )


def key_of(host: str, remote_id: str) -> str:
    """A remote session's id here. The host's name is part of it, so no feed can name another's rows."""
    return session_key("", remote_id, host)


def shadow_of(record: Record) -> Record:
    needs = tuple(replace(need, what="", detail="") for need in record.needs)
    return replace(record, session_id="", title="", project="", needs=needs)


def merge(
    before: Session, shadow: Record | None, record: Record, skew: float, now: float, reborn: bool
) -> Change:
    """Give a remote session its host's news, and keep what the person has done here meanwhile.

    `shadow` is None if the host's earlier numbers mean nothing any more. `skew` is its clock less ours,
    and `reborn` says that it has a new database.
    """

    def past(at: float) -> float:
        return at and min(max(at - skew, 1.0), now)

    def future(at: float | None) -> float | None:
        return None if at is None else at - skew

    snooze_is_news = record.snoozed_until != (shadow.snoozed_until if shadow else None)
    session = replace(
        before,
        source=record.source,
        session_id=printable(record.session_id),
        title=record.title and redact.title(record.title),
        project=printable(record.project),
        archived=record.archived,
        declared_origin=record.stated_origin,
        inferred_origin=record.inferred_origin,
        state=record.state,
        activity_at=past(record.activity_at),
        turn_at=past(record.turn_at),
        stale_at=future(record.stale_at),
        snoozed_until=future(record.snoozed_until) if snooze_is_news else before.snoozed_until,
    )
    twins = list(zip(shadow.needs, before.needs, strict=False)) if shadow else []
    strays = list(before.needs) if reborn and not shadow else []
    needs = []
    for reason in record.needs:
        was, known = next(((was, need) for was, need in twins if _is_same(was, reason)), (None, None))
        if known := known or next((n for n in strays if _is_alike(n, reason, past(reason.at))), None):
            strays = [need for need in strays if need is not known]
        marks = tuple(dict.fromkeys((*known.marks[:1], *reason.marks))) if known else reason.marks
        if was and reason.revision > was.revision and session.recheck_at is not None:
            session = replace(session, recheck_at=now)  # the host's own recheck came first
        if not reason.revision and session.announced.keys().isdisjoint(marks):
            session = replace(session, announced={**session.announced, marks[0]: 0})
        what, detail = (text and redact.title(text) for text in (reason.what, reason.detail))
        needs.append(Need(reason.kind, reason.state, past(reason.at), marks, what, detail))
    # Numbered in the host's order, so that "read up to here" means the same at both ends.
    order = sorted(range(len(needs)), key=lambda index: record.needs[index].revision)
    session = attention.attend(session, [needs[index] for index in order], now).session
    numbered = dict(zip(order, session.needs, strict=True))
    session = replace(session, needs=tuple(numbered[index] for index in range(len(needs))))
    return attention.between(before, _read_as_on_host(session, record, future(record.recheck_at)))


def _is_same(was: Reason, reason: Reason) -> bool:
    return 0 < was.revision == reason.revision or not set(was.marks).isdisjoint(reason.marks)


def _is_alike(need: Need, reason: Reason, at: float) -> bool:
    """A new database finds in an agent's files what the old one had from a hook, under other marks."""
    return need.state == reason.state and abs(need.at - at) < SAME_MOMENT


def _read_as_on_host(session: Session, record: Record, recheck_at: float | None) -> Session:
    def is_read(need: Need, reason: Reason) -> bool:
        """Revision 0 is history to a new database, and nobody's acknowledgement."""
        came_back_first = recheck_at is not None and need.revision <= session.rechecked
        return 0 < reason.revision <= record.read_revision and not came_back_first

    pairs = sorted(zip(session.needs, record.needs, strict=True), key=lambda pair: pair[0].revision)
    unread = [pair for pair in pairs if pair[0].revision > session.read_revision]
    seen = [need.revision for need, _ in takewhile(lambda pair: is_read(*pair), unread)]
    after = attention.acknowledge(session, max(seen, default=0), recheck_at).session
    not_told_yet = any(r.kind == "request" and r.revision > record.read_revision for r in record.needs)
    return replace(after, recheck_at=session.recheck_at) if not_told_yet else after


def owed(session: Session, shadow: Record, skew: float, now: float) -> Mark | None:
    """What the host has yet to learn. It is owed until a record shows it, so no outage can lose it."""
    pairs = sorted(zip(shadow.needs, session.needs, strict=False), key=lambda pair: pair[0].revision)
    unread_there = [pair for pair in pairs if pair[0].revision > shadow.read_revision]
    seen = takewhile(lambda pair: pair[1].revision <= session.read_revision, unread_there)
    read = max((reason.revision for reason, _ in seen), default=0)
    if shadow.recheck_at is not None and session.recheck_at is None and not session.unread:
        read = read or shadow.read_revision  # a plain acknowledgement after a jump is final
    here, there = session.snoozed_until or 0.0, (shadow.snoozed_until or skew) - skew
    snoozed_until = None
    if abs(max(here, now) - max(there, now)) > SNOOZE_SLACK:
        snoozed_until = min(max(here + skew, 0.0), 1e10) if here > now else 0.0
    if not read and snoozed_until is None:
        return None
    return Mark(shadow.id, read, session.recheck_at is not None, snoozed_until)


def abandon(session: Session, now: float) -> Change | None:
    """For a session that its host no longer knows. Only an unread result is worth keeping a row for."""
    results = [need for need in session.unread_needs if need.kind == "result"]
    if not results:
        return None
    state = "unknown" if session.state in ("running", "waiting", "blocked") else session.state
    return attention.attend(replace(session, state=state), results, now)

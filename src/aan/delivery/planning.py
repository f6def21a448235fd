"""Gathers what the policy needs to know, and carries out its decisions."""

from collections.abc import Collection, Iterator, Sequence

import msgspec
from msgspec.structs import asdict, replace

from aan.channels import LOCAL, kind
from aan.channels.protocol import Message
from aan.context import Context
from aan.core.sessions import WORKFLOW, Session
from aan.delivery import followers, policy, presence, routing, trouble, wording
from aan.delivery.policy import Circumstances
from aan.inbox import jump
from aan.store import database, holds, notices, outbox, sessions, workflows
from aan.store.notices import Notice

BURST = 10.0
"""Notices within this many seconds of each other count as one burst."""
GATHER = 3.0
"""Seconds for which the messages of a burst wait, so that they can share a digest."""


def plan(ctx: Context, session: str | None = None) -> list[int]:
    """All that is due, for a process that does not stay. Returns the deliveries that it queued."""
    fresh = notices.due(ctx.db, ctx.clock(), False, session)
    queued = decide(ctx, fresh, probe=True, gather=False)
    later = notices.due(ctx.db, ctx.clock() + policy.SETTLE, True, session)
    return queued + decide(ctx, later, probe=True, gather=False)


def glance(ctx: Context, due: Sequence[Notice]) -> None:
    """First alerts for panes that the person may be looking at. Most wait for one probe alone."""
    known = sessions.get_many(ctx.db, {notice.session for notice in due})
    focused = {key for key, session in known.items() if jump.is_looking(ctx, session)}
    decide(ctx, [notice for notice in due if notice.session not in focused], probe=False)
    decide(ctx, [notice for notice in due if notice.session in focused], probe=True)


def decide(ctx: Context, due: Sequence[Notice], probe: bool, gather: bool = True) -> list[int]:
    """With `probe` it first finds out where the person is, which takes time."""
    if not due:
        return []
    here, watched = _probe(ctx, due) if probe else (presence.Presence(), set[str]())
    settings, channels, voice = ctx.settings, routing.configured(ctx), wording.voice(ctx)
    queued: list[int] = []
    with ctx.transaction() as db:
        now = ctx.clock()
        general = Circumstances(
            now,
            channels,
            settings.escalate_after,
            settings.notices,
            tuple(holds.mutes(db, now)),
            policy.quiet_until(settings.notices, now),
            broken=trouble.failing(db) if probe else (),
            presence=here,
        )
        follower, known = followers.leading(ctx), sessions.get_many(db, {notice.session for notice in due})
        for notice in due:
            if not (session := known.get(notice.session)):
                notices.cancel(db, notice.session, notice.need.kind, "the session is gone", now)
                continue
            circumstances = replace(
                general,
                follower=None if session.host else follower,
                looking=session.id in watched if probe else None,
                unsent=outbox.unsent(db, session.id, notice.id) if notice.progress.done else (),
            )
            decision = policy.decide(notice, session, circumstances)
            progress = replace(decision.progress, reasons=decision.reasons or notice.progress.reasons)
            if not notices.advance(db, notice, progress, decision.due_at):
                continue
            for reason in decision.reasons:
                if reason not in notice.progress.reasons:
                    notices.note(db, session.id, f"{_label(notice)} {reason}", now)
            if decision.retract:
                outbox.retract(db, session.id, notice.id)
            for channel in (*decision.send, *decision.remind):
                crowded = gather and _is_crowded(db, notice, channel, settings.notices.digest_from)
                reminder = progress.reminders if channel in decision.remind else 0
                for mark, message in _messages(db, voice, notice, session, channel, reminder, now):
                    encoded, delay = msgspec.json.encode(message), GATHER if crowded else 0.0
                    queued.append(
                        outbox.enqueue(db, session.id, channel, encoded, now, notice.id, mark, delay)
                    )
    return queued


def _probe(ctx: Context, due: Sequence[Notice]) -> tuple[presence.Presence, Collection[str]]:
    """Where the person is, and which of these sessions they are looking at."""
    here = presence.sense(ctx)
    known = sessions.get_many(ctx.db, {notice.session for notice in due})
    return here, {key for key, session in known.items() if presence.is_looking(ctx, session, here)}


def _label(notice: Notice) -> str:
    return f"Revision {notice.need.revision}, {notice.need.what or notice.need.state}."


def _is_crowded(db: database.Connection, notice: Notice, channel: str, digest_from: int) -> bool:
    return (
        channel != "stdout"
        and notices.announced_around(db, notice.created_at, BURST, digest_from) >= digest_from
    )


def _messages(
    db: database.Connection,
    voice: wording.Voice,
    notice: Notice,
    session: Session,
    channel: str,
    reminder: int,
    now: float,
) -> Iterator[tuple[str, Message]]:
    """One for an agent's session. A workflow has its own text for each request, and gives its mark too."""
    need, database_id = policy.current_need(notice, session), database.get(db, "database_id")
    texts = []
    if session.source == WORKFLOW and not session.host:
        unread = [other for other in session.unread_needs if other.kind == need.kind]
        for each in [need] if channel == "desktop" else unread:  # a session has one banner
            if own := workflows.wording(db, session.id, each, kind(channel)):
                texts.append((each, each.marks[0], Message(**asdict(own))))
    for each, mark, message in texts or [(need, "", wording.alert(voice, session, need, channel))]:
        key = wording.key(database_id, session.id, each.revision, channel, notice.progress.round, reminder)
        if mark and channel != "desktop" and outbox.has_gone(db, session.id, key):
            continue
        worded = wording.reminder(voice, message, now - each.at) if reminder else message
        revision = session.revision if channel in LOCAL else 0
        yield mark, replace(worded, key=key, session=session.id, revision=revision)

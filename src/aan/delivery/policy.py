"""The attention policy: what to do about one notice, now. It is pure, and says why."""

import math
from datetime import datetime, timedelta, tzinfo
from pathlib import PurePosixPath, PureWindowsPath

from msgspec import Struct
from msgspec.structs import replace

from aan.channels import LOCAL, kind
from aan.core.durations import brief
from aan.core.sessions import WORKFLOW, Need, Session
from aan.delivery.presence import Presence
from aan.store.holds import Mute
from aan.store.notices import Notice, Progress
from aan.system.notice_settings import NoticeSettings

SETTLE = 0.3
"""Seconds between the first alert and the first look at presence, so that the probes do not slow it."""
PRESENCE_INTERVAL = 20.0


class Follower(Struct, frozen=True):
    """A machine that follows this one, and alerts in its place."""

    name: str
    until: float
    """When it counts as silent, unless it is heard again."""
    presence: Presence = Presence()
    escalates: bool = False


class Circumstances(Struct, frozen=True):
    now: float
    channels: tuple[str, ...]
    escalate_after: float = 120.0
    settings: NoticeSettings = NoticeSettings()
    mutes: tuple[Mute, ...] = ()
    quiet_until: float | None = None
    follower: Follower | None = None
    broken: tuple[str, ...] = ()
    """Channels that are failing."""
    presence: Presence = Presence()
    looking: bool | None = None
    """At this session's pane. None if nobody has checked."""
    unsent: tuple[str, ...] = ()
    """Channels on which a message of this notice still waits."""


class Decision(Struct):
    progress: Progress
    due_at: float | None = None
    """When to look again. With None, only a change of circumstances brings it back."""
    send: tuple[str, ...] = ()
    remind: tuple[str, ...] = ()
    retract: bool = False
    """First cancel its unsent messages, and withdraw its banner."""
    reasons: tuple[str, ...] = ()

    def say(self, reason: str) -> None:
        self.reasons += (reason,)

    def again(self, at: float) -> None:
        self.due_at = min(at, self.due_at or math.inf)

    def remember(self, **fields: object) -> None:
        self.progress = replace(self.progress, **fields)


def decide(notice: Notice, session: Session, c: Circumstances) -> Decision:
    progress, need = notice.progress, current_need(notice, session)
    has_a_future = not progress.settled or c.unsent or (session.snoozed_until or 0) > c.now
    if has_a_future and (silenced := _silence(progress, need, session, c)):
        return silenced
    if progress.settled:
        return Decision(progress)
    d = Decision(progress)
    if progress.held:
        d.remember(held=False, restarted_at=c.now, waited=0.0)
    elif max(notice.started_at, progress.reminded_at) > c.now:  # the clock was set back
        d.remember(restarted_at=min(notice.started_at, c.now), reminded_at=min(progress.reminded_at, c.now))
    _tell(d, c)
    if progress.announced:
        _follow_up(d, notice, need, c)
    else:
        ran_for = need.at - session.turn_at
        short = (
            need.state == "finished" and session.source != WORKFLOW and 0 <= ran_for <= c.settings.long_turn
        )
        d.remember(announced=True, short_turn=progress.short_turn or short)
        if c.channels != ("stdout",):
            d.again(c.now + SETTLE)
    if d.due_at is None and need.kind == "result":
        d.remember(settled=True)  # a channel that is added next week need not hear of it
    return d


def current_need(notice: Notice, session: Session) -> Need:
    """One notice stands for all the open requests, so the one that raised it may have been answered."""
    unread = [need for need in session.unread_needs if need.kind == notice.need.kind]
    return next((need for need in unread if need.revision == notice.need.revision), (*unread, notice.need)[0])


def quiet_until(settings: NoticeSettings, now: float, zone: tzinfo | None = None) -> float | None:
    """The end of the quiet hours that `now` is in, by the clock on the wall."""
    if not (minutes := settings.quiet_minutes()):
        return None
    (start, end), local = minutes, datetime.fromtimestamp(now, zone)
    minute = local.hour * 60 + local.minute
    if (minute - start) % 1440 >= (end - start) % 1440:
        return None
    last = local.replace(hour=end // 60, minute=end % 60, second=0, microsecond=0)
    return (last + timedelta(days=1) if minute >= end else last).timestamp()


def covers(mute: Mute, session: Session, need: Need) -> bool:
    if mute.kind not in ("", need.kind, need.what, need.state):
        return False
    flavour = PureWindowsPath if "\\" in session.project else PurePosixPath
    project = flavour(session.project)
    return mute.project in ("", project.name) or flavour(mute.project) in (project, *project.parents)


def describe(mute: Mute) -> str:
    what = f"{mute.kind} alerts" if mute.kind else "all alerts"
    return f"{what} from {mute.project}" if mute.project else what


def _silence(progress: Progress, need: Need, session: Session, c: Circumstances) -> Decision | None:
    """What keeps a notice off every channel."""

    def hold(reason: str, until: float | None) -> Decision:
        owed = {*c.unsent, "desktop"}  # its banner is withdrawn, so it comes back when the hold ends
        done = tuple(name for name in progress.done if name not in owed)
        paused = replace(progress, held=True, announced=False, settled=False, done=done)
        return Decision(paused, until, retract=progress.announced, reasons=(reason,))

    visible_at = session.visible_at if session.origin == "user" or need.kind == "request" else None
    if visible_at is None:
        return hold("Not sent: an agent started this session. `aan origin` changes that.", None)
    if session.archived:
        return hold("Not sent: the session is archived.", None)
    mutes = [mute for mute in c.mutes if covers(mute, session, need)]
    if dropping := next((mute for mute in mutes if not mute.hold), None):
        reason = f"Dropped: you muted {describe(dropping)}."
        return Decision(replace(progress, settled=True), retract=True, reasons=(reason,))
    if session.snoozed_until and session.snoozed_until > c.now:
        afresh = Progress(
            held=True, short_turn=progress.short_turn, round=progress.round + bool(progress.done)
        )
        return Decision(afresh, session.snoozed_until, retract=True, reasons=("Held: you snoozed it.",))
    if mutes:
        return hold(f"Held: you muted {describe(mutes[0])}.", mutes[0].until)
    if visible_at > c.now:
        return hold("Held: an agent seems to have started this session, and may answer it.", visible_at)
    return None


def _tell(d: Decision, c: Circumstances) -> None:
    """The first alert, on the channels of this machine."""
    owed = tuple(name for name in c.channels if name in LOCAL and name not in d.progress.done)
    if owed and c.follower:
        d.say(f"Not shown here: {c.follower.name} follows this machine, and alerts for it.")
        d.again(c.follower.until)
    elif owed and c.looking:
        d.say("Not shown: you were looking at its pane.")
        d.remember(done=d.progress.done + owed)
    elif sent := _send(d, owed, c):
        d.say(f"Sent to {_names(sent)} at once.")
        d.remember(unverified=c.looking is None and "desktop" in sent)
    elif not owed and not d.progress.announced and not d.progress.done:
        d.say("Not shown here: `desktop` is not among the channels.")


def _follow_up(d: Decision, notice: Notice, need: Need, c: Circumstances) -> None:
    if d.progress.unverified and not d.send:
        d.remember(unverified=False)
        if c.looking:
            d.retract = True
            d.say("Withdrawn: you were looking at its pane.")
    owed = tuple(name for name in c.channels if name not in LOCAL and name not in d.progress.done)
    if d.progress.short_turn:
        if owed:
            d.say(f"Not sent to {_names(owed)}: the turn took under {brief(c.settings.long_turn)}.")
        return
    if c.looking and need.kind == "result" and (c.presence.idle or 0) < c.now - notice.created_at:
        d.say("Nothing more is sent: you have been at its pane since it ended.")
        d.due_at = None
        return
    deadline = (d.progress.restarted_at or notice.created_at) + c.escalate_after
    held = bool(owed) and _escalate(d, owed, deadline - d.progress.waited, c)
    _remind(d, need, deadline, held, c)


def _escalate(d: Decision, owed: tuple[str, ...], deadline: float, c: Circumstances) -> bool:
    """Email and push. True if they are due, and wait only because the person is at a machine."""
    follower, names, delay = c.follower, _names(owed), brief(c.escalate_after)
    if follower and follower.escalates:
        d.say(f"Holding {names}: {follower.name} sends its own.")
        d.again(follower.until)
        return False
    order = ("active", "unknown", "away")
    # A server that cannot tell says nothing against a laptop that can.
    known = [
        p for p in (c.presence, follower and follower.presence) if p and (p.locked or p.idle is not None)
    ]
    presence = min(known, key=lambda p: order.index(p.state), default=Presence())
    # Someone at a machine on which nothing can be shown has still not been told.
    reachable = follower or any(name in LOCAL and name not in c.broken for name in c.channels)
    if presence.state != "away" and c.now < deadline:
        d.say(f"Will send to {names} if it is unread after {delay}, or you are away.")
        d.again(min(deadline, c.now + PRESENCE_INTERVAL))
    elif presence.state == "active" and reachable:
        d.say(f"Holding {names} while you are active at a machine.")
        d.again(c.now + max(1.0, c.settings.active_within - (presence.idle or 0)))
        return True
    elif sent := _send(d, owed, c):
        if presence.state != "away":
            cause = f"still unread after {delay}"
        else:
            cause = "the screen is locked" if presence.locked else f"no input for {brief(presence.idle or 0)}"
        d.say(f"Sent to {_names(sent)}: {cause}.")
        d.remember(escalated=True)
    return False


def _remind(d: Decision, need: Need, deadline: float, held: bool, c: Circumstances) -> None:
    channel = "desktop" if "desktop" in c.channels else "stdout" if held else ""
    most = c.settings.reminders if need.kind == "request" else min(1, c.settings.reminders)
    progress = d.progress
    if channel not in c.channels or c.follower or progress.reminders >= most:
        return
    at = max(deadline, progress.reminded_at + c.settings.remind_every if progress.reminders else 0)
    if c.now < at:
        d.again(at)
    elif c.quiet_until and channel in c.settings.quiet_channels:
        if c.settings.quiet == "hold":
            d.again(c.quiet_until)
        else:
            d.remember(reminders=most)
    else:
        d.remember(reminders=progress.reminders + 1, reminded_at=c.now)
        if c.looking:
            d.say("No reminder: you were looking at its pane.")
        elif not d.send:
            d.remind = (channel,)
            d.say(f"Reminder {d.progress.reminders} of {most} sent to {channel}.")
        if d.progress.reminders < most:
            d.again(c.now + c.settings.remind_every)


def _send(d: Decision, channels: tuple[str, ...], c: Circumstances) -> tuple[str, ...]:
    """Returns those that quiet hours let through."""
    quiet = tuple(name for name in channels if c.quiet_until and kind(name) in c.settings.quiet_channels)
    sent = tuple(name for name in channels if name not in quiet)
    dropped = quiet if c.settings.quiet == "drop" else ()
    if dropped:
        d.say(f"Dropped for {_names(dropped)}: quiet hours ({c.settings.quiet_hours}).")
        d.remember(reminders=c.settings.reminders if "desktop" in dropped else d.progress.reminders)
    elif quiet and c.quiet_until:
        d.say(f"Holding {_names(quiet)}: quiet hours ({c.settings.quiet_hours}).")
        d.again(c.quiet_until)
    d.send += sent
    d.remember(done=d.progress.done + sent + dropped)
    return sent


def _names(channels: tuple[str, ...]) -> str:
    return ", ".join(channels)

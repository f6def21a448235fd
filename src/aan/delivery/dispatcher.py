"""Delivery in a process that stays. One thread watches the clock, and all slow work has a lane of its own."""

import logging
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import TextIO
from weakref import WeakKeyDictionary

from aan.context import Context
from aan.core.sessions import Session
from aan.delivery import courier, planning, presence, routing
from aan.delivery.courier import Courier
from aan.store import notices, outbox, sessions
from aan.store.notices import Notice

RECONCILED_FOR = 12.0
"""Seconds for which a check of the inbox against the agents holds. After a sleep it is older."""
RECENT = 5.0
"""Seconds for which news is too new to have been overtaken unseen, so that it need not wait for a check."""
LONGEST_WAIT_FOR_CHECK = 120.0
GLANCE = 2.0
"""The longest that an alert waits to learn whether the person is looking at its pane."""
REMOTE_CATCH_UP = 15.0
_OTHERS_CHANNEL_REST = 15.0
_REST = 1.0
_MOST_TURNS, _FLOOD = 40, 1.0

log = logging.getLogger("aan")
_running: WeakKeyDictionary[Context, Dispatcher] = WeakKeyDictionary()


def run(ctx: Context, stop: threading.Event) -> None:
    Dispatcher(ctx).run(stop)


def health(ctx: Context) -> dict[str, str]:
    """The event contract's `worker_health`."""
    dispatcher = _running.get(ctx)
    failing = dispatcher is not None and dispatcher.is_failing
    state = "not_started" if dispatcher is None else "retrying" if failing else "running"
    return {"state": state, "last_error": "delivery_storage_unavailable" if failing else ""}


class Lane:
    """A thread that does one job each time it is asked to. A job may return seconds for which to rest."""

    def __init__(self, ctx: Context, name: str, done: Callable[[], None]) -> None:
        self.busy, self.error = False, ""
        self._ctx, self._name, self._done = ctx, name, done
        self._asked, self._ended = threading.Semaphore(0), threading.Event()
        self._job: Callable[[], float | None] | None = None
        self._thread = threading.Thread(target=self._work, name=f"deliver {name}", daemon=True)
        self._thread.start()

    def ask(self, job: Callable[[], float | None]) -> None:
        if not self.busy:
            self.busy, self._job = True, job
            self._asked.release()

    def end(self, deadline: float) -> None:
        self._job = None
        self._ended.set()
        self._asked.release()
        self._thread.join(max(0.0, deadline - time.monotonic()))

    def _work(self) -> None:
        with closing(self._ctx):
            while self._asked.acquire() and (job := self._job):
                try:
                    rest, self.error = job(), ""
                except Exception as error:  # a full disk or a locked database passes
                    rest, problem = _REST, f"{type(error).__name__}: {error}"
                    if problem != self.error:
                        log.error("Delivery (%s) failed and will be tried again. %s", self._name, problem)
                    self.error = problem
                if rest:
                    self._ended.wait(rest)
                self.busy = False
                self._done()


class Dispatcher:
    def __init__(self, ctx: Context, out: TextIO | None = None) -> None:
        self.ctx, self.out = ctx, out
        self.wake = threading.Event()
        self._lanes: dict[str, Lane] = {}
        self._couriers: dict[str, Courier] = {}
        self._settings: object = None
        self._unchecked_since: float | None = time.monotonic()
        self._offset = ctx.clock() - time.monotonic()
        self._glancing: set[int] = set()
        self._crashed = False

    @property
    def is_failing(self) -> bool:
        return self._crashed or any(lane.error for lane in tuple(self._lanes.values()))

    @property
    def counts(self) -> Counter[str]:
        """Of each outcome, since the start."""
        return sum((carrier.counts.copy() for carrier in tuple(self._couriers.values())), Counter[str]())

    def run(self, stop: threading.Event) -> None:
        _running[self.ctx], self._crashed, self._lanes = self, False, {}
        self.ctx.listeners.append(self.wake.set)
        try:
            if "desktop" in routing.configured(self.ctx):  # connect now, off the first notice's path
                self._lane("desktop").ask(self._courier("desktop").prepare)
            turns = deque([-math.inf], _MOST_TURNS)
            while not stop.is_set():
                if time.monotonic() - turns[0] < _FLOOD:  # a flood of commits is cheaper taken in batches
                    time.sleep(_FLOOD / 10)
                turns.append(time.monotonic())
                self.wake.clear()
                pause = self._turn()
                if not stop.is_set():  # its ring may just have been cleared
                    self.wake.wait(pause)
        except Exception:
            self._crashed = True
            raise
        finally:
            self.ctx.listeners.remove(self.wake.set)
            deadline = time.monotonic() + 0.8  # a send that outlasts this is taken up again by its lease
            for lane in self._lanes.values():
                lane.end(deadline)
            for carrier in self._couriers.values():
                carrier.close()
            if not self._crashed:
                del _running[self.ctx]

    def _turn(self) -> float | None:
        """Start all that is due. Returns the seconds until something else is."""
        ctx, db, now = self.ctx, self.ctx.db, self.ctx.clock()
        checked = self._is_checked(now)
        times = [self._announce(now, checked)]
        now = ctx.clock()
        waiting = outbox.next_due(db)
        if waiting.get("desktop", math.inf) > now and outbox.obsolete_banners(db):
            waiting["desktop"] = now
        for name, at in waiting.items():
            if at <= now:
                self._lane(name).ask(partial(self._carry, self._courier(name), checked))
            else:
                times.append(at)
        if checked and (at_next := notices.next_due(db, True)) is not None:
            if at_next <= now:
                self._lane("timers").ask(self._follow_up)
            else:
                times.append(at_next)
        busy = [name for name in self._couriers if name in self._lanes and self._lanes[name].busy]
        for name in busy:
            self._couriers[name].renew()
        if courier.recover(ctx, busy) or not checked:
            times.append(now + 1)
        times += [now + courier.RENEW_EVERY] * bool(busy)
        return None if min(times) == math.inf else min(3600.0, min(times) - now)

    def _is_checked(self, now: float) -> bool:
        """A timer must not fire for a request that was answered while the service was stopped or asleep."""
        offset, self._offset = self._offset, now - time.monotonic()
        if abs(self._offset - offset) > RECONCILED_FOR:  # a sleep, though the inbox may be checked by now
            self._unchecked_since = time.monotonic()
        since = self._unchecked_since
        if abs(now - self.ctx.reconciled_at) > RECONCILED_FOR:
            if since is None:
                since = self._unchecked_since = time.monotonic()
            return time.monotonic() - since > LONGEST_WAIT_FOR_CHECK  # a late alert beats none
        if since is not None or self._settings is not self.ctx.settings:
            with self.ctx.transaction() as db:  # the channels, the quiet hours or the clock may have changed
                notices.reconsider(db, None, now)
                outbox.hasten(db, now)
                if since is not None:
                    notices.postpone_remote(db, now + REMOTE_CATCH_UP)
            self._unchecked_since, self._settings = None, self.ctx.settings
        return True

    def _announce(self, now: float, checked: bool) -> float:
        """First alerts. Only one whose own terminal has just had input waits for the probes."""
        ctx = self.ctx
        due = [n for n in notices.due(ctx.db, now, False) if checked or abs(now - n.need.at) < RECENT]
        young = [notice for notice in due if now - (notice.due_at or 0) < GLANCE]
        known = sessions.get_many(ctx.db, {notice.session for notice in young}) if young else {}
        unsure = [notice for notice in young if self._needs_glance(notice, known.get(notice.session))]
        self._glancing = {notice.id for notice in unsure}
        if unsure:
            self._lane("glance").ask(partial(planning.glance, ctx, unsure))
        planning.decide(ctx, [notice for notice in due if notice.id not in self._glancing], probe=False)
        times = [(notice.due_at or 0) + GLANCE for notice in unsure]
        return min([*times, notices.next_due(ctx.db, False, now) or math.inf])

    def _needs_glance(self, notice: Notice, session: Session | None) -> bool:
        return notice.id in self._glancing or (session is not None and presence.may_be_looking(session))

    def _follow_up(self) -> None:
        planning.decide(self.ctx, notices.due(self.ctx.db, self.ctx.clock(), True), probe=True)

    def _carry(self, carrier: Courier, checked: bool) -> float:
        ctx, now = self.ctx, self.ctx.clock()
        own = carrier.name in routing.configured(ctx)
        if not carrier.carry(None, -math.inf if checked else now - RECENT, own):
            return _OTHERS_CHANNEL_REST
        has_left_some = outbox.next_due(ctx.db).get(carrier.name, math.inf) < now
        return _REST if has_left_some else 0.0

    def _lane(self, name: str) -> Lane:
        if name not in self._lanes:
            self._lanes[name] = Lane(self.ctx, name, self.wake.set)
        return self._lanes[name]

    def _courier(self, name: str) -> Courier:
        if name not in self._couriers:
            self._couriers[name] = Courier(self.ctx, name, self.out)
        return self._couriers[name]

"""Starts a part of the service again when it fails, and says so."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from aan.context import Context
from aan.store import faults, health, upkeep
lazy from aan.channels.protocol import ChannelError, Message
lazy from aan.delivery import routing, wording
lazy from aan.delivery.courier import Courier
lazy from aan.system import language

Part = Callable[[Context, threading.Event], None]

SETTLED = 3.0
"""Seconds for which a part must have run to count as well."""
PATIENCE = 8.0
"""Seconds for which a vital part may fail before the person is told that they will get no alerts."""
WARN_EVERY = 3600.0

log = logging.getLogger("aan")


class Supervisor:
    """A full disk or a locked database passes, so a failure is never final.

    The `vital` part is the one that reconciles the inbox with the agents. No alert comes without it.
    """

    def __init__(self, ctx: Context, name: str, part: Part, vital: bool = False) -> None:
        self.ctx, self.name, self.part, self.vital = ctx, name, part, vital
        self._problem = ""
        self._failing_since: float | None = None
        self._warned_at = -WARN_EVERY

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set() and not self.ctx.fatal:
            failed = threading.Event()
            threading.Thread(
                target=self._clear, args=(failed, stop, self.ctx.reconciled_at), daemon=True
            ).start()
            try:
                self.part(self.ctx, stop)
                return
            except Exception as error:
                failed.set()
                self._handle(error)
            finally:
                self.ctx.close()
            stop.wait(1)

    def _handle(self, error: Exception) -> None:
        ctx, foreseen = self.ctx, isinstance(error, faults.FORESEEN)
        problem = faults.explain(error, ctx.paths.database)[:300]
        is_new, self._problem = problem != self._problem, problem
        with suppress(*faults.FORESEEN):  # a garbled row can show as any kind of error
            if faults.is_damage(error) or (is_new and not foreseen and upkeep.damage(ctx.db)):
                ctx.fatal = error  # no retry helps, and the file cannot be moved while it is open
                return
        if is_new:
            log.error(
                "aan: The %s part failed and starts again. %s", self.name, problem, exc_info=not foreseen
            )
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        if self.vital and now - self._failing_since > PATIENCE and now - self._warned_at > WARN_EVERY:
            self._warned_at = now
            _warn(ctx, problem)
        self._report(problem)

    def _clear(self, failed: threading.Event, stop: threading.Event, reconciled_at: float) -> None:
        """Also at the start, for the trouble that an earlier service left on record."""
        with closing(self.ctx):
            while not failed.wait(SETTLED) and not stop.is_set():
                has_worked = not self.vital or self.ctx.reconciled_at != reconciled_at
                if has_worked and self._report("") and not failed.is_set():
                    if self._problem:
                        log.warning("aan: The %s part works again.", self.name)
                    self._problem, self._failing_since = "", None
                    return

    def _report(self, problem: str) -> bool:
        try:
            with self.ctx.transaction() as db:
                health.report(db, f"service {self.name}", problem, self.ctx.clock())
        except faults.FORESEEN:  # the database may be the trouble
            return False
        return True


def _warn(ctx: Context, problem: str) -> None:
    """Past the outbox, which needs the database. Silence would be taken to mean that no agent waits."""
    _ = language.translations(wording.voice(ctx).language).gettext
    with suppress(ChannelError, *faults.FORESEEN), closing(Courier(ctx, "desktop")) as carrier:
        if "desktop" in routing.configured(ctx) and not isinstance(
            desktop := carrier.connect(), ChannelError
        ):
            desktop.send(Message(_("aan cannot watch your agents"), problem, urgent=True))

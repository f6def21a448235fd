"""Delivery for a process that does not stay: one pass over the outbox, a test notice, a retry."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing
from typing import TextIO

from msgspec.structs import replace

from aan.channels.protocol import ChannelError
from aan.context import Context
from aan.delivery import courier, planning, routing, trouble, wording
from aan.delivery.courier import Courier
from aan.errors import AanError
from aan.store import outbox
from aan.system import locks

OUTCOMES = ("accepted", "retrying", "dead", "superseded")


def deliver_due(
    ctx: Context, only: Collection[int] | None = None, out: TextIO | None = None, session: str | None = None
) -> dict[str, int]:
    """One attempt at each message that is due, each channel in its own thread. Counts the outcomes.

    A producer passes `only` its own deliveries, or the `session` whose notices the policy should route
    first. `out` is where the `stdout` channel prints.
    """
    served = locks.is_held(ctx.paths.service_lock)
    if session is not None:
        only = [] if served else planning.plan(ctx, session)  # the service's banners can be clicked
    elif only is None:
        courier.recover(ctx)
    # A producer's own messages may fail for its lack of settings, unless the service could send them.
    own = () if served or session is not None else routing.configured(ctx)
    counts, warnings = _carry(ctx, only, out, own)
    if warnings:
        _carry(ctx, warnings, out, ())
    return summary(counts)


def summary(counts: Counter[str]) -> dict[str, int]:
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def retry_dead(ctx: Context, ids: Iterable[int] | None = None) -> int:
    """Queue dead deliveries again, with no attempts counted. Returns how many."""
    with ctx.transaction() as db:
        dead = {row.id: row.channel for row in outbox.dead(db)}
        chosen = dead.keys() if ids is None else set(ids)
        if unknown := sorted(chosen - dead.keys()):
            raise AanError(f"Delivery {unknown[0]} is not dead. `aan status` lists them.", "unknown_delivery")
        outbox.revive(db, chosen, ctx.clock())
        for channel in trouble.failing(db) if ids is None else {dead[key] for key in chosen}:
            trouble.recovered(ctx, channel)
    return len(chosen)


def send_test(ctx: Context, channel: str) -> str:
    """Send a test notice now, past the outbox and the policy. Returns the evidence that it was accepted."""
    message = replace(wording.trial(wording.voice(ctx)), key=os.urandom(32).hex())
    evidence = ""
    for name in routing.expand(ctx, [channel]):
        with closing(Courier(ctx, name)) as carrier:
            try:
                if isinstance(connected := carrier.connect(), ChannelError):
                    raise connected
                evidence = connected.send(message)
            except ChannelError as error:
                raise AanError(f"{name}: {trouble.explain(error.code)}", error.code) from None
        with ctx.transaction():
            trouble.recovered(ctx, name)
    return evidence


def _carry(
    ctx: Context, only: Collection[int] | None, out: TextIO | None, own: Collection[str]
) -> tuple[Counter[str], list[int]]:
    now, errors = ctx.clock(), list[BaseException]()
    names = {name for name, at in outbox.next_due(ctx.db).items() if at <= now}
    if only is not None:
        names &= outbox.channels_of(ctx.db, only)
    # A producer whose own channels leave out the desktop may not be in the session that shows the banners.
    if outbox.obsolete_banners(ctx.db) and (only is None or "desktop" in routing.configured(ctx)):
        names.add("desktop")
    couriers = [Courier(ctx, name, out) for name in sorted(names)]

    def work(carrier: Courier) -> None:
        try:
            with closing(carrier), closing(ctx):
                carrier.carry(only, own=carrier.name in own)
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=(carrier,), daemon=True) for carrier in couriers]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(courier.RENEW_EVERY)
            for carrier in couriers:
                carrier.renew()
    if errors:
        raise errors[0]
    return sum((c.counts for c in couriers), Counter[str]()), [*c.warnings for c in couriers]

"""aan worker"""

import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

import click

from aan.cli import output
from aan.context import Context
from aan.errors import AanError
from aan.store import faults
lazy from aan.delivery import planning, routing, sending
lazy from aan.delivery.dispatcher import Dispatcher
lazy from aan.inbox import listing
lazy from aan.workflows.routing import adopt


@click.command("worker")
@click.option("--watch", is_flag=True, help="Keep going until Ctrl-C.")
@output.json_option
@click.pass_obj
def command(ctx: Context, watch: bool, as_json: bool) -> None:
    """Send the notices that are due, without the service."""

    def report(counts: dict[str, int]) -> None:
        if as_json or not sys.stdout.isatty():
            output.json(counts)
        else:
            output.line(
                ", ".join(f"{n} {outcome}" for outcome, n in counts.items() if n) or "Nothing is due."
            )

    routing.configured(ctx)
    out = sys.stderr if as_json else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        _catch_up(ctx)
        if watch:
            _watch(ctx, out, report)
        planning.plan(ctx)
        report(sending.deliver_due(ctx, out=out))


def _catch_up(ctx: Context) -> None:
    listing.refresh(ctx)
    adopt(ctx)
    ctx.reconciled_at = ctx.clock()


def _watch(ctx: Context, out: TextIO | None, report: Callable[[dict[str, int]], None]) -> None:
    """Until an interrupt. A locked database or a broken settings file is reported, and waited out."""
    stop, dispatcher, reported, problem = threading.Event(), Dispatcher(ctx, out), Counter[str](), ""

    def dispatch() -> None:
        while not stop.is_set():
            with suppress(*faults.FORESEEN):  # the loop below meets the same fault, and names it
                dispatcher.run(stop)
            stop.wait(1)

    thread = threading.Thread(target=dispatch, daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            time.sleep(1)
            if news := dispatcher.counts - reported:
                reported += news
                report(sending.summary(news))
            try:
                _catch_up(ctx)
                problem = ""
            except faults.FORESEEN as error:
                if problem != (problem := str(error)):
                    output.line(f"aan: {problem}", err=True)
            dispatcher.wake.set()
        raise AanError("Delivery stopped on an error that aan did not expect.")
    finally:
        stop.set()
        dispatcher.wake.set()
        thread.join(2)

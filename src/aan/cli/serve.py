"""aan serve"""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import click

from aan.cli import output
from aan.context import Context
lazy from aan.service import main

port_option = click.option(
    "--port", metavar="N", type=int, help="On 127.0.0.1; 0 takes a free one.  [default: 8765]"
)


@click.command("serve")
@port_option
@click.pass_obj
def command(ctx: Context, port: int | None) -> None:
    """Watch, alert, and serve the inbox, in the foreground."""

    def ready(port: int) -> None:
        if sys.stderr.isatty():
            output.line(f"Listening on 127.0.0.1:{port}. Ctrl-C stops it.", err=True)

    serve(ctx, port, ready)


def serve(ctx: Context, port: int | None, ready: Callable[[int], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main.serve(ctx, port, threading.Event(), ready, lambda text: output.line(f"aan: {text}", err=True))

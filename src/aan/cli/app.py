"""aan app"""

import os
import sys

import click

from aan.cli.serve import port_option
from aan.context import Context
from aan.errors import AanError
from aan.system import extras
lazy from aan.cli import output
lazy from aan.cli.up import choose_desktop, show_page
lazy from aan.service.main import running_port
lazy from aan.system import locks


@click.command("app")
@port_option
@click.pass_obj
def command(ctx: Context, port: int | None) -> None:
    """Put the pending count in the menu bar or tray.

    It runs the service if none is running. Run again, it opens the inbox.
    """
    extras.require("desktop", "The tray")
    if sys.platform == "linux" and not any(map(ctx.variables.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise AanError("There is no desktop here. `aan tui` shows the inbox in a terminal.", "no_desktop")
    try:
        from aan.tray import main
    except ImportError as error:  # Qt's wheels leave libGL, libEGL and others to the system
        message = f"Qt could not be loaded: {error}. Install the system package that has that library."
        raise AanError(message, "qt_failed") from None

    ctx.db  # noqa: B018 - a fault in it is reported before any window
    lock = locks.Lock(os.path.join(ctx.paths.state, "tray.lock"))
    if not lock.acquire():
        output.line("The tray is running already.")
        if running := running_port(ctx):
            show_page(ctx, running, no_open=False)
        return
    try:
        choose_desktop(ctx)
        main.run(ctx, port)
    finally:
        lock.release()

"""aan tui"""

import sys

import click

from aan.context import Context
from aan.errors import AanError
lazy from aan.tui.app import Inbox


@click.command("tui")
@click.option("--popup", is_flag=True, help="Close after a jump, for `tmux display-popup -E`.")
@click.pass_obj
def command(ctx: Context, popup: bool) -> None:
    """Show the live inbox in this terminal."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise AanError("`aan tui` needs a terminal. For a script, use `aan inbox --json`.", "no_terminal")
    ctx.db  # noqa: B018 - a fault in it is reported before the screen is taken over
    Inbox(ctx, close_after_jump=popup).run()

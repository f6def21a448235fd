"""aan focus"""

import click

from aan.cli import output
from aan.cli.open import describe_option, report
from aan.context import Context
lazy from aan.inbox import jump, listing


@click.command("focus")
@click.argument("run_id")
@click.argument("session_id")
@describe_option
@output.json_option
@click.pass_obj
def command(ctx: Context, run_id: str, session_id: str, describe: bool, as_json: bool) -> None:
    """Verify a binding, and go to its pane.

    It is refused if the run has ended, is suspended, or has moved to another session.
    """
    listing.refresh(ctx)
    report(jump.open_binding(ctx, run_id, session_id, describe), as_json)

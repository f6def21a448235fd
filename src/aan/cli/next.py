"""aan next"""

import click

from aan.cli import output
from aan.cli.open import describe_option, report
from aan.context import Context
lazy from aan.inbox import jump, listing


@click.command("next")
@describe_option
@output.json_option
@click.pass_obj
def command(ctx: Context, describe: bool, as_json: bool) -> None:
    """Go to the session that needs you most, and mark it as read.

    One that cannot be reached is passed over, and stays unread.
    """
    listing.refresh(ctx)
    report(jump.open_next(ctx, describe), as_json)

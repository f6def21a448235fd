"""aan retry-dead"""

import sys

import click

from aan.cli import output
from aan.context import Context
lazy from aan.delivery import sending
lazy from aan.inbox import listing


@click.command("retry-dead")
@click.argument("ids", metavar="[DELIVERY]...", nargs=-1, type=int)
@output.json_option
@click.pass_obj
def command(ctx: Context, ids: tuple[int, ...], as_json: bool) -> None:
    """Queue again the notices that could not be delivered.

    With no numbers from `aan status`, all of them. The service or `aan worker` then sends them.
    """
    listing.refresh(ctx)  # a notice whose request has been answered since is not revived
    count = sending.retry_dead(ctx, ids or None)
    if as_json or not sys.stdout.isatty():
        output.json({"requeued": count})
    else:
        output.line(
            f"Queued {count} again. The service or `aan worker` sends them."
            if count
            else "No delivery is dead."
        )

"""aan count"""

import click

from aan.cli import output
from aan.context import Context
from aan.inbox import listing


@click.command("count")
@click.option("--include-agents", is_flag=True, help="Also count sessions that agents started.")
@output.json_option
@click.pass_obj
def command(ctx: Context, include_agents: bool, as_json: bool) -> None:
    """Print the number of pending sessions, for a status bar."""
    listing.refresh(ctx)
    count = listing.count(ctx, listing.Query(include_agents=include_agents))
    output.json({"count": count} if as_json else count)

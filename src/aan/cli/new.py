"""aan new"""

import click

from aan.cli import output
from aan.cli.open import report
from aan.context import Context
lazy from aan.inbox import launch


@click.command("new")
@click.argument("agent")
@click.argument("folder", metavar="[DIR]", default=".")
@output.json_option
@click.pass_obj
def command(ctx: Context, agent: str, folder: str, as_json: bool) -> None:
    """Start an agent in a new tab, in DIR or in this folder."""
    report(launch.new_session(ctx, agent, folder), as_json)

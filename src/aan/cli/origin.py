"""aan origin"""

from typing import Literal

import click

from aan.cli import output
from aan.context import Context
from aan.inbox import listing, marks


@click.command("origin")
@click.argument("reference", metavar="ID")
@click.argument("origin", type=click.Choice(["user", "agent", "auto"]))
@click.option("--folder", is_flag=True, help="For every session in its folder and below, now and later.")
@output.json_option
@click.pass_obj
def command(
    ctx: Context, reference: str, origin: Literal["user", "agent", "auto"], folder: bool, as_json: bool
) -> None:
    """Say whether you or an agent started a session.

    An agent's sessions do not alert, and stay out of lists and totals. `auto` removes the override.
    """
    listing.refresh(ctx)
    session, _ = listing.find(ctx, reference)
    changed = marks.set_origin(ctx, session.id, None if origin == "auto" else origin, folder)
    if as_json:
        output.json({"origins": {session.id: session.origin for session in changed}})
    elif folder:
        output.line(f"The origin of sessions in {session.project} is now {origin}.")
    else:
        output.line(f"The origin of {session.id} is now {changed[0].origin}.")

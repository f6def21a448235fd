"""aan open"""

import click

from aan.cli import output
from aan.context import Context
from aan.core.jumps import Jump
lazy from aan.inbox import jump, listing

describe_option = click.option("--describe", is_flag=True, help="Only say what would happen.")


@click.command("open")
@click.argument("reference", metavar="ID[@REVISION]")
@describe_option
@output.json_option
@click.pass_obj
def command(ctx: Context, reference: str, describe: bool, as_json: bool) -> None:
    """Go to a session, and mark it as read.

    A session whose process has ended is resumed in a new tab.
    """
    listing.refresh(ctx)
    session, revision = listing.find(ctx, reference)
    report(jump.open_session(ctx, session, revision, describe), as_json)


def report(done: Jump, as_json: bool) -> None:
    """Print how a jump went, and exit 1 if it was refused."""
    refused = done.outcome == "refused" and done.code != "nothing_pending"
    if as_json:
        output.json(done)
    else:
        advice = f"\nYou can run:\n  {done.command}" if done.command else ""
        output.line(f"aan: {done.message}{advice}" if refused else done.message, err=refused)
    if refused:
        raise SystemExit(1)

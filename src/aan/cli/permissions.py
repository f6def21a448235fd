"""aan permissions"""

import sys

import click

from aan.cli import output
from aan.context import Context
lazy from aan.terminals import permissions


@click.command("permissions")
@click.argument("pane", type=click.Choice(["automation", "accessibility", "notifications"]), required=False)
@output.json_option
@click.pass_obj
def command(ctx: Context, pane: str | None, as_json: bool) -> None:
    """Say what macOS must allow, and open its settings there.

    With no PANE, it lists all three and opens Automation, which jumps need.
    """
    grants = permissions.needed(ctx.env, pane) if sys.platform == "darwin" else []
    if as_json:
        output.json({"grants": grants})
    elif not grants:
        output.line("Only macOS asks for permissions. `aan doctor` says what this desktop needs.")
    else:
        for grant in grants:
            output.line(f"System Settings > {grant.pane}, for {grant.needed_for}:\n  {grant.how}")
    if grants:
        permissions.show(ctx.env, grants[0])

"""aan bindings"""

import click

from aan.cli import output
from aan.context import Context
lazy from aan.inbox import bindings, listing


@click.command("bindings")
@output.json_option
@click.pass_obj
def command(ctx: Context, as_json: bool) -> None:
    """List the agents that `aan run` and `aan new` started."""
    listing.refresh(ctx)
    found = bindings.listed(ctx)
    if as_json:
        output.json({"bindings": found})
    elif not found:
        output.line("No managed launch is running. Start one with `aan run AGENT`.")
    else:
        rows = [(b.run_id, b.agent, b.session_id or "none yet", b.pane or b.tty, b.status) for b in found]
        output.table(("RUN", "AGENT", "SESSION", "PANE", "STATUS"), rows)

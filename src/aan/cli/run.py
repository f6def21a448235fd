"""aan run"""

import click

from aan.context import Context
lazy from aan.inbox import launch


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option("--as-given", is_flag=True, help="Add no arguments, such as Codex's --no-daemon.")
@click.argument("agent")
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def command(ctx: Context, as_given: bool, agent: str, arguments: tuple[str, ...]) -> None:
    """Start an agent here, bound to this pane.

    Everything after AGENT goes to the agent. Signals, Ctrl-Z and the exit status are the agent's own.
    """
    raise SystemExit(launch.run(ctx, agent, arguments, as_given))

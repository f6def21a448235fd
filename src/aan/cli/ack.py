"""aan ack"""

import click

from aan.cli import output
from aan.context import Context
from aan.inbox import listing, marks


@click.command("ack")
@click.argument("references", metavar="[ID[@REVISION]]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every pending session.")
@click.option("--include-agents", is_flag=True, help="With --all, also sessions that agents started.")
@output.json_option
@click.pass_obj
def command(
    ctx: Context, references: tuple[str, ...], everything: bool, include_agents: bool, as_json: bool
) -> None:
    """Mark sessions as read.

    With @REVISION, anything newer than that revision stays unread.
    """
    if bool(references) == everything:
        raise click.UsageError("Give one or more ids, or --all.")
    listing.refresh(ctx)
    if everything:
        done = marks.acknowledge_all(ctx, include_agents)
    else:
        found = [listing.find(ctx, reference) for reference in references]
        done = marks.acknowledge(ctx, [(session.id, revision) for session, revision in found])
    newer = [session for session in done if session.unread]
    if as_json:
        output.json({"read": [s.id for s in done if not s.unread], "still_unread": [s.id for s in newer]})
        return
    output.line(f"Marked {len(done) - len(newer)} as read.")
    for session in newer:
        output.line(f"{session.id} has moved on to revision {session.revision}, and stays unread.")

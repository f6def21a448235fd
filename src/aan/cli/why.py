"""aan why"""

import time
from collections.abc import Sequence

import click

from aan.cli import output
from aan.context import Context
from aan.inbox import listing
lazy from aan.delivery import why
lazy from aan.delivery.why import Entry

_RECENT = 12


@click.command("why")
@click.argument("reference", metavar="ID")
@click.option(
    "--all", "everything", is_flag=True, help=f"All that is kept, not only the last {_RECENT} of each."
)
@output.json_option
@click.pass_obj
def command(ctx: Context, reference: str, everything: bool, as_json: bool) -> None:
    """Show the evidence for a session's state, and why it alerted."""
    listing.refresh(ctx)
    told = why.explain(ctx, listing.find(ctx, reference)[0])
    if as_json:
        output.json(told)
        return
    now = ctx.clock()
    output.line("  ".join(filter(None, (told.id, told.source, told.title))))
    output.line(f"State:  {told.state}, {'unread' if told.unread else 'read'}, revision {told.revision}")
    output.line(f"Origin: {told.origin}, because {told.origin_reason}")
    for heading, entries in (
        ("Evidence", told.evidence),
        ("Decisions", told.decisions),
        ("Deliveries", told.deliveries),
    ):
        if entries:
            _section(heading, entries, len(entries) if everything else _RECENT, now)
    if told.next_look_at and told.next_look_at > now:
        output.line(f"\nIts alerts are looked at again at {_clock(told.next_look_at, now)}.")
    for note in told.notes:
        output.line(f"\n{note}")


def _section(heading: str, entries: Sequence[Entry], most: int, now: float) -> None:
    output.line(f"\n{heading}" + (f" (the last {most} of {len(entries)})" if len(entries) > most else ""))
    rows = [
        (output.text(_clock(entry.at, now), "dim"), *([entry.via] if entry.via else []), entry.text)
        for entry in entries[-most:]
    ]
    output.table((), rows)


def _clock(at: float, now: float) -> str:
    today = time.localtime(at)[:3] == time.localtime(now)[:3]
    return time.strftime("%H:%M:%S" if today else "%b %d %H:%M:%S", time.localtime(at))

"""aan snooze"""

import time

import click

from aan.cli import output
from aan.context import Context
from aan.core import durations
from aan.errors import AanError
from aan.inbox import listing, marks

_LONGEST = 365 * 86400


@click.command("snooze")
@click.argument("reference", metavar="ID")
@click.argument("duration")
@output.json_option
@click.pass_obj
def command(ctx: Context, reference: str, duration: str, as_json: bool) -> None:
    """Put off a session's alerts.

    DURATION is like 10m or 1h30m; `off` ends the snooze. What is still unread then alerts again.
    """
    seconds = 0.0 if duration == "off" else durations.seconds(duration)
    if seconds > _LONGEST:
        raise AanError("A snooze lasts a year at most. For good, use `aan mute`.", "invalid_duration")
    listing.refresh(ctx)
    session = marks.snooze(ctx, listing.find(ctx, reference)[0].id, seconds)
    if as_json:
        output.json({"id": session.id, "snoozed_until": session.snoozed_until})
    elif session.snoozed_until:
        until = time.strftime(
            "%H:%M" if seconds < 43200 else "%b %d %H:%M", time.localtime(session.snoozed_until)
        )
        output.line(f"{session.id} is snoozed until {until}.")
    else:
        output.line(f"{session.id} is no longer snoozed.")

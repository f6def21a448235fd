"""aan emit"""

import json
import os
import sys
from typing import Any
lazy from importlib.resources import files

import click

from aan.cli import output
from aan.context import Context
from aan.core import events
from aan.errors import AanError
from aan.workflows import intake
lazy from aan.workflows import status


@click.command("emit")
@click.option("--file", "path", metavar="FILE", help="Read the event from here instead of stdin.")
@click.option("--queue-only", is_flag=True, help="Leave its notices to the service or `aan worker`.")
@click.option("--cancel", metavar="TASK", help="Report a task as cancelled, for a producer that is gone.")
@click.option("--schema", is_flag=True, help="Print the event's JSON Schema.")
@output.json_option
@click.pass_obj
def command(
    ctx: Context, path: str | None, queue_only: bool, cancel: str | None, schema: bool, as_json: bool
) -> None:
    """Report a workflow's event, given as one JSON object.

    \b
    echo '{"version": 1, "event_id": "e1", "task_id": "backup",
           "type": "task_status", "status": "completed"}' | aan emit
    """
    if (path is not None) + (cancel is not None) + schema > 1:
        raise click.UsageError("Give only one of --file, --cancel and --schema.")
    if schema:
        click.echo(files("aan.workflows").joinpath("event.schema.json").read_bytes(), nl=False)
        return
    receipt = intake.take(ctx, _read(path) if cancel is None else _cancellation(ctx, cancel))
    answer = receipt.answer()
    if not queue_only:
        answer["delivery"] = intake.deliver(ctx, receipt, sys.stderr)
    if as_json or not sys.stdout.isatty():
        output.json(answer)
    else:
        output.line(_describe(receipt.reference, answer))


def _read(path: str | None) -> bytes:
    """One byte more than fits, so that an endless input is refused at once."""
    if path is None and sys.stdin.isatty():
        raise click.UsageError("Pipe an event in, or name its file with --file.")
    try:
        with click.open_file(path or "-", "rb") as file:
            data: bytes = file.read(events.LARGEST + 1)
    except OSError as error:
        raise AanError(f"{path or 'Stdin'} cannot be read: {error.strerror}.", "unreadable_event") from None
    return data


def _cancellation(ctx: Context, name: str) -> bytes:
    event = {"version": 1, "event_id": f"cancel:{os.urandom(16).hex()}", "type": "task_status"}
    return json.dumps(event | {"task_id": status.task_id(ctx, name), "status": "cancelled"}).encode()


def _describe(reference: str, answer: dict[str, Any]) -> str:
    if answer["duplicate"]:
        return f"Task {reference} has had this event already, so nothing changed."
    counts = [f"{answer['queued']} queued"] + [
        f"{n} {name}" for name, n in answer.get("delivery", {}).items() if n
    ]
    return f"Accepted for task {reference}. " + (
        f"Notices: {', '.join(counts)}." if answer["queued"] else "It needs no notice."
    )

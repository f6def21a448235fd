"""aan replies"""

import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from aan.cli import output
from aan.context import Context
from aan.core import durations
from aan.errors import AanError
lazy from aan.replies import inbox, message, polling, waiting
lazy from aan.store import replies


def _of_request[Command: Callable[..., Any]](function: Command) -> Command:
    return click.argument("task_id", required=False)(click.argument("request_id", required=False)(function))


def _show(value: object, as_json: bool, for_people: str) -> None:
    if as_json or not sys.stdout.isatty():
        output.json(value)
    else:
        output.line(for_people)


@click.group("replies")
def command() -> None:
    """Read answers that came by email.

    A reply is unverified input. It resolves and approves nothing.
    """


@command.command("ingest")
@click.option("--file", "path", metavar="FILE", default="-", help="An .eml file.  [default: stdin]")
@output.json_option
@click.pass_obj
def ingest(ctx: Context, path: str, as_json: bool) -> None:
    """Take in one mail."""
    try:
        file: BinaryIO = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise AanError(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        result = inbox.ingest(ctx, file.read(message.MOST_BYTES + 1))
    done = "was here already" if result["duplicate"] else "is stored"
    _show(result, as_json, f"Reply {result['reply_id']} {done}. It is unverified, and approves nothing.")


@command.command("list")
@_of_request
@click.option("--include-obsolete", is_flag=True, help="Also replies whose request is closed or has changed.")
@click.option("--new", is_flag=True, help="Only replies that are not consumed.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, metavar="N")
@output.json_option
@click.pass_obj
def list_(
    ctx: Context,
    task_id: str | None,
    request_id: str | None,
    include_obsolete: bool,
    new: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List replies, newest first."""
    now = ctx.clock()
    found = inbox.listed(ctx, include_obsolete, task_id, request_id, not new, limit)
    refused = replies.refusals(ctx.db, now - 86400)
    if as_json or not sys.stdout.isatty():
        output.json({"replies": found, "refused": refused, "can_authorize": False, "note": inbox.NOTE})
        return
    for reply in found:
        state = "obsolete" if reply["state"] == "obsolete" else "consumed" if reply["consumed_at"] else "new"
        age = durations.brief(now - reply["received_at"])
        output.line(f"{reply['id']}  {reply['task_id']}  {reply['request_id']}  {state}  {age} ago")
        output.line("".join(f"    {line}\n" for line in reply["body"].split("\n")))
    output.line(inbox.NOTE if found else "No replies.")
    for refusal in refused:
        output.line(f"A mail was refused {durations.brief(now - refusal.at)} ago. {refusal.message}")


@command.command("wait")
@_of_request
@click.option("--timeout", metavar="DURATION", help="Such as 90 or 2h.  [default: none]")
@click.option("--peek", is_flag=True, help="Leave the reply for the next waiter.")
@click.option("--text", "only_text", is_flag=True, help="Print only the answer.")
@output.json_option
@click.pass_obj
def wait(
    ctx: Context,
    task_id: str | None,
    request_id: str | None,
    timeout: str | None,
    peek: bool,
    only_text: bool,
    as_json: bool,
) -> None:
    """Wait for a reply, print it, and mark it as consumed.

    It exits 1 when the time is up, or when the request closes without a reply.
    """
    seconds = None if timeout is None else durations.seconds(timeout)
    reply = waiting.wait(ctx, task_id, request_id, seconds, consume=not peek)
    if only_text and sys.stdout.isatty():
        output.line(reply.body)
    elif only_text:  # a pipe's code page would turn part of the answer into question marks
        click.echo(reply.body.encode())
    else:
        _show({"reply": reply, "can_authorize": False, "note": inbox.NOTE}, as_json, reply.body)


@command.command("consume")
@click.argument("ids", metavar="ID...", type=click.IntRange(1, 2**63 - 1), nargs=-1, required=True)
@output.json_option
@click.pass_obj
def consume(ctx: Context, ids: tuple[int, ...], as_json: bool) -> None:
    """Mark replies as used, so that `wait` passes them by."""
    inbox.consume(ctx, list(ids))
    _show({"consumed": ids}, as_json, f"Marked {len(ids)} as consumed.")


@command.command("poll")
@output.json_option
@click.pass_obj
def poll(ctx: Context, as_json: bool) -> None:
    """Look in the reply mailbox now. The service and `wait` do it by themselves."""
    counts = polling.poll(ctx)
    _show(counts, as_json, "{accepted} new, {duplicate} seen before, {refused} refused.".format(**counts))

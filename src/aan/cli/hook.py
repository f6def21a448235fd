"""aan hook"""

import sys

import click

from aan.cli import output
from aan.context import Context
from aan.errors import AanError
from aan.workflows import hooks


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="claude|codex", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def command(ctx: Context, words: tuple[str, ...]) -> None:
    """Take one of an agent's hook payloads from stdin.

    It prints {} and exits 0 whatever happens, so it never blocks the agent. The outcome goes to stderr.
    `aan setup` installs a much faster observer that needs no such line.
    """
    try:
        payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if len(words) != 1 or words[0] not in hooks.SOURCES:
            message = "Run `aan hook claude` or `aan hook codex`. Options such as --db go before `hook`."
            raise AanError(message, "invalid_hook_usage")
        outcome = hooks.observe(ctx, words[0], payload)
    except Exception as error:
        code = error.code if isinstance(error, AanError) else "operation_failed"
        outcome = {"error": code, "message": str(error)}
    output.json({})
    output.json(outcome, err=True)

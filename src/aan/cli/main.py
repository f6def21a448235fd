"""The global options, the table of commands, and the one place where errors become messages."""

import importlib
import io
import os
import sys
from contextlib import suppress

import click

from aan import __version__
from aan.cli import output
from aan.context import Context
from aan.store import faults
lazy from aan.cli import inbox
lazy from aan.inbox.repair import repair
lazy from aan.service.housekeeping import prune_if_due

SECTIONS = {
    "Start": ("up", "setup", "serve", "service", "doctor", "permissions", "demo"),
    "Inbox": (
        "inbox",
        "count",
        "next",
        "open",
        "ack",
        "snooze",
        "mute",
        "why",
        "origin",
        "report",
        "app",
        "tui",
    ),
    "Launch": ("run", "new", "bindings", "focus"),
    "Reach": ("channel", "remote", "feed"),
    "Scripts": ("emit", "status", "worker", "retry-dead", "replies", "hook", "completion"),
}
"""Each command is the `command` of the module of its name, which is imported on use."""
_JSON_WHEN_PIPED = ("emit", "worker", "status", "retry-dead", "replies")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*names for names in SECTIONS.values()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"aan.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, names in SECTIONS.items():
            found = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(section):
                formatter.write_dl(
                    [(name.ljust(11), c.get_short_help_str(200)) for name, c in found if c and not c.hidden]
                )

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            print(end="", flush=True)  # a full disk is an error like any other
            _tidy(ctx.obj)
        except BrokenPipeError:
            raise
        except faults.FORESEEN as error:
            code, message = _explain(error, ctx.obj)
            piped = ctx.invoked_subcommand in _JSON_WHEN_PIPED and not sys.stdout.isatty()
            if piped or "--json" in sys.argv:
                output.json({"error": code, "message": message}, err=True)
            else:
                output.line(f"aan: {message}", err=True)
            try:
                print(end="", flush=True)
            except OSError:
                sys.stdout = None  # or Python would try again at exit, and change the status to 120
            ctx.exit(1)


def _tidy(ctx: Context) -> None:
    """The command has done its work, so a fault here must not change its exit status."""
    if ctx.is_open:
        with suppress(*faults.FORESEEN):
            prune_if_due(ctx)


def _explain(error: Exception, ctx: Context) -> tuple[str, str]:
    if faults.is_damage(error):
        try:
            return "database_damaged", f"{repair(ctx) or 'The database was repaired.'} Run the command again."
        except faults.FORESEEN as failure:
            error = failure
    return getattr(error, "code", "operation_failed"), faults.explain(error, ctx.paths.database)


@click.group(
    "aan", cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("--db", metavar="FILE", help="The database. Also AAN_DB.")
@click.option("--channels", metavar="LIST", help="Such as desktop,email. Also AAN_CHANNELS.")
@click.option("--action-host", metavar="HOST", multiple=True, help="Allow events to link to this host.")
@click.option("--include-summary", is_flag=True, help="Put an event's summary in its notices.")
@click.option("--include-action", is_flag=True, help="Put an event's steps in its email.")
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.pass_context
def cli(
    invocation: click.Context,
    db: str | None,
    channels: str | None,
    action_host: tuple[str, ...],
    include_summary: bool,
    include_action: bool,
) -> None:
    """One inbox for your coding agents. With no command, it lists the sessions that need you."""
    env = dict(os.environ)
    if channels is not None:
        env["AAN_CHANNELS"] = channels
    if action_host:
        env["AAN_ACTION_HOSTS"] = ",".join(filter(None, (env.get("AAN_ACTION_HOSTS"), *action_host)))
    env |= {
        name: "1"
        for name, on in (("AAN_INCLUDE_SUMMARY", include_summary), ("AAN_INCLUDE_ACTION", include_action))
        if on
    }
    invocation.obj = ctx = Context(env, db)
    invocation.call_on_close(ctx.close)
    if invocation.invoked_subcommand is None:
        invocation.invoke(inbox.command)


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a legacy code page cannot show every title
    try:
        cli(prog_name="aan")
    except SystemExit as end:
        if not _is_hook(sys.argv[1:]):
            raise
        if end.code:
            output.json({})


def _is_hook(words: list[str]) -> bool:
    """Agents read exit status 2 as "block", so `aan hook` exits 0 even after a usage error."""
    commands = {*names for names in SECTIONS.values()}
    takes_value = ("--db", "--channels", "--action-host")
    named = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if word in commands and before not in takes_value
    )
    return next(named, "") == "hook"

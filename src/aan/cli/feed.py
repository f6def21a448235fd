"""aan feed"""

import signal
import sys
import threading

import click
from msgspec.structs import asdict

from aan.cli import output
from aan.cli.remote import broker_at, broker_options
from aan.context import Context
from aan.errors import AanError
from aan.system.remotes import Broker
lazy from aan.inbox import remote_pane
lazy from aan.relay import remotes
lazy from aan.relay.broker import check as check_broker
lazy from aan.relay.follower import own_name
lazy from aan.service import feeding
lazy from aan.system import locks

url_argument = click.argument("url", metavar="[NATS_URL]", required=False)
wait_option = click.option(
    "--wait",
    metavar="SECONDS",
    type=click.FloatRange(0, 86400),
    default=8,
    help="How long a flush keeps trying a broker that cannot be reached.  [default: 8]",
)


@click.group("feed", invoke_without_command=True)
@click.pass_context
def command(invocation: click.Context) -> None:
    """Give this machine's sessions to a follower.

    With no command it speaks the feed on standard input and output, which is what `aan remote` runs over
    SSH. The commands are for NATS, where NATS_URL defaults to that variable and then to the joined broker.
    """
    if invocation.invoked_subcommand:
        return
    if sys.stdin.isatty():
        output.line(invocation.get_help())
        return
    feeding.serve(invocation.obj)


@command.command("join")
@url_argument
@broker_options
@click.pass_obj
def join(ctx: Context, /, url: str | None, **options: str | None) -> None:
    """Have the service publish to this broker from now on."""
    broker = _broker(ctx, url, options)
    feeding.flush(ctx, broker, 0)
    remotes.publish_to(ctx, broker)
    output.line(f"Joined as {own_name(ctx)}.")
    if not locks.is_held(ctx.paths.service_lock):
        output.line("It publishes while the service runs. Start that with `aan service install`.")


@command.command("leave")
@click.pass_obj
def leave(ctx: Context) -> None:
    """Have the service stop publishing."""
    joined = ctx.settings.publish
    remotes.publish_to(ctx, None)
    output.line("This machine no longer publishes." if joined else "This machine has joined no broker.")


@command.command("publish")
@url_argument
@broker_options
@wait_option
@click.pass_obj
def publish(ctx: Context, /, url: str | None, wait: float, **options: str | None) -> None:
    """Publish in the foreground, with no service. Ctrl-C or SIGTERM flushes and ends it."""
    broker, stop, said = _broker(ctx, url, options), threading.Event(), set[str]()

    def failed(problem: str) -> None:
        if problem not in said:
            said.add(problem)
            output.line(f"aan: {problem} It keeps trying.", err=True)

    for number in (signal.SIGINT, signal.SIGTERM):
        # A handler that took the event's lock could interrupt the thread that holds it.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    feeding.publish(ctx, broker, stop, failed)
    feeding.flush(ctx, broker, wait)


@command.command("flush")
@url_argument
@broker_options
@wait_option
@click.pass_obj
def flush(ctx: Context, /, url: str | None, wait: float, **options: str | None) -> None:
    """Publish what is new, and exit 0 once the broker has stored it. Run it before a container ends."""
    feeding.flush(ctx, _broker(ctx, url, options), wait)


@command.command("select", hidden=True)
@click.argument("session")
@click.argument("tabs", nargs=-1)
@click.option("--describe", is_flag=True)
@click.pass_obj
def select(ctx: Context, session: str, tabs: tuple[str, ...], describe: bool) -> None:
    """Run by a follower's jump."""
    output.line("")  # a login script may have left a line unfinished
    output.json(remote_pane.select(ctx, session, tabs, describe))


@command.command("attach", hidden=True)
@click.argument("session")
@click.option("--tab", default="")
@click.pass_obj
def attach(ctx: Context, session: str, tab: str) -> None:
    """Run in the tab that a follower's jump opens."""
    raise SystemExit(remote_pane.attach(ctx, session, tab))


def _broker(ctx: Context, url: str | None, options: dict[str, str | None]) -> Broker:
    url, joined = url or ctx.env.get("NATS_URL"), ctx.settings.publish
    if url:
        chosen = broker_at(url, options)
    elif joined:
        chosen = broker_at(joined.url, asdict(joined) | {name: v for name, v in options.items() if v})
    else:
        raise AanError("Name a broker: give its URL, set NATS_URL, or run `aan feed join`.", "invalid_broker")
    check_broker(ctx, chosen)
    return chosen

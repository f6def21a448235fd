"""aan remote"""

from collections.abc import Callable
from typing import Any

import click
import msgspec

from aan.cli import output
from aan.context import Context
from aan.core.durations import brief
from aan.errors import AanError
from aan.system import locks
from aan.system.remotes import Broker, Remote
lazy from aan.relay import remotes, status
lazy from aan.relay.status import RemoteStatus

_STYLES = {"connected": "green", "unreachable": "red"}


def broker_options[F: Callable[..., Any]](function: F) -> F:
    helps = {
        "creds": "A NATS credentials file",
        "nkey": "An NKey seed file",
        "ca": "The authority that signed the broker's certificate",
        "cert": "A client certificate",
        "key": "Its private key",
    }
    for name, text in reversed(helps.items()):
        function = click.option(f"--{name}", metavar="FILE", help=f"{text}. Also NATS_{name.upper()}.")(
            function
        )
    return click.option("--stream", metavar="NAME", help="The JetStream stream.  [default: aan]")(function)


def broker_at(url: str, options: dict[str, str | None]) -> Broker:
    try:
        return msgspec.convert({"url": url} | {name: v for name, v in options.items() if v}, Broker)
    except msgspec.ValidationError:
        raise AanError("A stream's name is up to 32 letters, digits and dashes.", "invalid_broker") from None


@click.group("remote", invoke_without_command=True)
@click.pass_context
def command(invocation: click.Context) -> None:
    """Follow other machines, so that their sessions show in this inbox."""
    if invocation.invoked_subcommand is None:
        invocation.invoke(list_)


@command.command("add")
@click.argument("name")
@click.argument("target", metavar="[SSH_TARGET | NATS_URL]", required=False)
@click.option(
    "--aan", "program", metavar="PATH", default="", help="Where aan is on the host, if it is not found."
)
@click.option("--no-check", is_flag=True, help="Save it without connecting first.")
@broker_options
@output.json_option
@click.pass_obj
def add(
    ctx: Context,
    /,
    name: str,
    target: str | None,
    program: str,
    no_check: bool,
    as_json: bool,
    **options: str | None,
) -> None:
    """Follow a host over SSH, or a fleet through a NATS broker.

    SSH_TARGET is what you would give to ssh, and NAME by default. NATS_URL starts with nats:// or tls://.
    """
    target = target or name
    is_broker = "://" in target and not target.startswith("ssh://")
    if program if is_broker else any(options.values()):
        raise click.UsageError("--aan is for an SSH target, and the broker's options are for a NATS URL.")
    fields = {"nats": broker_at(target, options)} if is_broker else {"ssh": target, "aan": program}
    try:
        remote = msgspec.convert(fields, Remote)
    except msgspec.ValidationError:
        message = f"{target!r} is not an SSH target. Put ports, keys and other options in ~/.ssh/config."
        raise AanError(message, "invalid_remote") from None
    try:
        remotes.add(ctx, name, remote, check=not no_check)
    except AanError as error:
        hint = " To add it all the same, give --no-check." if error.code == "remote_unreachable" else ""
        raise AanError(f"{error}{hint}", error.code) from None
    added = next(found for found in _listed(ctx) if found.name == name)
    if as_json:
        output.json(added)
        return
    sessions, pending = (
        sum(getattr(host, field) for host in added.hosts) for field in ("sessions", "pending")
    )
    output.line(f"Added {name}." + ("" if no_check else f" Sessions: {sessions}, pending: {pending}."))
    if remote.ssh and not no_check and not sessions:
        output.line("If you have not yet, run `aan setup` there.")
    if remote.ssh and (former := [host for host in remotes.unfollowed(ctx) if host != name]):
        output.line(
            f"The report still has the totals of {', '.join(former[:3])}. If that is the same machine, they"
            " count twice until you run `aan remote remove OLD_NAME --forget-usage`."
        )
    if not locks.is_held(ctx.paths.service_lock):
        output.line("It is followed while the service runs. Start that with `aan up`.")


@command.command("list")
@output.json_option
@click.pass_obj
def list_(ctx: Context, as_json: bool) -> None:
    """Show each remote, its hosts, and whether they can be reached."""
    _show(ctx, _listed(ctx), as_json)


@command.command("sync")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@output.json_option
@click.pass_obj
def sync(ctx: Context, names: tuple[str, ...], as_json: bool) -> None:
    """Exchange news and acknowledgements once. The service does this all the time."""
    chosen = {name: remotes.get(ctx, name) for name in names} or ctx.settings.remotes
    for name in () if locks.is_held(ctx.paths.service_lock) else chosen:
        remotes.sync(ctx, name)
    found = [remote for remote in _listed(ctx) if remote.name in chosen]
    _show(ctx, found, as_json)
    raise SystemExit(any(remote.problem for remote in found))


@command.command("remove")
@click.argument("name")
@click.option("--forget-usage", is_flag=True, help="Also take its token totals out of the report.")
@output.json_option
@click.pass_obj
def remove(ctx: Context, name: str, forget_usage: bool, as_json: bool) -> None:
    """Stop following a remote, and drop its rows. Nothing changes on the other machine."""
    remotes.remove(ctx, name, forget_usage)
    kept = "" if forget_usage else " Its token totals stay in the report."
    output.json({"removed": name}) if as_json else output.line(f"Removed {name}.{kept}")


def _listed(ctx: Context) -> list[RemoteStatus]:
    return status.listed(ctx)


def _show(ctx: Context, found: list[RemoteStatus], as_json: bool) -> None:
    if as_json:
        output.json({"remotes": found})
        return
    if not found:
        output.line("No other machine is followed. Add one with `aan remote add NAME [SSH_TARGET]`.")
        return
    rows: list[tuple[object, ...]] = []
    for remote in found:
        head = (remote.name, remote.address, output.text(remote.state, _STYLES.get(remote.state, "yellow")))
        tails = [
            (h.sessions, h.pending, f"{brief(max(0, ctx.clock() - h.heard_at))} ago") for h in remote.hosts
        ]
        rows.append((*head, *(tails[0] if tails and remote.kind == "ssh" else ())))
        for host, tail in zip(remote.hosts, tails, strict=True) if remote.kind == "nats" else ():
            is_heard = host.reachable and remote.state == "connected"
            state = output.text(*(("connected", "green") if is_heard else ("silent", "dim")))
            rows.append((f"  {host.name}", "", state, *tail))
    output.table(("NAME", "ADDRESS", "STATE", "SESSIONS", "PENDING", "HEARD"), rows)
    for remote in found:
        if remote.problem:
            output.line(f"{remote.name}: {remote.problem}")
        if remote.skipped:
            output.line(f"{remote.name}: {remote.skipped} skipped so far. {remote.skipped_why}")
    if not locks.is_held(ctx.paths.service_lock):
        output.line("The service is not running, so nothing new arrives. Start it with `aan up`.")

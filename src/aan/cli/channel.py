"""aan channel"""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import click

from aan.cli import output
from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
lazy from aan.channels.email import is_address
lazy from aan.core import durations
lazy from aan.delivery import routing
lazy from aan.reach import enrolment, overview, providers
lazy from aan.reach.enrolment import Added, Options
lazy from aan.store import outbox
lazy from aan.system import locks, mailservers, secrets
lazy from aan.system.accounts import EmailSettings, ImapSettings

_SERVER = ("host", "port", "security", "username", "ca_file")
_TAKES = {"email": (*_SERVER, "sender", "to", "reply_to"), "imap": (*_SERVER, "folder")}
_KINDS = ("push", "email", "imap", "desktop", "stdout")
_SECURITY = click.Choice(["ssl", "starttls"])
_PUSH_HELP = """\
A target is an Apprise URL, such as:
  ntfy      ntfys://ntfy.sh/A_LONG_RANDOM_TOPIC
  Telegram  tgram://BOT_TOKEN/CHAT_ID
  Slack     https://hooks.slack.com/services/...
  Bark      barks://api.day.app/DEVICE_KEY
  Feishu    feishu://TOKEN
The others are at https://github.com/caronc/apprise/wiki"""


@click.group("channel")
def command() -> None:
    """Set up email and push, to be reached when you are away."""


@command.command("add")
@click.argument("kind", metavar="[push|email|imap|desktop|stdout]", default="")
@click.argument("name", required=False)
@click.option("--from", "sender", metavar="ADDRESS", help="The account that sends.")
@click.option("--to", metavar="ADDRESS", help="Who gets the notices.  [default: --from]")
@click.option("--reply-to", metavar="ADDRESS", help="Where replies go.  [default: --from]")
@click.option("--host", metavar="HOST", help="The SMTP or IMAP server. Known for the large providers.")
@click.option("--port", metavar="N", type=click.IntRange(1, 65535), help="The default follows --security.")
@click.option("--security", type=_SECURITY, help="[default: ssl; starttls on port 587, 25 or 143]")
@click.option("--username", metavar="NAME", help="Empty for no login.  [default: the address]")
@click.option("--ca-file", type=click.Path(exists=True, dir_okay=False), help="A private authority to trust.")
@click.option("--folder", metavar="NAME", help="The IMAP folder.  [default: INBOX]")
@click.option("--no-test", is_flag=True, help="Save it without a test.")
@click.option("--no-keyring", is_flag=True, help="Keep the secret in a private file.")
@output.json_option
@click.pass_obj
def add(
    ctx: Context, /, kind: str, name: str | None, no_test: bool, no_keyring: bool, as_json: bool, **given: Any
) -> None:
    """Set up a channel and test it. NAME is for a push target.

    On a terminal it asks for what is missing. A password or URL is never an argument: a script gives it
    on standard input, or in AAN_SMTP_PASSWORD, AAN_IMAP_PASSWORD or AAN_PUSH_URLS.
    """
    for word in filter(None, (kind, name)):
        enrolment.check_name(word)
    kind = kind or _ask(
        "Which channel", "the channel to add", "push" if sys.stdin.isatty() else "", click.Choice(_KINDS)
    )
    if kind not in _KINDS or (name and kind != "push"):
        raise click.UsageError("Add one of: push [NAME] for a phone or a chat, email, imap, desktop, stdout.")
    given = {key: value for key, value in given.items() if value is not None}
    if stray := sorted(given.keys() - set(_TAKES.get(kind, ()))):
        raise click.UsageError(f"--{stray[0].replace('sender', 'from').replace('_', '-')} is not for {kind}.")
    options = enrolment.Options(test=not no_test, keyring=not no_keyring)
    if kind == "push":
        _say(_PUSH_HELP)
        added = enrolment.add_push(
            ctx, name or "", _secret(ctx, "URL (not shown)", "AAN_PUSH_URLS").strip(), options
        )
    elif kind in _TAKES:
        added = _add_server(ctx, kind, given, options)
    else:
        added = enrolment.add_local(ctx, kind, options)
    if as_json:
        output.json(added)
    else:
        output.checks(_describe(ctx, added))


@command.command("list")
@output.json_option
@click.pass_obj
def list_(ctx: Context, as_json: bool) -> None:
    """Show the channels, and where their secrets are."""
    found = overview.entries(ctx)
    if as_json:
        output.json({"channels": found})
        return
    rows = [
        (e.name, "on" if e.on else "off", e.secret, output.text(e.problem, "red") if e.problem else e.detail)
        for e in found
    ]
    output.table(("Channel", "State", "Secret", ""), rows)
    if all(entry.name in ("desktop", "stdout") for entry in found):
        output.line("`aan channel add` reaches your phone or your email.")


@command.command("test")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@output.json_option
@click.pass_context
def test(invocation: click.Context, names: tuple[str, ...], as_json: bool) -> None:
    """Send a test notice. With no name, through every channel that is on."""
    ctx: Context = invocation.obj
    chosen = [enrolment.full_name(ctx, name) for name in names]
    chosen = [*([name] if name == "imap" else routing.expand(ctx, [name])) for name in chosen]
    results, shown = [], []
    for name in chosen or [entry.name for entry in overview.entries(ctx) if entry.on]:
        try:
            with redirect_stdout(sys.stderr if as_json else sys.stdout):
                results.append({"channel": name, "ok": True, "evidence": overview.test(ctx, name)})
            shown.append(Check(name, "ok", _passed(name)))
        except AanError as error:
            cause = str(error).removeprefix(f"{name}: ")
            results.append({"channel": name, "ok": False, "error": error.code, "message": cause})
            shown.append(Check(name, "error", cause))
    if as_json:
        output.json({"results": results})
    else:
        output.checks(shown)
    invocation.exit(0 if all(result["ok"] for result in results) else 1)


@command.command("remove")
@click.argument("name")
@output.json_option
@click.pass_obj
def remove(ctx: Context, name: str, as_json: bool) -> None:
    """Remove a channel, with its secret and its unsent notices."""
    removed = enrolment.remove(ctx, enrolment.full_name(ctx, name))
    if as_json:
        output.json({"removed": removed})
    else:
        output.line(f"Removed {', '.join(removed)}.")


def _add_server(ctx: Context, kind: str, given: dict[str, Any], options: Options) -> Added:
    """A field comes from its option, else its variable, else a question, whose default is the saved value."""
    protocol: mailservers.Protocol = "smtp" if kind == "email" else "imap"
    saved, env = getattr(ctx.settings, kind), ctx.env
    found: dict[str, Any] = {}

    def field(name: str, question: str = "", default: object = "", **more: Any) -> Any:
        flag = name.replace("sender", "from")
        value = given.get(name, env.get(mailservers.variable(protocol, flag)))
        if value is None:
            value = getattr(saved, name) if getattr(saved, "host", "") else ""
            value = _ask(question, f"--{flag}", value or default, **more) if question else value or default
        found[name] = value
        return value

    if kind == "email":
        mailbox = _checked(is_address, "Give one bare address, such as you@example.com.")
        address = field("sender", "Address that sends", given.get("to", ""), kind=mailbox)
        field("to", "Address that gets the notices", address, kind=mailbox)
        saved = saved if address == saved.sender else EmailSettings()
        field("reply_to", default=address)
    else:
        address = field("username", "User name", ctx.settings.email.reply_to or ctx.settings.email.username)
        field("folder", default="INBOX")
        found["poll_seconds"] = saved.poll_seconds
    provider = providers.of(address)
    _say(provider.advice)
    bare = _checked(mailservers.is_host, f"Give only its name, such as {protocol}.example.com.")
    host = field("host", f"{protocol.upper()} server", getattr(provider, protocol), kind=bare)
    saved = saved if host == saved.host else type(saved)()
    usual = provider.smtp_security if host == provider.smtp else "ssl"
    port = str(given.get("port", ""))
    if port and "security" not in given:
        given["security"] = "starttls" if port in ("25", "143", "587", "2525") else "ssl"
    security = field("security", "Security", usual, kind=_SECURITY)
    saved = (
        saved
        if security == saved.security
        else type(saved)(host, username=saved.username, ca_file=saved.ca_file)
    )
    field("port", "Port", mailservers.PORTS[protocol].get(security), kind=click.IntRange(1, 65535))
    if kind == "email":
        field("username", "User name", address)
    if field("ca_file"):
        found["ca_file"] = os.path.abspath(os.path.expanduser(found["ca_file"]))
    section = EmailSettings if kind == "email" else ImapSettings
    server = mailservers.resolve(protocol, section(**found), {})  # it refuses a bad field before the password
    found |= {"port": server.port, "security": server.security}
    password = ""
    if server.username:
        hint = "; Enter keeps the saved one" if secrets.place(ctx.paths, server.secret_name) else ""
        password = _secret(ctx, f"Password (not shown{hint})", mailservers.variable(protocol, "password"))
    if options.test:
        _say(f"Testing {server}...")
    adder: Callable[..., Added] = enrolment.add_email if kind == "email" else enrolment.add_imap
    return adder(ctx, section(**found), password, options)


def _checked(is_valid: Callable[[str], bool], fix: str) -> Callable[[str], str]:
    """For a prompt, which then asks again."""

    def convert(typed: str) -> str:
        if not is_valid(typed.strip()):
            raise click.BadParameter(fix)
        return typed.strip()

    return convert


def _ask(question: str, option: str, default: Any, kind: Any = str.strip) -> Any:
    if sys.stdin.isatty():
        return click.prompt(question, default=default or None, type=kind, err=True)
    if not default:
        raise click.UsageError(f"Give {option}. It is asked for only on a terminal.")
    return default


def _secret(ctx: Context, question: str, variable: str) -> str:
    if value := ctx.variables.get(variable):
        _say(f"Taking {variable} from the environment.")
        return value
    if sys.stdin.isatty():
        return str(click.prompt(question, "", hide_input=True, show_default=False, err=True))
    return sys.stdin.buffer.read(8192).decode("utf-8-sig", "replace").strip("\r\n")


def _say(text: str) -> None:
    if text and sys.stdin.isatty():
        output.line(text, err=True)


def _passed(name: str) -> str:
    return "The mailbox opens." if name == "imap" else "A test notice was accepted. See that it arrives."


def _describe(ctx: Context, added: Added) -> list[Check]:
    name = added.channel
    found = [Check(name, "ok", f"Saved. {_passed(name)}" if added.evidence else "Saved, untested.")]
    if added.secret:
        file = output.home_relative(str(secrets.path(ctx.paths)), ctx.paths.home)
        where = "the keyring" if added.secret == "keyring" else f"{file}, which only you can read"
        found.append(Check("Secret", "ok", f"Kept in {where}."))
    if name != "imap" and name not in routing.configured(ctx):
        found.append(
            Check("Channels", "warning", "AAN_CHANNELS leaves it out.", "Unset that, or add it there.")
        )
    elif name not in ("imap", "desktop", "stdout"):
        delay = durations.brief(ctx.settings.escalate_after)
        found.append(Check("When", "note", f"It is used when you are away, or have not looked for {delay}."))
    if not locks.is_held(ctx.paths.service_lock):
        fix = "Run `aan up`, or `aan service install` to start it at login."
        found.append(Check("Service", "note", "It is not running, and agents' alerts need it.", fix))
    if outbox.dead_count(ctx.db, name):
        found.append(Check("Outbox", "note", "Earlier notices failed.", "`aan retry-dead` sends them again."))
    return found

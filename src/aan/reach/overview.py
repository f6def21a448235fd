"""Says how each channel is set up, and tests one. It never shows a secret."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from aan import channels
from aan.channels import email, push
from aan.context import Context
from aan.core.checks import Check, Proof
from aan.delivery import routing, sending
from aan.errors import AanError
from aan.replies import polling
from aan.store import replies
from aan.system import mailservers, secrets

PROOF: Proof = "run for real in CI"


class Entry(Struct, frozen=True):
    name: str
    on: bool
    detail: str = ""
    secret: str = ""
    """`keyring`, `private file`, `environment`, or empty."""
    problem: str = ""


def entries(ctx: Context) -> list[Entry]:
    """Every channel that is on or set up. It opens neither the network nor the keyring."""
    settings, env, on = ctx.settings, ctx.env, routing.configured(ctx)
    describers: dict[str, Callable[[], tuple[str, str]]] = {}
    if "email" in on or email.is_set_up(settings, env):
        describers["email"] = partial(_email, ctx)
    targets = [f"push:{target}" for target in push.targets(settings, env)]
    for name in (*targets, *(name for name in on if channels.kind(name) == "push")):
        describers[name] = partial(_push, ctx, name.partition(":")[2])
    if polling.is_set_up(settings, env):
        describers["imap"] = partial(_imap, ctx)
    found = [Entry(name, True) for name in on if name in channels.LOCAL]
    for name, describe in describers.items():
        is_on = name in (*on, "imap")
        try:
            found.append(Entry(name, is_on, *describe()))
        except AanError as error:
            found.append(Entry(name, is_on, problem=str(error)))
    return found


def test(ctx: Context, name: str) -> str:
    """Sends a test notice, or opens the mailbox. Returns the evidence."""
    if entry := next((entry for entry in entries(ctx) if entry.name == name and entry.problem), None):
        raise AanError(entry.problem, f"invalid_{channels.kind(name)}_configuration")
    if name != "imap":
        return sending.send_test(ctx, name)
    with polling.opened(ctx):
        return "imap_opened"


def checks(ctx: Context) -> list[Check]:
    found = []
    for entry in entries(ctx):
        kind = channels.kind(entry.name)
        if entry.problem:
            loses_alerts = entry.on and kind != "imap"
            fix = f"Run `aan channel add {kind}`, or `aan channel remove {entry.name}`."
            found.append(Check(entry.name, "error" if loses_alerts else "warning", entry.problem, fix))
        elif not entry.on:
            fix = f"Add {kind} to `channels` in the settings, or to AAN_CHANNELS."
            found.append(Check(entry.name, "note", "It is set up, but not in use.", fix))
        elif kind not in channels.LOCAL:
            kept = f", with its secret in the {entry.secret}" if entry.secret else ""
            found.append(Check(entry.name, "ok", f"{entry.detail}{kept} ({PROOF})."))
    if refused := replies.refusals(ctx.db, ctx.clock() - 86400):
        fix = "`aan replies list` shows each refusal of the last day."
        found.append(Check("replies", "note", f"A mail was refused. {refused[0].message}", fix))
    return found


def _email(ctx: Context) -> tuple[str, str]:
    account = email.account(ctx.settings, ctx.env)
    return f"To {account.to} through {account.server}", _password_place(ctx, account.server)


def _imap(ctx: Context) -> tuple[str, str]:
    source = polling.source(ctx.settings, ctx.env)
    detail = f"Replies from {source.folder} of {source.server.username} at {source.server}"
    return detail, _password_place(ctx, source.server)


def _push(ctx: Context, target: str) -> tuple[str, str]:
    if target in push.from_environment(ctx.env):
        return "Through Apprise", "environment"
    if not (place := secrets.place(ctx.paths, push.secret_name(target))):
        raise AanError(f"There is no URL for it. Run: aan channel add push {target}".rstrip())
    return "Through Apprise", place


def _password_place(ctx: Context, server: mailservers.Server) -> str:
    in_environment = mailservers.variable(server.protocol, "password") in ctx.env
    if not in_environment and (place := secrets.place(ctx.paths, server.secret_name)):
        return place
    return "environment" if mailservers.password(server, ctx.env, ctx.paths) else ""

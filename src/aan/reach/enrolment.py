"""Adds and removes channels. What is added is tested first, and a failed test saves nothing."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Struct

from aan import channels
from aan.channels import advice, desktop, email, push
from aan.channels.protocol import ChannelError
from aan.context import Context
from aan.core.checks import Check
from aan.delivery import sending, trouble, wording
from aan.errors import AanError
from aan.replies import polling
from aan.store import health, outbox
from aan.system import config, mailservers, secrets
from aan.system.accounts import EmailSettings, ImapSettings
from aan.system.files import write_text
from aan.workflows import access
lazy from aan.replies import mailbox

_SECTIONS: dict[mailservers.Protocol, str] = {"smtp": "email", "imap": "imap"}


class Options(Struct, frozen=True):
    test: bool = True
    keyring: bool = True


class Added(Struct, frozen=True):
    channel: str
    secret: str
    """Where it is kept, or empty if there is none."""
    evidence: str
    """Of the test, or empty if there was none."""


def add_email(ctx: Context, section: EmailSettings, password: str, options: Options) -> Added:
    account = email.account(msgspec.structs.replace(ctx.settings, email=section), {})
    password = _password(ctx, account.server, password)
    evidence = ""
    if options.test:
        with _unsaved():
            evidence = email.Email(account, password).send(wording.trial(wording.voice(ctx)))
    place = _save_server(ctx, account.server, section, password, options)
    _turn_on(ctx, "email")
    return Added("email", place, evidence)


def add_imap(ctx: Context, section: ImapSettings, password: str, options: Options) -> Added:
    server = mailservers.resolve("imap", section, {})
    password = _password(ctx, server, password)
    if options.test:
        with _unsaved(), mailbox.opened(server, password, section.folder, mailservers.TIMEOUT):
            pass
    place = _save_server(ctx, server, section, password, options)
    _forget_trouble(ctx, "imap")
    return Added("imap", place, "imap_opened" if options.test else "")


def add_push(ctx: Context, name: str, url: str, options: Options) -> Added:
    """With no name, the service's. A name that is in use gets the new URL."""
    if not url or len(url.split()) > 1:
        raise AanError("Give one Apprise URL, on standard input or at the prompt.", "invalid_push_url")
    with _unsaved():
        service = push.service_name(url, ctx.env)
        evidence = push.Push(url, ctx.env).send(wording.trial(wording.voice(ctx))) if options.test else ""
    known = ctx.settings.push.targets
    name = name or _free_name(ctx, re.sub(r"[^a-z0-9]+", "-", service.lower()).strip("-") or "phone", url)
    place = secrets.put(ctx.paths, push.secret_name(name), url, options.keyring)
    config.update(ctx.paths.config, {("push", "targets"): list(dict.fromkeys([*known, name]))})
    _turn_on(ctx, f"push:{name}")
    return Added(f"push:{name}", place, evidence)


def add_local(ctx: Context, name: str, options: Options) -> Added:
    evidence = sending.send_test(ctx, name) if options.test and name != "stdout" else ""
    _turn_on(ctx, name)
    return Added(name, "", evidence)


def check_name(name: str) -> None:
    """The refusal does not repeat the name, which may be a URL with a token in it."""
    if "://" in name:
        problem = (
            "A URL is a secret, and other programs can read arguments. Give it at the prompt or on stdin."
        )
    elif not re.fullmatch(r"\w[\w.-]{0,39}", name):
        problem = "A name is up to 40 letters, digits, dots and dashes."
    else:
        return
    raise AanError(problem, "invalid_channel_name")


def full_name(ctx: Context, name: str) -> str:
    """`phone` may stand for `push:phone`."""
    check_name(name.removeprefix("push:"))
    targets = push.targets(ctx.settings, ctx.env)
    if name in (*channels.MODULES, "imap"):
        return name
    if name.removeprefix("push:") not in targets:
        raise AanError(f"There is no channel {name!r}. See `aan channel list`.", "unknown_channel")
    return f"push:{name.removeprefix('push:')}"


def remove(ctx: Context, name: str) -> list[str]:
    """Takes away its settings, its secret and its unsent notices. `push` means every saved target."""
    settings = ctx.settings
    gone = [target for target in settings.push.targets if name in ("push", f"push:{target}")]
    kept = [target for target in settings.push.targets if target not in gone]
    names = [f"push:{target}" for target in gone] or [name]
    off = {name, *names, *(["push"] if gone and not kept else [])}
    changes: dict[tuple[str, ...], object] = {}
    unwanted = [push.secret_name(target) for target in gone]
    if off & set(settings.channels):
        changes["channels",] = [channel for channel in settings.channels if channel not in off]
    if off & set(saved := settings.environment.get("AAN_CHANNELS", "").split(",")):
        changes["environment", "AAN_CHANNELS"] = ",".join(c for c in saved if c not in off) or None
    if gone:
        changes[("push", "targets") if kept else ("push",)] = kept or None
    for protocol, section in _SECTIONS.items():
        if name == section and (_saved_variables(ctx, protocol) or getattr(settings, section).host):
            changes |= {(section,): None, **_saved_variables(ctx, protocol)}
            unwanted += _stored_password(ctx, protocol)
    if not changes:
        problem = f"{name} is not in {ctx.paths.config}. If a variable sets it up, unset that."
        raise AanError(problem, "unknown_channel")
    config.update(ctx.paths.config, changes)
    for secret in unwanted:
        secrets.delete(ctx.paths, secret)
    with ctx.transaction() as db:
        for channel in names:
            waiting = outbox.due(db, channel, math.inf, None, 0, -1)
            outbox.supersede(db, [row.id for row in (*waiting, *outbox.dead(db)) if row.channel == channel])
            _forget_trouble(ctx, channel)
    return names


def keep_environment(ctx: Context) -> list[Check]:
    """A login service has no shell, so the accounts that only variables hold are stored for it."""
    plain = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AAN_SMTP_USERNAME", "AAN_SMTP_CA_FILE"]
    plain += [mailservers.variable("imap", field) for field in ImapSettings.__struct_fields__]
    stored = {}
    for protocol, section in _SECTIONS.items():
        if password := ctx.variables.get(name := mailservers.variable(protocol, "password")):
            server = mailservers.resolve(protocol, getattr(ctx.settings, section), ctx.env)
            stored[name] = secrets.put(ctx.paths, server.secret_name, password)
    changes: dict[tuple[str, ...], object] = {
        ("environment", name): ctx.variables[name] for name in plain if ctx.variables.get(name)
    }
    for target, url in push.from_environment(ctx.variables).items():
        stored["AAN_PUSH_URLS"] = secrets.put(ctx.paths, push.secret_name(target), url)
        changes["push", "targets"] = list(push.targets(ctx.settings, ctx.variables))
    if access.VARIABLE in ctx.variables and (token := access.existing_token(ctx)):
        write_text(access.token_file(ctx), token)
        stored[access.VARIABLE] = "private file"
    config.update(ctx.paths.config, changes)
    return [Check(name, "ok", f"Kept for the service in the {place}.") for name, place in stored.items()]


@contextmanager
def _unsaved() -> Iterator[None]:
    try:
        yield
    except (ChannelError, AanError) as error:
        cause = str(error) if isinstance(error, AanError) else advice.explain(error.code)
        later = " --no-test saves it untested." if isinstance(error, ChannelError) and error.offline else ""
        raise AanError(f"{cause} Nothing was saved.{later}", error.code) from None


def _password(ctx: Context, server: mailservers.Server, given: str) -> str:
    """With none given, the one that is stored already."""
    env = {mailservers.variable(server.protocol, "password"): given} if given else {}
    if server.username and not given and not secrets.place(ctx.paths, server.secret_name):
        mailservers.refuse(
            server.protocol, f"Give the password of {server.username} on stdin or at the prompt."
        )
    return mailservers.password(server, env, ctx.paths)


def _save_server(
    ctx: Context, server: mailservers.Server, section: Struct, password: str, options: Options
) -> str:
    protocol, before = server.protocol, _stored_password(ctx, server.protocol)
    place = secrets.put(ctx.paths, server.secret_name, password, options.keyring) if password else ""
    values: Mapping[str, Any] = msgspec.to_builtins(section)
    defaults = msgspec.to_builtins(type(section)())
    changes = _saved_variables(ctx, protocol)
    for key, value in values.items():
        changes[_SECTIONS[protocol], key] = None if value == defaults[key] else value
    config.update(ctx.paths.config, changes)
    for name in set(before) - {server.secret_name}:
        secrets.delete(ctx.paths, name)
    return place


def _saved_variables(ctx: Context, protocol: mailservers.Protocol) -> dict[tuple[str, ...], object]:
    """The changes that remove them. They would win over the section."""
    prefix = mailservers.variable(protocol, "")
    return {("environment", name): None for name in ctx.settings.environment if name.startswith(prefix)}


def _stored_password(ctx: Context, protocol: mailservers.Protocol) -> list[str]:
    settings = ctx.settings
    try:
        return [
            mailservers.resolve(
                protocol, getattr(settings, _SECTIONS[protocol]), settings.environment
            ).secret_name
        ]
    except AanError:
        return []


def _free_name(ctx: Context, stem: str, url: str) -> str:
    known = ctx.settings.push.targets
    same = (name for name in known if secrets.get(ctx.paths, push.secret_name(name)) == url)
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in range(1, len(known) + 2))
    return next(same, None) or next(name for name in numbered if name not in known)


def _turn_on(ctx: Context, name: str) -> None:
    """The first channel brings the desktop along, because `aan up` leaves a chosen list alone."""

    def with_it(names: list[str]) -> list[str]:
        one_by_one = any(other.startswith("push:") for other in names)
        covered = name in names or channels.kind(name) in names
        return names if covered else [*names, name if one_by_one else channels.kind(name)]

    settings = ctx.settings
    first = ["desktop"] if name != "stdout" and desktop.available(ctx.env) else []
    changes: dict[tuple[str, ...], object] = {("channels",): with_it(list(settings.channels) or first)}
    if saved := settings.environment.get("AAN_CHANNELS"):
        changes["environment", "AAN_CHANNELS"] = ",".join(with_it(saved.split(",")))
    config.update(ctx.paths.config, changes)
    _forget_trouble(ctx, name)


def _forget_trouble(ctx: Context, name: str) -> None:
    with ctx.transaction() as db:
        if name == "imap":
            health.report(db, polling.PART, "", ctx.clock())
        else:
            trouble.recovered(ctx, name)
            outbox.hasten(db, ctx.clock())
    ctx.changed()  # a running service looks at its settings again

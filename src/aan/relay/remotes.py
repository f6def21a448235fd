"""Adds and removes remotes, and bounds what is kept of them."""

import re
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from aan.context import Context
from aan.errors import AanError
from aan.relay import links
from aan.store import health, relay, usage_report
from aan.system import config
from aan.system.remotes import HOST_NAME, Broker, Remote
lazy from aan.relay import broker, consuming
lazy from aan.relay.follower import drop
lazy from aan.usage import hosts

TOMBSTONES = 10_000
SILENT_HOST = 7 * 86400.0
"""Seconds after which a fleet's host, such as a container that has ended, is forgotten."""


def add(ctx: Context, name: str, remote: Remote, check: bool = True) -> Remote:
    """Read the remote's feed once, and save it if that worked. Returns it as saved."""
    if not re.match(HOST_NAME, name):
        raise AanError(
            f"{name!r} cannot name a remote: use up to 63 letters, digits, dots and dashes. The address comes"
            " after the name, as in `aan remote add devbox me@example.org`.",
            "invalid_remote",
        )
    if name in ctx.settings.remotes or relay.host(ctx.db, name) or name == ctx.host:
        whose = "this machine" if name == ctx.host else "a remote or one of its hosts"
        raise AanError(f"{name} is the name of {whose} already. See `aan remote list`.", "remote_exists")
    if check:
        try:
            links.connect(ctx, name, remote)
        except BaseException:
            _forget(ctx, name)
            raise
    if remote.nats:
        remote = replace(remote, nats=broker.save_login(ctx, remote.nats))
    _save(ctx, ("remotes", name), remote)
    return remote


def remove(ctx: Context, name: str, forget_usage: bool = False) -> None:
    """Its rows and notices go. Nothing changes on its hosts."""
    if forget_usage and name not in ctx.settings.remotes and name in unfollowed(ctx):
        hosts.forget(ctx, name)
        return
    remote, link = get(ctx, name), relay.links(ctx.db).get(name)
    config.update(ctx.paths.config, {("remotes", name): None})
    for host in relay.hosts(ctx.db, name) if forget_usage else ():
        hosts.forget(ctx, host.name)
    _forget(ctx, name)
    ctx.changed()
    if remote.nats:
        with suppress(AanError, TimeoutError):  # the broker drops an unused consumer by itself
            if link:
                consuming.unsubscribe(ctx, remote.nats, link.token)
        broker.forget_login(ctx, remote.nats)


def unfollowed(ctx: Context) -> list[str]:
    """The hosts of which only token totals are left."""
    return [name for name in usage_report.hosts(ctx.db) if not relay.host(ctx.db, name)]


def get(ctx: Context, name: str) -> Remote:
    if remote := ctx.settings.remotes.get(name):
        return remote
    raise AanError(f"There is no remote {name!r}. See `aan remote list`.", "unknown_remote")


def sync(ctx: Context, name: str) -> None:
    """Exchange news once, for a machine whose service is not running. A failure is recorded, not raised."""
    remote = get(ctx, name)
    try:
        links.connect(ctx, name, remote)
    except AanError as error:
        with ctx.transaction() as db:
            relay.link_down(db, name, str(error))


def publish_to(ctx: Context, chosen: Broker | None) -> None:
    """Set the broker that the service publishes to, or none."""
    before = ctx.settings.publish
    _save(ctx, ("publish",), chosen and broker.save_login(ctx, chosen))
    if before:
        broker.forget_login(ctx, before)
    with ctx.transaction() as db:
        health.report(db, links.PUBLISHING, "", ctx.clock())


def prune(ctx: Context) -> None:
    now, remotes = ctx.clock(), ctx.settings.remotes
    with ctx.transaction() as db:
        relay.prune_feed(db, TOMBSTONES)
        if not ctx.settings.publish:
            health.report(db, links.PUBLISHING, "", now)
        for name, link in relay.links(db).items():
            if name not in remotes:
                _forget(ctx, name)
            elif remotes[name].nats and not link.problem and now - link.up_at < relay.HOST_SILENCE:
                for host in relay.hosts(db, name):
                    if now - host.heard_at > SILENT_HOST:
                        _forget_host(ctx, host, keep_results=True)


def _save(ctx: Context, key: tuple[str, ...], value: Remote | Broker | None) -> None:
    config.update(ctx.paths.config, {key: msgspec.to_builtins(value)})
    ctx.db  # noqa: B018 - creates the folder that holds the bell
    ctx.changed()


def _forget(ctx: Context, name: str) -> None:
    with ctx.transaction() as db:
        for host in relay.hosts(db, name):
            _forget_host(ctx, host, keep_results=False)
        relay.delete_link(db, name)


def _forget_host(ctx: Context, host: relay.Host, keep_results: bool) -> None:
    drop(ctx, relay.session_ids(ctx.db, host.name), keep_results)
    if relay.session_ids(ctx.db, host.name):
        relay.save_host(ctx.db, replace(host, cursor=0))
    else:
        relay.delete_host(ctx.db, host.name)

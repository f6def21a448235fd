"""How each remote is doing, from the database alone."""

from typing import Literal

from msgspec import Struct

from aan.context import Context
from aan.core.checks import Check
from aan.delivery import followers
from aan.store import relay
from aan.system import locks

State = Literal["connected", "connecting", "unreachable", "paused"]
"""Paused means that the service, which keeps the connections, is not running."""

RECENT = 86400.0
"""Seconds for which doctor mentions a skipped record."""


class HostStatus(Struct, frozen=True):
    name: str
    reachable: bool
    heard_at: float
    sessions: int
    pending: int
    service: bool
    """Whether it runs the service, and so alerts by itself while its follower is silent."""
    skew: float
    """Its clock less ours, in seconds."""


class RemoteStatus(Struct, frozen=True):
    name: str
    kind: Literal["ssh", "nats"]
    address: str
    state: State
    problem: str
    skipped: int
    skipped_at: float
    skipped_why: str
    hosts: list[HostStatus]


def listed(ctx: Context) -> list[RemoteStatus]:
    db, now, found = ctx.db, ctx.clock(), list[RemoteStatus]()
    if not ctx.settings.remotes:
        return found
    links, tallies, served = relay.links(db), relay.tallies(db, now), locks.is_held(ctx.paths.service_lock)
    for name, remote in ctx.settings.remotes.items():
        link = links.get(name) or relay.Link(name, "", 0.0, "", 0, 0.0, "")
        up = abs(now - link.up_at) < relay.HOST_SILENCE
        state: State = (
            "unreachable" if link.problem else "paused" if not served else "connected" if up else "connecting"
        )
        hosts = [
            HostStatus(
                host.name,
                not relay.is_silent(db, host.name, now),
                host.heard_at,
                *tallies.get(host.name, (0, 0)),
                bool(host.service),
                round(host.skew),
            )
            for host in relay.hosts(db, name)
        ]
        address = remote.nats.url.rpartition("@")[2] if remote.nats else remote.ssh
        skips = link.skipped, link.skipped_at, link.skipped_why
        found.append(
            RemoteStatus(name, "nats" if remote.nats else "ssh", address, state, link.problem, *skips, hosts)
        )
    return found


def checks(ctx: Context) -> list[Check]:
    found = [*_checks(remote, ctx.clock()) for remote in listed(ctx)]
    if ctx.settings.publish and not locks.is_held(ctx.paths.service_lock):
        finding = "This machine has joined a broker, and publishes only while the service runs."
        found.append(Check("feed", "warning", finding, "Run `aan service install`, or `aan feed publish`."))
    for follower in followers.connected(ctx):
        found.append(Check("feed", "ok", f"{follower.name} follows this machine, and alerts for it."))
    return found


def _checks(remote: RemoteStatus, now: float) -> list[Check]:
    name, reachable = f"remote {remote.name}", sum(host.reachable for host in remote.hosts)
    fleet = f", where {reachable} of {len(remote.hosts)} hosts answer" if remote.kind == "nats" else ""
    found = [
        {
            "connected": Check(name, "ok", f"Following {remote.address}{fleet}."),
            "connecting": Check(name, "note", f"Connecting to {remote.address}."),
            "paused": Check(name, "error", "It is followed only while the service runs.", "Run `aan up`."),
            "unreachable": Check(
                name,
                "error",
                remote.problem,
                f"Mend the connection, or run `aan remote remove {remote.name}`.",
            ),
        }[remote.state]
    ]
    if remote.skipped and now - remote.skipped_at < RECENT:
        finding = f"{remote.skipped} skipped so far. {remote.skipped_why}"
        found.append(Check(name, "warning", finding, "Run the same version of aan on both machines."))
    for host in [host for host in remote.hosts if host.reachable and abs(host.skew) >= 60][:5]:
        way = "ahead" if host.skew > 0 else "behind"
        finding = f"The clock of {host.name} is {abs(host.skew) / 60:.0f} min {way}. Its times are corrected."
        found.append(Check(name, "note", finding))
    return found

"""Builds reports from the ledger as it stands. `ledger.catch_up` comes first."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from operator import attrgetter

from msgspec.structs import asdict

from aan.context import Context
from aan.errors import AanError
from aan.store import usage_report
from aan.usage import amounts, days, owners, waiting
from aan.usage.amounts import Amount, grouped, shares, total
from aan.usage.owners import Owner
from aan.usage.records import By, Day, Period, Report, SessionUsage, Usage, Wait

DAYS = 182
PAUSE = 5
"""Minutes between two requests that still count as one stretch of work: a tool was running."""
_SOURCE, _MODEL, _PROJECT, _DATE = map(attrgetter, ("source", "model", "project", "date"))


def build(
    ctx: Context,
    by: By = "day",
    since: date | None = None,
    until: date | None = None,
    tz: str = "",
    include_agents: bool = False,
    hosts: Collection[str] = (),
) -> Report:
    """The 182 days up to `until`, unless `since` is given. With no `hosts`, all of them."""
    return _Range(ctx, since, until, tz, include_agents, hosts).report(by)


def day(
    ctx: Context, date: date, tz: str = "", include_agents: bool = False, hosts: Collection[str] = ()
) -> Day:
    found = _Range(ctx, date, date, tz, include_agents, hosts)
    start, end = found.midnights
    report = asdict(found.report("day"))
    return Day(**report, date=date.isoformat(), starts_at=start, ends_at=end, sessions=found.sessions())


class _Range:
    """The usage and the waits of some days."""

    def __init__(
        self,
        ctx: Context,
        since: date | None,
        until: date | None,
        tz: str,
        include_agents: bool,
        hosts: Collection[str],
    ) -> None:
        self.ctx, self.include_agents, self.hosts, self.zone = ctx, include_agents, hosts, days.zone(tz)
        self.host = ctx.host
        self.until = _within_reason(until or max(days.today(ctx.clock(), self.zone), since or days.FIRST))
        self.since = _within_reason(since or self.until - timedelta(DAYS - 1))
        if self.since > self.until:
            raise AanError(f"The first day, {self.since}, is after the last, {self.until}.", "invalid_range")
        if hosts and (unknown := set(hosts) - set(known := [self.host, *usage_report.hosts(ctx.db)])):
            message = f"No usage has come from {min(unknown)!r}. The hosts are: {', '.join(known)}."
            raise AanError(message, "unknown_host")
        self.days = days.between(self.since, self.until)
        self.midnights = days.midnights(self.since, self.until, self.zone)
        remote = usage_report.host_totals(ctx.db, self.since.isoformat(), self.until.isoformat())
        every = amounts.local(ctx, self.days, self.midnights) if not hosts or self.host in hosts else []
        every += [Amount(*row) for row in remote if not hosts or row[0] in hosts]
        self.counted = [a for a in every if include_agents or a.origin == "user"]
        self.excluded = [a for a in every if not include_agents and a.origin != "user"]
        self.waits = waiting.within(ctx, self.midnights[0], self.midnights[-1], self._shows)

    def _shows(self, owner: Owner) -> bool:
        in_sight = self.include_agents or owner.origin != "agent"
        return in_sight and (not self.hosts or (owner.host or self.host) in self.hosts)

    def report(self, by: By) -> Report:
        periods = {day.isoformat(): days.period(day, by).isoformat() for day in self.days}
        counted = sorted(self.counted, key=_DATE)
        return Report(
            by=by,
            since=self.since.isoformat(),
            until=self.until.isoformat(),
            tz=days.zone_name(self.zone, self.ctx.clock()),
            periods=[
                total(
                    Period,
                    group,
                    date=start,
                    agents=shares(group, _SOURCE),
                    models=shares(group, _MODEL),
                    projects=shares(group, _PROJECT),
                )
                for start, group in grouped(counted, lambda a: periods[a.date]).items()
            ],
            days=[total(Period, group, date=day) for day, group in grouped(counted, _DATE).items()],
            totals=total(Usage, counted),
            agent_excluded=total(Usage, self.excluded),
            agents=shares(counted, _SOURCE),
            models=shares(counted, _MODEL),
            projects=shares(counted, _PROJECT),
            hosts=shares(counted, attrgetter("host")),
            waiting=waiting.summarise(
                [wait for _, wait in self.waits], self.midnights, list(periods.values())
            ),
        )

    def sessions(self) -> list[SessionUsage]:
        rows = usage_report.activity(self.ctx.db, self.midnights[0], self.midnights[-1])
        whose = owners.resolve(self.ctx.db, {row[0] for row in rows})
        seen = {
            owner.id: owner for owner in (*(o for o, _ in self.waits), *whose.values()) if self._shows(owner)
        }
        minutes: dict[str, set[int]] = defaultdict(set)
        turns: Counter[str] = Counter()
        waits: dict[str, list[Wait]] = defaultdict(list)
        for session, first, busy, count in rows:
            minutes[whose[session].id].update(first + n for n in range(busy.bit_length()) if busy >> n & 1)
            turns[whose[session].id] += count
        for owner, wait in self.waits:
            waits[owner.id].append(wait)
        used = grouped(self.counted, lambda a: a.session.id if a.session else "")
        found = [
            _session(o, used.get(key, []), turns[key], minutes[key], waits[key]) for key, o in seen.items()
        ]
        return sorted(found, key=lambda s: (min(s.activity + s.waits, default=(0, 0)), s.id))


def _session(
    owner: Owner, used: list[Amount], turns: int, minutes: set[int], waits: list[Wait]
) -> SessionUsage:
    waited = [(wait.started_at, wait.started_at + wait.seconds) for wait in waits]
    activity = _stretches(minutes)
    overlap = sum(max(0, min(b, d) - max(a, c)) for a, b in activity for c, d in waited)
    return total(
        SessionUsage,
        used,
        **{name: getattr(owner, name) for name in ("id", "source", "session_id", "title", "project")},
        origin=owner.origin or "user",
        models=[share.name for share in shares(used, _MODEL)],
        turns=turns,
        activity=activity,
        waits=waited,
        active_seconds=round(max(0.0, sum(end - start for start, end in activity) - overlap), 3),
        waited_seconds=round(sum(wait.seconds for wait in waits), 3),
    )


def _stretches(minutes: Iterable[int]) -> list[tuple[float, float]]:
    found: list[tuple[float, float]] = []
    for minute in sorted(minutes):
        start = found.pop()[0] if found and minute * 60 - found[-1][1] < PAUSE * 60 else minute * 60.0
        found.append((start, (minute + 1) * 60.0))
    return found


def _within_reason(day: date) -> date:
    """People write year 1 or 9999 for "everything", and Windows has no local time before 1970."""
    return min(max(day, days.FIRST), days.LAST)

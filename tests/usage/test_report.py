"""Periods, time zones, origins, waits and other hosts."""

from datetime import date

import msgspec
import pytest
from msgspec.structs import replace

from aan.core.observations import Facts, Observation
from aan.core.sessions import session_key
from aan.errors import AanError
from aan.inbox import changes, listing, marks
from aan.store import sessions as inbox
from aan.usage import charts, hosts, report
from aan.usage.records import DailyTotals, Usage
from tests.support.spending import DAY, NOON, built, epoch, prompt, reply, sessions, spent, transcript, write
from tests.usage import sample

S1 = session_key("claude", "s1")


def wait(ctx, start, seconds, session="s1", project="/work/app"):
    def say(at, kind, **fields):
        return Observation(at, kind, "hook", "claude", session, **fields)

    facts = Facts(project=project, title=f"Title of {session}")
    asked = say(start, "ask", value="permission", ref=f"r{start}")
    changes.observe(
        ctx, [say(start - 1, "turn", facts=facts), asked, say(start + seconds, "answer", ref=asked.ref)]
    )


@pytest.mark.parametrize(
    ("zone", "before", "after"),
    [
        ("America/Los_Angeles", "2026-03-03T07:59:59Z", "2026-03-03T08:00:00Z"),
        ("Asia/Kolkata", "2026-03-02T18:29:59Z", "2026-03-02T18:30:00Z"),
        ("Asia/Kathmandu", "2026-03-02T18:14:59Z", "2026-03-02T18:15:00Z"),
        ("Pacific/Chatham", "2026-03-02T10:14:59Z", "2026-03-02T10:15:00Z"),
        ("-03:30", "2026-03-03T03:29:59Z", "2026-03-03T03:30:00Z"),
    ],
)
def test_midnight_is_exact_in_any_zone(ctx, home, zone, before, after):
    write(transcript(home), reply("m1", 1, before), reply("m2", 2, after))
    assert [(p.date, p.output) for p in built(ctx, tz=zone).periods] == [("2026-03-02", 1), ("2026-03-03", 2)]


def test_two_in_the_morning_utc_is_the_day_before_in_los_angeles_in_filter_and_grouping(user, home):
    write(transcript(home), reply("m1", at="2026-03-03T02:00:00Z"))
    second = ("report", "--since", "2026-03-02", "--until", "2026-03-02")
    for found in (
        user.json(*second, "--tz", "America/Los_Angeles"),
        user.json(*second, env={"TZ": "America/Los_Angeles"}),
    ):
        assert [period["date"] for period in found["periods"]] == ["2026-03-02"]
    assert user.json("report", "--since", "2026-03-03", "--tz", "America/Los_Angeles")["periods"] == []


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/London", date(2026, 3, 29), 23),
        ("Europe/London", date(2026, 10, 25), 25),
        ("America/Santiago", date(2026, 9, 6), 23),
    ],
)
def test_a_day_is_as_long_as_its_clocks_make_it(ctx, zone, day, hours):
    found = report.day(ctx, day, zone)
    assert found.ends_at - found.starts_at == hours * 3600


def test_weeks_start_on_monday_and_every_split_adds_up(ctx, home):
    write(transcript(home), reply("m1", 1, "2026-02-28T12:00:00Z"), reply("m2", 2, "2026-03-01T12:00:00Z"))
    write(
        transcript(home, "s2"), reply("m3", 4, "2026-03-02T12:00:00Z", "claude-haiku-4-5", cwd="/work/docs")
    )
    assert [(p.date, p.output) for p in built(ctx, by="week").periods] == [
        ("2026-02-23", 3),
        ("2026-03-02", 4),
    ]
    found = built(ctx, by="month")
    assert [(p.date, p.output) for p in found.periods] == [("2026-02-01", 1), ("2026-03-01", 6)]
    assert [(s.name, s.output) for s in found.periods[1].projects] == [("/work/docs", 4), ("/work/app", 2)]
    for parts in (found.days, found.agents, found.models, found.projects, found.hosts):
        assert sum(part.tokens for part in parts) == found.totals.tokens
        assert sum(part.cost_usd for part in parts) == pytest.approx(found.totals.cost_usd)


def test_the_default_is_the_last_182_days(user, home):
    write(transcript(home), reply("m1", 1, "2025-09-02T23:59:00Z"), reply("m2", 2, "2025-09-03T00:00:00Z"))
    found = built(user.context(clock=lambda: epoch(NOON)), since=None, until=None)
    assert (found.since, found.until, found.totals.output) == ("2025-09-03", "2026-03-03", 2)
    weeks = charts.heat_map(found)
    assert [len(week) for week in weeks] == [7] * 26
    assert [cell and cell.day.date for cell in weeks[-1][:3]] == ["2026-03-02", "2026-03-03", None]
    assert [day.date[-2:] for day in charts.trend(found)] == ["25", "26", "27", "28", "01", "02", "03"]


def test_an_override_applies_to_past_usage_and_outlives_the_sessions_row(ctx, home):
    write(transcript(home), prompt(), reply("m1"))
    write(transcript(home).with_suffix("") / "subagents/agent-1.jsonl", reply("m2", cwd="/tmp"))
    spent(ctx)
    listing.refresh(ctx)
    marks.set_origin(ctx, S1, "agent")
    assert (built(ctx).totals.output, built(ctx).agent_excluded.output) == (0, 20)
    inbox.delete(ctx.db, [S1])
    assert (built(ctx).totals.output, built(ctx).agent_excluded.output) == (0, 20)
    included = built(ctx, include_agents=True)
    assert (included.totals.output, included.agent_excluded) == (20, Usage())
    assert [project.name for project in included.projects] == ["/work/app"]


def test_a_folder_rule_reaches_sessions_that_the_inbox_has_forgotten(ctx, home):
    write(transcript(home, "old"), reply("m1", cwd="/work/app/sub", entrypoint="sdk-cli"))
    write(transcript(home, "other"), reply("m2", cwd="/work/application", entrypoint="sdk-cli"))
    assert spent(ctx)[2] == 0
    inbox.set_folder_origin(ctx.db, "/work/app", "user")
    assert spent(ctx)[2] == 10


def test_an_origin_declared_to_a_hook_counts_without_the_service(user, ctx, home):
    write(transcript(home), reply("m1"))
    user.hook("claude", "UserPromptSubmit", env={"SESSION_MANAGER_ORIGIN": "agent"})
    assert built(ctx).agent_excluded.output == 10


def test_a_day_lists_its_sessions_with_turns_and_real_activity(ctx, home):
    lines = [prompt(at="2026-03-03T09:00:10Z"), reply("m1", at="2026-03-03T09:00:20Z")]
    lines += [prompt("<command-name>/model", "2026-03-03T09:01:00Z"), reply("m2", at="2026-03-03T09:04:00Z")]
    lines += [prompt("More", "2026-03-03T15:14:00Z"), reply("m3", at="2026-03-03T15:16:00Z")]
    write(transcript(home), *lines, reply("m4", at="2026-03-04T09:00:00Z"))
    session = sessions(ctx)["s1"]
    nine = epoch("2026-03-03T09:00:00Z")
    assert (session.id, session.title, session.turns, session.output) == (S1, "Fix the parser", 2, 30)
    assert [((a - nine) / 60, (b - nine) / 60) for a, b in session.activity] == [(0, 5), (374, 377)]
    assert session.active_seconds == 8 * 60


def test_waits_are_split_at_midnight_and_summed_by_project(ctx):
    wait(ctx, epoch("2026-03-03T23:50:00Z"), 1800)
    wait(ctx, epoch(NOON), 45, "s2", "/work/docs")
    wait(ctx, epoch(NOON), 9999, "robot")
    marks.set_origin(ctx, session_key("claude", "robot"), "agent")
    waiting = built(ctx).waiting
    assert (waiting.seconds, waiting.count) == (1845, 2)
    assert [(w.name, w.seconds, w.count) for w in waiting.periods] == [
        ("2026-03-03", 645, 2),
        ("2026-03-04", 1200, 0),
    ]
    assert [(w.name, w.seconds) for w in waiting.projects] == [("/work/app", 1800), ("/work/docs", 45)]
    assert [(w.title, w.need, w.seconds) for w in waiting.longest[:1]] == [
        ("Title of s1", "permission", 1800)
    ]
    assert {name: s.waited_seconds for name, s in sessions(ctx).items()} == {"s1": 600, "s2": 45}
    inbox.delete(ctx.db, [S1, session_key("claude", "robot")])
    assert built(ctx).waiting.projects == waiting.projects


@pytest.fixture
def totals(user, home):
    """As another host sends them."""
    write(
        home / "far/projects/p/s1.jsonl",
        reply("m1"),
        reply("m2", at="2026-03-04T12:00:00Z", model="home-made"),
    )
    write(home / "far/projects/p/s2.jsonl", reply("m3", entrypoint="sdk-cli"))
    far = user.context(database_path=str(home / "far/state.db"))
    far.variables["CLAUDE_CONFIG_DIR"] = str(home / "far")
    built(far)
    assert [total.date for total in hosts.export(far, date(2026, 3, 4), "UTC").totals] == ["2026-03-04"]
    return msgspec.json.decode(msgspec.json.encode(hosts.export(far, tz="UTC")), type=DailyTotals)


def test_another_hosts_totals_are_included_once_and_can_be_picked_out(ctx, home, totals):
    write(transcript(home), reply("here", 5))
    hosts.accept(ctx, "far", totals)
    hosts.accept(ctx, "far", totals)
    found = built(ctx)
    assert {host.name: host.output for host in found.hosts} == {"far": 20, ctx.host: 5}
    assert (found.agent_excluded.output, found.totals.unpriced_tokens) == (10, 1130)
    assert [spent(ctx, hosts=[name])[2] for name in ("far", ctx.host)] == [20, 5]
    assert report.day(ctx, DAY, "UTC", hosts=["far"]).sessions == []
    assert [total.output for total in hosts.export(ctx).totals] == [5]
    hosts.accept(ctx, "far", DailyTotals("2026-03-04", [], totals.ledger))
    assert spent(ctx, hosts=["far"])[2] == 10
    hosts.forget(ctx, "far")
    with pytest.raises(AanError, match="No usage has come from 'far'"):
        built(ctx, hosts=["far"])


@pytest.mark.parametrize(
    ("session", "zone", "output"), [("new", "UTC", 27), ("s1", "UTC", 7), ("s1", "+14:00", 7)]
)
def test_a_rebuilt_host_adds_to_its_old_totals_unless_it_reads_the_same_sessions(
    ctx, user, home, totals, session, zone, output
):
    write(home / f"again/projects/p/{session}.jsonl", reply("m9", 7))
    again = user.context(database_path=str(home / "again/state.db"))
    again.variables["CLAUDE_CONFIG_DIR"] = str(home / "again")
    built(again)
    hosts.accept(ctx, "far", totals)
    hosts.accept(ctx, "other", totals)
    sent = hosts.export(again, tz=zone)
    for _ in range(2):
        hosts.accept(ctx, "far", replace(sent, since=sent.totals[0].date))
        assert (spent(ctx, hosts=["far"])[2], spent(ctx, hosts=["other"])[2]) == (output, 20)


def test_a_rebuilt_host_that_reads_one_old_session_keeps_what_the_others_used(ctx, user, home):
    def send(ledger, *names):
        for name in names:
            write(home / f"{ledger}/projects/p/{name}.jsonl", *(reply(*pair) for pair in used[name]))
        far = user.context(database_path=str(home / ledger / "state.db"))
        far.variables["CLAUDE_CONFIG_DIR"] = str(home / ledger)
        built(far)
        for _ in range(2):
            hosts.accept(ctx, "far", hosts.export(far, tz="UTC"))
        return built(ctx, hosts=["far"]).totals

    used = {
        "kept": [("m1", 1)],
        "purged": [("m2", 20)],
        "restored": [("m3", 300)],
        "kept/subagents/agent-1": [("m4", 4000)],
    }
    before = send("old", *used)
    assert before.output == 4321
    for name in ("kept", "kept/subagents/agent-1", "restored"):
        assert send("new", name) == before
    assert send("newer", "kept", "kept/subagents/agent-1", "restored") == before == send("newer", "purged")


@pytest.mark.parametrize(
    "fault",
    [{"date": "soon"}, {"date": "1960-01-01"}, {"input": -1}, {"cache": 2**70}, {"cost_usd": float("inf")}],
)
def test_nonsense_from_another_host_is_refused_whole(ctx, totals, fault):
    hosts.accept(ctx, "far", totals)
    with pytest.raises(AanError, match="usage from far was refused"):
        hosts.accept(ctx, "far", DailyTotals(totals.since, [replace(totals.totals[0], **fault)]))
    assert spent(ctx)[2] == 20


def test_the_sample_fills_the_heat_map_with_priced_usage(ctx):
    sample.fill(ctx)
    found = report.build(ctx)
    assert {cell.level for week in charts.heat_map(found) for cell in week if cell} == {0, 1, 2, 3, 4}
    assert found.totals.cost_usd > 0 == found.totals.unpriced_tokens


@pytest.mark.parametrize(
    ("number", "text"),
    [(0, "0"), (999, "999"), (1000, "1.00K"), (999_999, "1.00M"), (12_345_678_901, "12.3B")],
)
def test_counts_have_three_figures(number, text):
    assert charts.count(number) == text

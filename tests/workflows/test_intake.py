import hashlib
import sqlite3

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aan.core.events import OUTCOMES, STATUSES
from aan.errors import AanError
from aan.inbox import listing, marks
from aan.store import outbox, replies
from aan.workflows import intake, requests, status, upkeep
from tests.support.events import Producer, encode, report, request, resolution

NEEDED, CLEARED = "Human input needed", "Human-input request cleared"
REFERENCE = hashlib.sha256(b"deploy").hexdigest()[:12]
QUESTION = {"kind": "question", "steps": ["Choose"], "reply_prompt": "Which?"}


@pytest.fixture
def producer(user):
    return Producer(user)


def revisions(producer):
    return {r["request_id"]: r["revision"] for r in producer.task()["pending_requests"]}


def pending(producer):
    return listing.page(producer.ctx, listing.Query()).sessions


def test_a_request_creates_its_task_and_queues_one_notice(producer):
    answer = producer.emit(request(summary="Approve it", action=QUESTION, independent_work=True))
    assert answer == {"accepted": True, "duplicate": False, "queued": 1}
    assert producer.titles() == [NEEDED]
    assert producer.task() == {
        "task_id": "deploy",
        "reference": REFERENCE,
        "status": "waiting",
        "independent_work": True,
        "summary": "Approve it",
        "action_url": "",
        "observed_at": producer.now,
        "stale": False,
        "pending_requests": [
            {
                "request_id": "r1",
                "request_reference": hashlib.sha256(b'["deploy","r1"]').hexdigest()[:24],
                "revision": 1,
                "summary": "Approve it",
                "action_url": "",
                "opened_at": producer.now,
                "updated_at": producer.now,
                "action": QUESTION | {"completion_hint": ""},
            }
        ],
    }


def test_a_duplicate_has_no_effect_even_on_staleness(producer):
    first = request()
    producer.emit(first)
    producer.now += 301
    assert producer.emit(first) == {"accepted": True, "duplicate": True, "queued": 0}
    assert producer.task()["stale"]
    assert pending(producer)[0].stale


@pytest.mark.parametrize("make", [request, lambda: report("running")])
def test_a_heartbeat_keeps_a_task_fresh_in_silence(producer, make):
    producer.emit(make())
    producer.now += 300
    assert not producer.task()["stale"]
    assert producer.emit(make()) == {"accepted": True, "duplicate": False, "queued": 0}
    producer.now += 300
    assert not producer.task()["stale"]
    assert len(producer.titles("pending", "superseded")) == 1


def test_a_task_that_has_ended_is_never_stale(producer):
    producer.emit(report("completed"))
    producer.now += 9999
    assert not producer.task()["stale"]


@pytest.mark.parametrize(
    ("earlier", "refused", "code"),
    [
        ([request(event_id="e")], report("blocked", event_id="e", task_id="other"), "event_id_conflict"),
        ([report("completed")], request(), "task_already_terminal"),
        ([report("failed")], report("running"), "task_already_terminal"),
        ([request(), resolution()], request(), "request_already_resolved"),
        ([], resolution(), "unknown_request"),
        ([request(task_id="other")], resolution(), "unknown_request"),
        ([request(), resolution()], resolution(outcome="cancelled"), "resolution_conflict"),
        *(([request()], report(s), "pending_human_requests") for s in ("running", "unknown", "completed")),
    ],
)
def test_a_contradiction_is_refused_and_leaves_no_trace(producer, earlier, refused, code):
    for event in earlier:
        producer.emit(event)
    before = list(producer.ctx.db.iterdump())
    with pytest.raises(AanError) as caught:
        producer.emit(refused)
    assert caught.value.code == code
    assert list(producer.ctx.db.iterdump()) == before


@pytest.mark.parametrize(
    "change", [{"summary": "New"}, {"action": QUESTION}, {"status": "blocked"}, {"independent_work": True}]
)
def test_a_changed_request_gains_a_revision_and_replaces_its_notice(producer, change):
    producer.emit(request())
    assert producer.emit(request(**change))["queued"] == 1
    assert revisions(producer) == {"r1": 2}
    assert producer.titles() == producer.titles("superseded") == [NEEDED]


def test_a_change_of_state_revises_every_pending_request(producer):
    assert producer.emit(request("a"), request("b"))["queued"] == 1
    assert producer.emit(request("c", status="blocked"))["queued"] == 3
    assert producer.emit(report("waiting"))["queued"] == 3
    assert list(revisions(producer).items()) == [("a", 3), ("b", 3), ("c", 2)]
    assert producer.titles() == [NEEDED] * 3
    producer.emit(report("waiting", summary="Still"))
    assert producer.titles() == [NEEDED] * 3 + ["Agent task: waiting"]


def test_the_last_resolution_leaves_the_status_unknown(producer):
    producer.emit(*(request(name, summary="Look", independent_work=True) for name in "ab"), resolution("a"))
    task = producer.task()
    assert (task["status"], task["independent_work"], task["summary"]) == ("waiting", True, "")
    assert producer.titles() == [NEEDED, CLEARED]
    producer.emit(resolution("b"))
    task = producer.task()
    assert (task["status"], task["independent_work"], task["pending_requests"]) == ("unknown", False, [])
    assert producer.emit(resolution("b")) == {"accepted": True, "duplicate": False, "queued": 0}
    assert not pending(producer)


def test_news_supersedes_a_status_notice_but_never_a_cleared_one(producer):
    producer.emit(report("unknown"), report("running"), request(), resolution(), report("completed"))
    assert producer.titles() == [CLEARED, "Agent task: completed"]
    assert producer.titles("superseded") == ["Agent task: unknown", "Agent task: running", NEEDED]


@pytest.mark.parametrize("end", ["failed", "cancelled"])
def test_a_task_can_give_up_with_requests_open(producer, end):
    producer.emit(request("a"), request("b"), report(end))
    assert (producer.task()["status"], revisions(producer)) == (end, {})
    assert producer.titles() == [f"Agent task: {end}"]
    assert producer.emit(resolution("a"))["queued"] == 0
    assert [row.state for row in pending(producer)] == ["failed"] * (end == "failed")


def test_a_reply_outlives_a_change_of_state_but_not_of_the_question(producer):
    reference = requests.reference("deploy", "r1")
    producer.emit(request(action=QUESTION))
    replies.add(producer.ctx.db, "deploy", "r1", 1, reference, "The first", producer.now)
    producer.emit(report("blocked"))
    asked = requests.Request("deploy", "r1", 2, 1, True, "Which?")
    assert (
        requests.awaiting_reply(producer.ctx) == [requests.by_reference(producer.ctx, reference)] == [asked]
    )
    assert replies.totals(producer.ctx.db) == {"pending_unverified": 1}
    producer.emit(request(action=QUESTION | {"reply_prompt": "When?"}))
    assert replies.totals(producer.ctx.db) == {"obsolete": 1}
    producer.emit(resolution())
    assert not requests.by_reference(producer.ctx, reference).pending
    assert not requests.awaiting_reply(producer.ctx)


def test_a_task_is_a_row_of_the_inbox_under_its_reference(producer):
    producer.emit(request(summary="Approve it", action=QUESTION))
    (row,) = pending(producer)
    assert (row.id, row.source, row.title, row.need) == (
        REFERENCE,
        "workflow",
        "Approve it (deploy)",
        "question",
    )
    session, revision = listing.find(producer.ctx, REFERENCE[:6])
    marks.acknowledge(producer.ctx, [(session.id, revision)])
    producer.emit(request(summary="Approve it", action=QUESTION))
    assert not pending(producer)
    assert revisions(producer) == {"r1": 1}
    producer.emit(request(summary="Approve this instead"))
    assert pending(producer)[0].revision == revision + 1


@pytest.mark.parametrize("state", STATUSES)
def test_only_an_end_or_a_stall_is_unread(producer, state):
    producer.emit(report(state))
    assert bool(pending(producer)) == (state in ("waiting", "blocked", "completed", "failed"))


def test_a_failure_in_storage_keeps_nothing_and_frees_the_id(producer):
    first = request()
    producer.ctx.db.execute(
        "CREATE TRIGGER full BEFORE INSERT ON sessions BEGIN SELECT raise(FAIL, 'full'); END"
    )
    with pytest.raises(sqlite3.Error):
        producer.emit(first)
    assert (status.report(producer.ctx)["tasks"], producer.titles()) == ([], [])
    producer.ctx.db.execute("DROP TRIGGER full")
    assert producer.emit(first) == {"accepted": True, "duplicate": False, "queued": 1}


def test_a_batch_is_one_commit_that_is_flushed_to_the_disk(producer):
    batch = [intake.parse(producer.ctx, encode(request(task_id=f"t{n}"))) for n in range(5)]
    statements = []
    producer.ctx.db.set_trace_callback(statements.append)
    intake.store(producer.ctx, batch)
    marked = [s for s in statements if s.startswith(("PRAGMA synchronous =", "COMMIT"))]
    assert marked == ["PRAGMA synchronous = FULL", "COMMIT", "PRAGMA synchronous = 1"]


NAMES = {"task_id": st.sampled_from("xy"), "event_id": st.integers(0, 40).map(str)}
EVENTS = st.one_of(
    st.builds(request, st.sampled_from("ab"), status=st.sampled_from(["waiting", "blocked"]), **NAMES),
    st.builds(resolution, st.sampled_from("ab"), st.sampled_from(OUTCOMES[:2]), **NAMES),
    st.builds(report, st.sampled_from(STATUSES), summary=st.sampled_from(["", "s"]), **NAMES),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EVENTS, min_size=6, max_size=25))
def test_events_give_the_same_result_together_as_one_by_one(producer, events):
    ctx = producer.ctx
    batch = [intake.parse(ctx, encode(fields)) for fields in events]

    def outcome(batches):
        ctx.db.execute("BEGIN")
        try:
            results = [getattr(r, "code", r) for part in batches for r in intake.store(ctx, part)]
            tasks = sorted(status.report(ctx)["tasks"], key=lambda task: task["task_id"])
            assert producer.titles().count(NEEDED) == sum(len(task["pending_requests"]) for task in tasks)
            rows = {(row.id, row.state, row.open_requests) for row in pending(producer)}
            return results, tasks, rows, outbox.recent(ctx.db)
        finally:
            ctx.db.rollback()

    assert outcome([batch]) == outcome([[event] for event in batch])


def test_silent_tasks_expire_with_their_requests_notices_and_ids(user, producer):
    user.configure('keep_sessions = "10d"')
    old = request()
    producer.emit(old)
    producer.now += 9 * 86400
    producer.emit(report("running", task_id="recent"))
    assert "aan emit --cancel deploy" in upkeep.checks(producer.ctx)[-1].fix
    producer.now += 2 * 86400
    upkeep.prune(producer.ctx)
    assert [task["task_id"] for task in status.report(producer.ctx)["tasks"]] == ["recent"]
    assert (pending(producer), producer.titles()) == ([], ["Agent task: running"])
    assert requests.by_reference(producer.ctx, requests.reference("deploy", "r1")) is None
    assert producer.emit(old) == {"accepted": True, "duplicate": False, "queued": 1}


@pytest.mark.parametrize(
    ("variables", "level", "fix"),
    [
        ({"AAN_WEBHOOK_TOKEN": "short"}, "error", "32 to 1024"),
        ({"AAN_ACTION_HOSTS": "github.com,https://example.com"}, "warning", "bare"),
        ({"AAN_INCLUDE_SUMMARY": "true"}, "warning", "AAN_INCLUDE_SUMMARY=1"),
    ],
)
def test_the_doctor_names_the_fix_for_a_bad_setting(user, variables, level, fix):
    (check,) = [check for check in upkeep.checks(Producer(user, **variables).ctx) if check.level != "ok"]
    assert check.level == level
    assert fix in check.fix

"""Retries, dead deliveries, leases and retention."""

import json
import os
import signal
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.channels.protocol import ChannelError
from aan.delivery import courier, planning, sending, trouble, upkeep
from aan.errors import AanError
from aan.store import health, notices, outbox
from aan.system import processes
from tests.support.outside import wait_until

ASK = {"tool_name": "Bash", "tool_input": {"command": "ls"}}


@pytest.fixture
def overdue(desk, mail):
    """A request whose email is due."""
    desk.use("stdout,email", mail.env)
    desk.key = desk.ask()
    desk.work()
    desk.now += 121
    return desk


def test_a_passing_error_is_retried_with_the_same_message_id(overdue, mail):
    mail.answers.append("451 later")
    assert overdue.work() == {"retrying": 1}
    assert overdue.work(after=4.9) == {}
    assert overdue.work(after=1.2) == {"accepted": 1}
    (row,) = overdue.rows("email")
    assert (row.attempts, row.evidence, row.last_error) == (2, "smtp_accepted", "")
    assert len({message["Message-ID"] for message in mail.offered}) == 1


def test_a_dead_delivery_shows_everywhere_until_it_is_retried(overdue, mail, user):
    mail.answers += ["550 no", "550 no"]
    assert overdue.work() == {"dead": 1}
    assert overdue.titles[1:] == ["aan cannot deliver to email"]
    overdue.ask("second")
    assert overdue.work(after=121) == {"accepted": 1, "dead": 1}
    assert overdue.titles.count("aan cannot deliver to email") == 1

    (problem,) = health.problems(overdue.ctx.db)
    assert problem.part == "channel email" and "smtp_data_rejected" in problem.problem
    assert "smtp_data_rejected" in user.run("doctor", status=1).stdout
    assert "smtp_data_rejected" in (inbox := user.run("inbox")).stdout + inbox.stderr
    assert user.json("status")["delivery_totals"]["dead"] == 2
    assert "Not delivered (smtp_data_rejected)" in user.run("why", overdue.key).stdout

    overdue.answer("second")
    assert sending.retry_dead(overdue.ctx) == 1
    assert overdue.work() == {"accepted": 1}
    assert not health.problems(overdue.ctx.db)


def test_retrying_a_delivery_that_is_not_dead_is_refused(overdue):
    with pytest.raises(AanError, match="Delivery 1 is not dead"):
        sending.retry_dead(overdue.ctx, [1])


def test_a_night_offline_loses_nothing_that_is_still_relevant(overdue, mail):
    mail.stop()
    overdue.ask("answered")
    for _ in range(20):
        overdue.work(after=1805)
    assert [(row.state, row.attempts) for row in overdue.rows("email")] == [("pending", 0)] * 2
    assert "keeps trying" in health.problems(overdue.ctx.db)[0].problem
    overdue.answer("answered")
    mail.start()
    assert overdue.work(after=73) == {"accepted": 1}
    first, second = mail.messages[0].get_content().splitlines()
    assert first.startswith("Delayed: this was queued 9h ago") and second == f"aan open {overdue.key}"
    assert not health.problems(overdue.ctx.db)


def test_a_backlog_is_one_digest_for_each_channel_but_stdout(desk, mail):
    desk.use("stdout,email", mail.env)
    keys = [desk.finish(f"done{n}", after=61) for n in range(5)] + [desk.ask("asks")]
    assert desk.work(after=121) == {"accepted": 12}
    (digest,) = mail.messages
    lines = digest.get_content().splitlines()
    assert digest["Subject"] == "6 sessions need you" and len(desk.titles) == 6
    assert lines[0] == f"Claude Code: Needs permission · aan open {keys[-1]}"
    assert {line[-12:] for line in lines} == set(keys)


def test_a_message_that_is_answered_while_it_is_being_sent_is_not_retried(overdue, mail):
    mail.hang()
    mail.answers.append("451 later")
    counts = []
    worker = threading.Thread(target=lambda: counts.append(overdue.work()))
    worker.start()
    wait_until(lambda: mail.offered)
    overdue.answer()
    mail.hang(False)
    worker.join()
    assert counts == [{"superseded": 1}]
    assert overdue.work(after=600) == {}


def test_a_producer_without_mail_settings_leaves_the_email_of_others_alone(user, mail):
    event = {"version": 1, "type": "human_input_required", "request_id": "r"}
    theirs, mine = (json.dumps({**event, "event_id": name, "task_id": name}) for name in ("theirs", "mine"))
    user.run("--channels", "email", "emit", "--queue-only", input=theirs, env=mail.env)
    assert json.loads(user.run("emit", input=mine).stdout)["delivery"]["accepted"] == 1
    assert user.json("worker")["dead"] == 0
    service = user.serve()
    user.hook("claude", "Stop")
    wait_until(lambda: "Finished" in service.output)
    assert user.json("worker", env=mail.env) == {"accepted": 1, "retrying": 0, "dead": 0, "superseded": 0}
    assert len(mail.messages) == 1


def test_a_worker_that_is_killed_in_mid_send_loses_nothing(user, mail):
    user.configure('channels = ["email"]\nescalate_after = 0')
    user.hook("claude", "PermissionRequest", **ASK)
    mail.hang()
    worker = user.start("aan", "worker", "--watch", env=user.env | mail.env)
    wait_until(lambda: mail.offered)
    assert user.json("worker", env=mail.env)["accepted"] == 0, "the lease is still the first worker's"
    worker.kill()
    worker.wait()
    mail.hang(False)
    assert user.json("worker", env=mail.env)["accepted"] == 1
    assert mail.offered[0]["Message-ID"] == mail.messages[-1]["Message-ID"]


def test_each_request_of_a_workflow_gets_its_own_email_once(desk, mail, user):
    desk.use("stdout,email", mail.env, settings="escalate_after = 0")
    action = {"kind": "question", "steps": ["Choose"], "reply_prompt": "Which?"}
    for n in range(5):
        event = {"version": 1, "type": "human_input_required", "task_id": "t", "action": action}
        event |= {"event_id": f"e{n}", "request_id": f"r{n}"}
        user.run("--include-action", "emit", "--queue-only", input=json.dumps(event))
        if n in (0, 4):
            desk.now = time.time()
            desk.work()
    references = [message["X-AAN-Request-Reference"] for message in mail.messages]
    assert len(references) == len(set(references)) == 5


def test_a_lease_runs_out_when_its_holder_is_frozen_and_not_for_ever(desk, user):
    frozen = user.sleeper()
    holder = f"{frozen.pid} {processes.start_of(frozen.pid)}"
    desk.finish()
    (key,) = planning.plan(desk.ctx)
    for _ in range(courier.MOST_LAPSES):
        outbox.lease(desk.ctx.db, [key], holder, desk.now + courier.LEASE)
        desk.now += 59
        assert courier.recover(desk.ctx)
        desk.now += 2
        assert not courier.recover(desk.ctx)
    assert [(row.state, row.last_error) for row in desk.rows("stdout")] == [("dead", "delivery_interrupted")]


def test_an_unreadable_message_dies_alone(desk):
    outbox.enqueue(desk.ctx.db, "task", "stdout", b"{", desk.now)
    outbox.enqueue(desk.ctx.db, "task", "pigeon", b"{}", desk.now)
    desk.finish()
    assert desk.work() == {"accepted": 1, "dead": 2}


@given(st.integers(1, trouble.MOST_ATTEMPTS - 1), st.floats(0, 1e6), st.floats(0, 1))
def test_waits_double_up_to_a_cap_and_being_offline_is_never_final(attempts, age, jitter):
    wait = trouble.backoff(ChannelError("smtp_timeout"), attempts, age, jitter)
    base = min(900, 5 * 2 ** (attempts - 1))
    assert base <= wait <= base * 1.2
    assert 5 <= trouble.backoff(ChannelError("x", offline=True), 10**6, age, jitter) <= 72
    assert trouble.backoff(ChannelError("x", permanent=True), attempts, age, jitter) is None
    assert trouble.backoff(ChannelError("x"), trouble.MOST_ATTEMPTS, age, jitter) is None


def test_old_history_goes_and_what_still_matters_stays(overdue, mail):
    overdue.work()
    mail.stop()
    done, waiting = overdue.finish("done"), overdue.finish("waiting", after=61)
    overdue.work(after=121)
    overdue.start("done")
    overdue.now += 31 * 86400
    upkeep.prune(overdue.ctx)
    db = overdue.ctx.db
    kept = {(row.session, row.channel, row.state) for row in outbox.recent(db)}
    assert kept == {(overdue.key, "email", "accepted"), (waiting, "email", "pending")}
    assert not notices.decisions(db, done) and notices.open_for(db, overdue.key)


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_the_watching_worker_catches_up_plans_and_reports_only_passes_that_did_something(user, tmp_path):
    log = tmp_path / "out"
    with log.open("w") as out:
        worker = user.start("aan", "worker", "--watch", stdout=out)
    user.hook("claude", "Stop")
    wait_until(lambda: "accepted" in log.read_text())
    worker.send_signal(signal.SIGTERM)
    assert worker.wait(20) == 0
    title, *_, counts = log.read_text().splitlines()
    assert title == "Claude Code: Finished" and log.read_text().count("accepted") == 1
    assert json.loads(counts) == {"accepted": 1, "retrying": 0, "dead": 0, "superseded": 0}

import io

import pytest

from aan.core.tasks import request_reference, task_reference
from aan.delivery import planning, sending
from aan.store import outbox
from aan.workflows import intake
from tests.support.events import Producer, encode, report, request, resolution
from tests.support.outside import wait_until

REFERENCE = task_reference("deploy")
EVERYWHERE = {"AAN_CHANNELS": "stdout,desktop,email,push", "AAN_ACTION_HOSTS": "other.test, Example.com"}
DETAILED = {
    "summary": "Private summary",
    "action_url": "https://example.com/task-list/",
    "action": {
        "kind": "question",
        "steps": ["Private step", "Another\r\nBcc: x"],
        "reply_prompt": "Private prompt",
        "completion_hint": "Private hint",
    },
}


def messages(user, **variables):
    producer = Producer(user, **EVERYWHERE, **variables)
    assert producer.emit(request(**DETAILED))["queued"] == 4
    return dict(producer.messages())


def printed(producer):
    out = io.StringIO()
    planning.plan(producer.ctx)
    sending.deliver_due(producer.ctx, out=out)
    return out.getvalue()


def test_notices_are_generic_and_only_the_desktop_names_the_task(user):
    sent = messages(user, AAN_INCLUDE_SUMMARY="true")
    for channel, message in sent.items():
        assert "Private" not in message.body
        assert ("deploy" in message.body) == (channel == "desktop")
        assert REFERENCE in message.body
        assert "https://example.com/task-list/" in message.body
        assert not message.reply_reference
    assert "2027-01-15 08:00:00 UTC" in sent["stdout"].body
    assert sent["stdout"].title == "Human input needed"
    assert sent["email"].title == f"Human input needed [{REFERENCE}]"


def test_the_summary_is_an_opt_in(user):
    for message in messages(user, AAN_INCLUDE_SUMMARY="1").values():
        assert message.body.count("Private") == message.body.count("Private summary") == 1


def test_the_steps_are_an_opt_in_for_email_alone(user):
    sent = messages(user, AAN_INCLUDE_ACTION="1")
    email, reference = sent.pop("email"), request_reference("deploy", "r1")
    assert {"1. Private step", "2. Another Bcc: x", f"AAN-REPLY {reference} 1"} <= set(email.body.split("\n"))
    assert all(text in email.body for text in ("Private prompt", "Private hint", "Never send a password"))
    assert "Private summary" not in email.body
    assert (email.reply_reference, email.reply_revision, len(email.key)) == (reference, 1, 64)
    assert not any("Private" in message.body or message.reply_reference for message in sent.values())


def test_a_notice_that_waited_over_five_minutes_says_so_first(user):
    producer = Producer(user)
    producer.emit(request())
    assert printed(producer).split("\n")[1].startswith("Task reference")
    producer.emit(request("r2"))
    producer.now += 301
    assert printed(producer).split("\n")[2].startswith("Task reference")


def test_a_worker_with_channels_adopts_the_notices_of_a_producer_with_none(user):
    Producer(user).emit(request("a"), request("b"), resolution("b"))
    Producer(user, AAN_CHANNELS="stdout").emit(report("failed", task_id="chose-stdout"))
    worker = Producer(user, AAN_CHANNELS="email")
    intake.adopt(worker.ctx)
    intake.adopt(worker.ctx)
    assert [(channel, message.title.split(" [")[0]) for channel, message in worker.messages()] == [
        ("stdout", "Agent task: failed"),
        ("email", "Human input needed"),
        ("email", "Human-input request cleared"),
    ]
    Producer(user).emit(resolution("a"))
    assert not any("needed" in title for title in worker.titles())


def test_a_running_service_adopts_them_too(user):
    user.serve("--channels", "email", "serve")
    ctx = user.context()
    intake.accept(ctx, encode(request()))
    wait_until(lambda: "email" in {row.channel for row in outbox.recent(ctx.db)})


def test_old_notices_are_not_adopted(user):
    Producer(user).emit(report("completed"))
    worker = Producer(user, AAN_CHANNELS="email")
    worker.now += 2 * 86400
    intake.adopt(worker.ctx)
    assert [channel for channel, _ in worker.messages()] == ["stdout"]


@pytest.fixture
def governed(user):
    """A producer whose channels come from the settings, so that the attention policy applies."""
    user.configure('channels = ["stdout"]')
    return Producer(user, AAN_INCLUDE_SUMMARY="1")


def test_under_the_policy_only_a_need_notifies(governed):
    assert governed.emit(report("running"))["queued"] == 0
    assert governed.emit(request())["queued"] == 1
    assert governed.emit(resolution())["queued"] == 0
    assert printed(governed) == ""
    assert governed.emit(report("failed", summary="Disk full"))["queued"] == 1
    text = printed(governed)
    assert text.startswith("Agent task: failed\n")
    assert "Summary: Disk full" in text


def test_under_the_policy_each_request_is_told_once(governed):
    governed.emit(request("a", summary="First"))
    assert "First" in printed(governed)
    governed.emit(request("b", summary="Second"), request("c", summary="Third"), resolution("c"))
    text = printed(governed)
    assert ("First" in text, "Second" in text, "Third" in text) == (False, True, False)
    governed.emit(resolution("b"))
    assert printed(governed) == ""


def test_each_request_keeps_the_opt_ins_that_it_was_asked_with(user, governed):
    plain = Producer(user, AAN_INCLUDE_SUMMARY="")
    plain.emit(request("a", summary="Private"))
    governed.emit(request("b", summary="Shared"), request("c", summary="Shared at first"))
    plain.emit(request("c", summary="Private now"), request("d"), resolution("d"))
    text = printed(governed)
    assert (text.count("Human input needed"), "Shared" in text, "Private" in text) == (3, True, False)
    governed.emit(request("e"))
    assert "Private" not in printed(governed)


def test_named_channels_skip_the_policy(user, governed):
    assert Producer(user, AAN_CHANNELS="email").emit(request())["queued"] == 1
    assert planning.plan(governed.ctx) == []
    governed.emit(resolution())
    assert outbox.totals(governed.ctx.db) == {"superseded": 1}

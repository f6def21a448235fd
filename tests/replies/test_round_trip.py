"""From `aan emit`, through real mail servers, to `aan replies wait`."""

import json
import subprocess
import threading

import pytest

from aan.delivery import sending
from aan.errors import AanError
from aan.replies import inbox, polling, waiting
from aan.store import health, replies
from aan.workflows import intake, status
from tests.support.mail import event, question, reply
from tests.support.outside import wait_until
from tests.support.servers import Mailbox, MailServer
from tests.support.user import AAN


@pytest.fixture
def smtp(user):
    with MailServer() as server:
        user.env |= server.env | {"AAN_CHANNELS": "email", "AAN_INCLUDE_ACTION": "1"}
        yield server


@pytest.fixture
def imap(user, request):
    with Mailbox(getattr(request, "param", "ssl")) as server:
        user.env |= server.env
        yield server


def emit(ctx, text):
    intake.accept(ctx, text.encode())
    sending.deliver_due(ctx)


def ask(ctx, smtp, **changes):
    emit(ctx, question(**changes))
    return smtp.offered[-1]


def refusal(function, *arguments, **options):
    with pytest.raises(AanError) as caught:
        function(*arguments, **options)
    return caught.value.code


def bodies(ctx, **options):
    return [found["body"] for found in inbox.listed(ctx, **options)]


def test_a_script_asks_and_waits_and_the_person_presses_reply(user, smtp, imap):
    assert json.loads(user.run("emit", input=question()).stdout)["delivery"]["accepted"] == 1
    script = user.start(
        *AAN, "replies", "wait", "deploy", "region", "--timeout", "2m", stdout=subprocess.PIPE
    )
    imap.deliver(reply(smtp.messages[0], "eu-west\nand not before Monday"))
    result = json.loads(script.communicate(timeout=120)[0])
    assert (result["reply"]["body"], result["can_authorize"]) == ("eu-west\nand not before Monday", False)
    report = user.json("status")
    [task] = report["tasks"]
    assert (task["status"], len(task["pending_requests"])) == ("waiting", 1)
    assert report["reply_totals"] == {"pending_unverified": 1}
    again = user.run("replies", "wait", "deploy", "--timeout", "0", status=1)
    assert json.loads(again.stderr)["error"] == "reply_timeout"


def test_the_service_logs_in_only_once_a_question_is_open(user, smtp, imap):
    ctx = user.context()
    service = user.serve()
    user.run("emit", "--queue-only", input=event("task_status", status="running"))
    wait_until(lambda: smtp.messages, describe=lambda: service.output)
    assert "Login:" not in imap.log
    user.run("emit", "--queue-only", input=question())
    wait_until(lambda: len(smtp.messages) == 2)
    imap.deliver(reply(smtp.messages[1], "yes"))
    assert wait_until(lambda: bodies(ctx), describe=lambda: service.output) == ["yes"]
    imap.stop()
    wait_until(lambda: polling.PART in [problem.part for problem in health.problems(ctx.db)])


def test_a_saved_file_is_taken_in_once_listed_and_consumed(user, smtp):
    (user.home / "a.eml").write_bytes(b"\xef\xbb\xbf" + reply(ask(user.context(), smtp), "größe"))
    first = json.loads(user.run("replies", "ingest", "--file", "a.eml").stdout)
    expected = {"accepted": True, "reply_id": 1, "state": "pending_unverified", "can_authorize": False}
    assert first == expected | {"duplicate": False}
    text = (user.home / "a.eml").read_text("utf-8")
    assert json.loads(user.run("replies", "ingest", input=text).stdout) == expected | {"duplicate": True}
    assert user.run("replies", "wait", "--peek", "--text").stdout == "größe\n"
    user.run("replies", "consume", "1")
    [listed] = json.loads(user.run("replies", "list").stdout)["replies"]
    assert (listed["task_id"], listed["request_id"], listed["revision"]) == ("deploy", "region", 1)
    assert listed["consumed_at"] and bodies(user.context(), include_consumed=False) == []


@pytest.mark.parametrize("imap", ["ssl", "starttls"], indirect=True)
def test_polling_takes_only_replies_and_leaves_the_mailbox_as_it_was(user, smtp, imap):
    ctx = user.context()
    notice = ask(ctx, smtp)
    unrelated = b"From: a@example.com\r\nSubject: lunch\r\nMessage-ID: <x@example.com>\r\n\r\nyes\r\n"
    unthreaded = reply(notice, "second", In_Reply_To=None, References=None)
    away = reply(notice, "I am away", Auto_Submitted="auto-replied")
    imap.deliver(smtp.raw[0], unrelated, reply(notice, "first"), away, unthreaded)
    assert polling.poll(ctx) == {"accepted": 2, "duplicate": 0, "refused": 1}
    assert polling.poll(ctx) == {"accepted": 0, "duplicate": 0, "refused": 0}
    assert bodies(ctx) == ["second", "first"]
    assert [r.error for r in replies.refusals(ctx.db, 0)] == ["automatic_email_reply_not_supported"]
    with imap.client() as client:
        client.select(readonly=True)
        assert client.search(None, "UNSEEN")[1] == [b"1 2 3 4 5"]


def test_waiting_looks_once_more_when_the_time_is_up(user, smtp, imap, monkeypatch):
    user.env["AAN_IMAP_POLL_SECONDS"] = "3600"
    ctx = user.context()
    late, poll = [reply(ask(ctx, smtp), "yes")], polling.poll

    def poll_then_deliver(*arguments):
        poll(*arguments)
        imap.deliver(*late)

    monkeypatch.setattr(polling, "poll", poll_then_deliver)
    assert waiting.wait(ctx, timeout=0.5).body == "yes"


def test_a_folder_that_is_made_anew_is_read_from_its_start(user, smtp, imap):
    user.env["AAN_IMAP_FOLDER"] = "Agent replies"
    ctx = user.context()
    notice = ask(ctx, smtp)
    for text in ("before", "after"):
        with imap.client() as client:
            client.delete('"Agent replies"')
            client.create('"Agent replies"')
        imap.deliver(reply(notice, text), folder='"Agent replies"')
        assert polling.poll(ctx)["accepted"] == 1


def test_a_reply_that_outruns_the_record_of_its_notice_is_not_lost(user, smtp, imap):
    smtp.answers.append("550 though it went out")
    ctx = user.context()
    answer = reply(ask(ctx, smtp), "yes")
    assert refusal(inbox.ingest, ctx, answer) == "reply_notice_not_accepted"
    imap.deliver(answer)
    assert polling.poll(ctx)["accepted"] == 0
    sending.retry_dead(ctx)
    sending.deliver_due(ctx)
    assert polling.poll(ctx)["accepted"] == 1


def test_an_email_that_was_superseded_on_its_way_can_be_answered(user, smtp):
    ctx = user.context()
    smtp.hang()
    sender = threading.Thread(target=emit, args=(ctx, question()))
    sender.start()
    (notice,) = wait_until(lambda: smtp.offered)
    intake.accept(ctx, event("task_status", status="blocked").encode())
    smtp.hang(False)
    sender.join()
    assert inbox.ingest(ctx, reply(notice, "eu"))["state"] == "pending_unverified"


def test_a_piped_answer_is_utf_8_whatever_the_code_page(user, smtp):
    ctx = user.context()
    inbox.ingest(ctx, reply(ask(ctx, smtp), "好的 größe"))
    assert user.run("replies", "wait", "--text", env={"PYTHONIOENCODING": "cp1252"}).stdout == "好的 größe\n"


def test_a_mailbox_that_cannot_be_read_says_why(user, smtp, imap):
    ask(user.context(), smtp)
    usual = dict(user.env)

    def waited(**changes):
        user.env = usual | {f"AAN_IMAP_{name}": value for name, value in changes.items()}
        return refusal(waiting.wait, user.context(), timeout=0), refusal(polling.poll, user.context())

    assert waited(CA_FILE=smtp.authority.file) == ("reply_timeout", "imap_tls_verification_failed")
    assert "Login:" not in imap.log
    assert waited(FOLDER="Nowhere") == ("imap_folder_unavailable",) * 2
    assert waited(PASSWORD="wrông") == ("imap_authentication_failed",) * 2
    assert waited(POLL_SECONDS="soon") == ("invalid_imap_configuration",) * 2
    imap.stop()
    assert waited() == ("reply_timeout", "imap_connection_failed")


def test_a_relay_that_rewrites_the_message_id_breaks_no_reply(user, smtp):
    ctx = user.context()
    notice, other = ask(ctx, smtp), "<rewritten@relay.example.com>"
    inbox.ingest(ctx, reply(notice, "a", In_Reply_To=other, References=f"{notice['References']} {other}"))
    inbox.ingest(ctx, reply(notice, "b", In_Reply_To=other, References=other))
    assert bodies(ctx) == ["b", "a"]


def test_an_unrelated_change_of_status_voids_no_reply_but_a_new_question_does(user, smtp):
    ctx = user.context()
    first = ask(ctx, smtp)
    inbox.ingest(ctx, reply(first, "a"))
    emit(ctx, event("task_status", status="blocked"))
    assert status.report(ctx)["tasks"][0]["pending_requests"][0]["revision"] == 2
    inbox.ingest(ctx, reply(first, "b"))
    assert bodies(ctx) == ["b", "a"]
    newest = ask(ctx, smtp, prompt="Which zone?")
    assert refusal(inbox.ingest, ctx, reply(first, "c")) == "email_reply_request_obsolete"
    assert not inbox.ingest(ctx, reply(newest, "b"))["duplicate"]
    assert (bodies(ctx), bodies(ctx, include_obsolete=True)) == (["b"], ["b", "b", "a"])


def test_a_change_of_mind_is_no_duplicate_and_each_reply_goes_to_one_waiter(user, smtp):
    ctx = user.context()
    notice = ask(ctx, smtp)
    repeats = [inbox.ingest(ctx, reply(notice, text))["duplicate"] for text in ("yes", "yes", "no", "yes")]
    assert repeats == [False, True, False, False]
    assert [waiting.wait(ctx, "deploy", timeout=0).body for _ in range(3)] == ["yes", "no", "yes"]


def test_a_mail_that_does_not_fit_its_notice_is_refused_and_changes_nothing(user, smtp):
    ctx = user.context()
    notice, promptless = ask(ctx, smtp), ask(ctx, smtp, request_id="other", prompt="")
    inbox.ingest(ctx, reply(notice, "yes", Message_ID="<same@example.com>"))
    unknown = f"<aan.{'0' * 64}@agent-action-notifier.invalid>"
    refused = [
        (reply(notice, "no", Message_ID="<same@example.com>"), "email_reply_message_id_conflict"),
        (reply(notice, f"AAN-REPLY {'0' * 24} 1\nno"), "email_reply_request_mismatch"),
        (reply(notice, "no", In_Reply_To=unknown), "unknown_or_ambiguous_reply_notice"),
        (reply(promptless, "no"), "unknown_or_ambiguous_reply_notice"),
        (reply(promptless, "no", In_Reply_To=None, References=None), "email_reply_required_header_missing"),
    ]
    assert [refusal(inbox.ingest, ctx, data) for data, _ in refused] == [code for _, code in refused]
    assert bodies(ctx, include_obsolete=True) == ["yes"]


def test_waiting_ends_when_no_reply_can_come(user, smtp):
    ctx = user.context()
    notice = ask(ctx, smtp)
    ask(ctx, smtp, request_id="other", prompt="")
    assert refusal(waiting.wait, ctx, "deploy", "typo") == "unknown_request"
    assert refusal(waiting.wait, ctx, "deploy", "other") == "no_reply_expected"
    emit(ctx, event("request_resolved", request_id="region", outcome="handled"))
    assert refusal(waiting.wait, ctx, "deploy", "region") == "request_already_resolved"
    assert refusal(waiting.wait, ctx, "deploy") == "no_reply_expected"
    assert refusal(inbox.ingest, ctx, reply(notice, "late")) == "email_reply_request_obsolete"


def test_waiting_names_a_question_that_nobody_was_asked(user, smtp):
    user.run("emit", input=question(), env={"AAN_INCLUDE_ACTION": ""})
    for request in (["region"], []):
        refused = json.loads(user.run("replies", "wait", "deploy", *request, status=1).stderr)
        assert refused["error"] == "no_reply_expected" and "--include-action" in refused["message"]
    ctx = user.context()
    intake.accept(ctx, question("zone").encode())
    with pytest.raises(AanError, match="No email has gone out"):
        waiting.wait(ctx, "deploy", "zone", timeout=0)
    sending.deliver_due(ctx)
    with pytest.raises(AanError, match="No mailbox"):
        waiting.wait(ctx, "deploy", "zone", timeout=0)


def test_obsolete_replies_go_after_a_month_and_open_ones_stay(user, smtp):
    ctx = user.context()
    inbox.ingest(ctx, reply(ask(ctx, smtp), "closed"))
    inbox.ingest(ctx, reply(ask(ctx, smtp, request_id="other"), "open"))
    emit(ctx, event("request_resolved", request_id="region", outcome="handled"))
    inbox.prune(user.context(clock=lambda: ctx.clock() + 31 * 86400))
    assert bodies(ctx, include_obsolete=True) == ["open"]

"""Email through the outbox, with the commands that scripts use."""

import json

import pytest

from aan.delivery import sending
from tests.support.mail import question
from tests.support.servers import MailServer


@pytest.fixture
def server(user):
    with MailServer("starttls") as running:
        user.env |= running.env | {"AAN_CHANNELS": "email"}
        yield running


def emit(user, **options):
    return json.loads(user.run("emit", input=question(), **options).stdout)["delivery"]


def work_later(user, server, seconds):
    user.env |= server.env
    now = user.context().clock()
    return sending.deliver_due(user.context(clock=lambda: now + seconds))


def delivery(user):
    [row] = user.json("status")["deliveries"]
    return row["state"], row["last_error"], row["evidence"]


def test_after_a_4xx_it_is_delivered_under_the_same_message_id(user, server):
    server.answers.append("451 greylisted")
    assert emit(user)["retrying"] == 1
    assert work_later(user, server, 60)["accepted"] == 1
    assert delivery(user)[::2] == ("accepted", "smtp_accepted")
    assert len(server.offered) == 2 and len({mail["Message-ID"] for mail in server.offered}) == 1


def test_after_a_5xx_it_is_dead_until_retry_dead(user, server):
    server.answers.append("550 the server's own words")
    assert emit(user)["dead"] == 1
    assert delivery(user) == ("dead", "smtp_data_rejected", "")
    assert json.loads(user.run("retry-dead").stdout) == {"requeued": 1}
    assert json.loads(user.run("worker").stdout)["accepted"] == 1
    assert len(server.messages) == 1


def test_a_bad_certificate_is_refused_and_the_notice_goes_once_it_is_good(user, server):
    del user.env["SSL_CERT_FILE"]
    assert emit(user)["accepted"] == 0
    assert delivery(user) == ("pending", "smtp_tls_verification_failed", "")
    assert server.logins == []
    assert work_later(user, server, 60)["accepted"] == 1


def test_a_night_offline_loses_nothing(user, server):
    server.stop()
    assert emit(user)["retrying"] == 1
    assert [work_later(user, server, hour * 3600)["dead"] for hour in range(1, 15)] == [0] * 14
    server.start()
    work_later(user, server, 15 * 3600)
    assert ["Human input needed" in mail["Subject"] for mail in server.messages] == [True]

import json
import os
import select
import stat
import subprocess
from pathlib import Path

import pytest

from aan.delivery import sending
from aan.reach import enrolment, overview
from aan.store import outbox
from aan.system import secrets
from tests.support.mail import question
from tests.support.outside import wait_until
from tests.support.servers import PASSWORD, USERNAME, Mailbox, MailServer, PushServer
from tests.support.user import AAN


def server_options(server):
    return ["--host", "127.0.0.1", "--port", server.port, "--ca-file", server.authority.file]


def files_holding(user, secret):
    """In another process: closing the database's file in this one would drop SQLite's locks."""
    found = subprocess.run(["grep", "-rlF", secret, user.home], capture_output=True, text=True)
    return [Path(line).name for line in found.stdout.splitlines()]


def test_a_script_adds_lists_tests_and_removes_email(user):
    user.configure("# mine\n")
    with MailServer() as server:
        added = user.json(
            "channel",
            "add",
            "email",
            "--from",
            USERNAME,
            *server_options(server),
            input=f"\ufeff{PASSWORD}\r\n",
        )
        assert added == {"channel": "email", "evidence": "smtp_accepted", "secret": "private file"}
        assert files_holding(user, PASSWORD) == ["secrets.json"]
        assert stat.S_IMODE(secrets.path(user.context().paths).stat().st_mode) == 0o600
        listed = user.run("channel", "list").stdout
        assert f"To {USERNAME} through 127.0.0.1:{server.port} (ssl)" in listed and PASSWORD not in listed
        assert user.json("channel", "test")["results"] == [
            {"channel": "email", "evidence": "smtp_accepted", "ok": True}
        ]
        user.run("channel", "add", "email", "--to", "other@example.com")  # the rest stays as it was saved
    assert [mail["To"] for mail in server.messages] == [USERNAME, USERNAME, "other@example.com"]
    assert [(check.name, check.level) for check in overview.checks(user.context())] == [("email", "ok")]
    user.run("channel", "remove", "email")
    assert files_holding(user, PASSWORD) == files_holding(user, USERNAME) == []
    assert "# mine" in Path(user.context().paths.config).read_text()


def test_a_person_is_asked_and_the_password_is_not_shown(user):
    screen, terminal = os.openpty()
    shown = bytearray()

    def sees(text):
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return text.encode() in shown

    with MailServer("starttls") as server:
        env = user.env | {"SSL_CERT_FILE": server.authority.file}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        process = user.start(*AAN, "channel", "add", env=env, start_new_session=True, **streams)
        answers = {
            "Which channel": "email",
            "Address that sends": "me",
            "one bare address": f"{USERNAME} ",
            "gets the notices": "person@example.com",
            "SMTP server": "127.0.0.1:587",
            "only its name": " 127.0.0.1",
            "Security": "starttls",
            "Port [587]": server.port,
            "User name": "",
            "Password": PASSWORD,
        }
        for prompt, answer in answers.items():
            wait_until(lambda prompt=prompt: sees(prompt), describe=shown.decode)
            os.write(screen, f"{answer}\n".encode())
        wait_until(lambda: sees("Saved"), describe=shown.decode)
        assert process.wait(60) == 0
    os.close(screen)
    os.close(terminal)
    assert len(server.messages) == 1 and PASSWORD.encode() not in shown


def test_a_failed_test_saves_nothing_and_names_the_cause(user):
    with MailServer() as server:
        done = user.run(
            "channel", "add", "email", "--from", USERNAME, *server_options(server), input="wrong", status=1
        )
    assert "app password" in done.stderr and "Nothing was saved" in done.stderr
    assert files_holding(user, USERNAME) == []


def test_a_known_provider_needs_only_the_address(user):
    user.run("channel", "add", "email", "--from", "person@icloud.com", "--no-test", input=PASSWORD)
    saved = user.context().settings.email
    assert (saved.host, saved.port, saved.security) == ("smtp.mail.me.com", 587, "starttls")
    assert "--host" in user.run("channel", "add", "email", "--from", USERNAME, status=2).stderr


def test_a_url_given_as_an_argument_is_refused_and_not_repeated(user):
    done = user.run("channel", "add", "push", "json://127.0.0.1/s3cret", status=1)
    assert "stdin" in done.stderr and "s3cret" not in done.stderr


def test_push_targets_fail_independently(user):
    ctx = user.context()
    with PushServer() as phone, PushServer() as chat:
        assert user.json("channel", "add", "push", "phone", input=phone.url)["channel"] == "push:phone"
        assert enrolment.add_push(ctx, "", chat.url, enrolment.Options(test=False)).channel == "push:json"
        assert files_holding(user, "s3cret-path") == ["secrets.json"]
        chat.answers.append(503)
        counts = json.loads(user.run("--channels", "push", "emit", input=question()).stdout)["delivery"]
        assert (counts["accepted"], counts["retrying"]) == (1, 1)
        sending.deliver_due(user.context(clock=lambda: ctx.clock() + 60))
        assert (len(phone.received), len(chat.received)) == (2, 1)  # the phone's first was its test
        chat.stop()
        results = user.json("channel", "test", status=1)["results"]
        assert [(result["channel"], result["ok"]) for result in results] == [
            ("push:phone", True),
            ("push:json", False),
        ]
    user.run("--channels", "push", "emit", "--queue-only", input=question("second"))
    user.run("channel", "remove", "json")
    assert list(outbox.next_due(ctx.db)) == ["push:phone"]
    enrolment.remove(ctx, "push:phone")
    assert (ctx.settings.channels, files_holding(user, "s3cret-path")) == ((), [])


def test_the_reply_mailbox_is_added_and_is_no_channel_for_notices(user):
    with Mailbox() as server:
        options = ["--username", USERNAME, *server_options(server)]
        assert user.json("channel", "add", "imap", *options, input=PASSWORD)["evidence"] == "imap_opened"
        assert overview.test(user.context(), "imap") == "imap_opened"
    assert user.context().settings.channels == ()


@pytest.mark.parametrize("name", ["email", "push"])
def test_doctor_names_a_channel_that_is_on_but_not_set_up(user, name):
    user.configure(f'channels = ["{name}"]')
    [check] = overview.checks(user.context())
    assert (check.name, check.level) == (name, "error") and f"aan channel add {name}" in check.fix

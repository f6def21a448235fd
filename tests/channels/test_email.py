import email
import email.policy
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.channels import advice
from aan.channels import email as channel
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.system import mailservers, secrets
from tests.support.servers import PASSWORD, USERNAME, MailServer

NOTICE = Message("Human input needed", "Région 区域\n.\n.hidden\nFrom here", key="ab" * 32)
SERVER = mailservers.Server("smtp", "127.0.0.1", 1, "ssl", "", "")
ACCOUNT = channel.Account(SERVER, "a@example.com", "b@example.com", "")


@pytest.fixture
def server():
    with MailServer() as running:
        yield running


def connect(user, server, **changes):
    ctx = user.context()
    env = server.env | {"SSL_CERT_FILE": None, "AAN_SMTP_CA_FILE": server.authority.file}
    env |= {f"AAN_SMTP_{name}": value for name, value in changes.items()}
    env = {name: value for name, value in env.items() if value is not None}
    return channel.connect(Surroundings(ctx.settings, env, ctx.paths))


def failure(user, server, message=NOTICE, **changes):
    with pytest.raises(ChannelError) as caught:
        connect(user, server, **changes).send(message)
    error = caught.value
    assert advice.explain(error.code) != error.code
    return error.code, "permanent" if error.permanent else "offline" if error.offline else "passing"


@pytest.mark.parametrize("security", ["ssl", "starttls"])
def test_a_notice_arrives_with_the_contracts_headers(user, security):
    with MailServer(security) as server:
        assert connect(user, server).send(NOTICE) == "smtp_accepted"
    [mail] = server.messages
    assert mail.get_content().splitlines() == NOTICE.body.splitlines()
    assert mail["Message-ID"] == f"<aan.{'ab' * 32}@agent-action-notifier.invalid>"
    assert (mail["Subject"], mail["From"], mail["To"]) == (NOTICE.title, USERNAME, "person@example.com")
    assert (mail["Auto-Submitted"], mail["Reply-To"]) == ("auto-generated", USERNAME)
    assert mail["Content-Transfer-Encoding"] == "quoted-printable"
    assert mail["Date"].datetime and "X-AAN-Request-Reference" not in mail
    assert server.logins == [USERNAME]


def test_a_request_that_takes_a_reply_names_itself_and_needs_a_reply_address(user, server):
    question = Message("Q", "?", key="ab" * 32, reply_reference="c" * 24, reply_revision=3)
    assert failure(user, server, question, REPLY_TO=None) == (
        "email_reply_configuration_required",
        "permanent",
    )
    connect(user, server).send(question)
    [mail] = server.messages
    assert (mail["X-AAN-Request-Reference"], mail["X-AAN-Request-Revision"]) == ("c" * 24, "3")
    assert mail["References"] == mail["Message-ID"]


@pytest.mark.parametrize(("status", "kind"), [("451 later", "passing"), ("550 never", "permanent")])
def test_the_servers_status_decides_whether_to_try_again(user, server, status, kind):
    server.answers.append(status)
    assert failure(user, server) == ("smtp_data_rejected", kind)
    server.refusals["RCPT"] = status
    assert failure(user, server) == ("smtp_recipients_rejected", kind)
    server.refusals["MAIL"] = status
    assert failure(user, server) == ("smtp_sender_rejected", kind)


def test_a_wrong_password_is_final(user, server):
    assert failure(user, server, PASSWORD="wrong") == ("smtp_authentication_failed", "permanent")


def test_a_bad_goodbye_does_not_undo_acceptance(user, server):
    server.refusals["QUIT"] = "421 gone"
    assert connect(user, server).send(NOTICE) == "smtp_accepted"


@pytest.mark.parametrize("security", ["ssl", "starttls"])
@pytest.mark.parametrize(("name", "changes"), [("127.0.0.1", {"CA_FILE": None}), ("other.test", {})])
def test_an_untrusted_or_misnamed_server_gets_neither_password_nor_mail(user, security, name, changes):
    with MailServer(security, name) as server:
        assert failure(user, server, **changes) == ("smtp_tls_verification_failed", "passing")
    assert server.logins == server.offered == []


def test_nothing_is_ever_sent_in_plaintext(user):
    with MailServer("starttls", offers_tls=False) as server:
        assert failure(user, server) == ("smtp_tls_unavailable", "permanent")
        assert failure(user, server, SECURITY="ssl") == ("smtp_tls_failed", "passing")
        assert failure(user, server, SECURITY="none") == ("invalid_email_configuration", "permanent")
    assert server.logins == server.offered == []


def test_being_offline_is_never_fatal(user, server, monkeypatch):
    server.stop()
    assert failure(user, server) == ("smtp_connection_failed", "offline")

    def no_resolver(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "what a laptop with no network is told")

    monkeypatch.setattr(socket, "getaddrinfo", no_resolver)
    assert failure(user, server) == ("smtp_host_unavailable", "offline")


@pytest.mark.parametrize("security", ["ssl", "starttls"])
def test_a_server_that_never_greets_counts_as_offline(user, server, monkeypatch, security):
    monkeypatch.setattr(mailservers, "TIMEOUT", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = str(silent.getsockname()[1])
        assert failure(user, server, PORT=port, SECURITY=security) == ("smtp_timeout", "offline")


@pytest.mark.parametrize(
    "changes",
    [
        {"HOST": None},
        {"HOST": "smtp://127.0.0.1"},
        {"HOST": "127.0.0.1:465"},
        {"HOST": "a..b"},
        {"PORT": "0"},
        {"PORT": "４６５"},
        {"REPLY_TO": ""},
        {"USERNAME": None},
        {"PASSWORD": None},
        {"PASSWORD": "pässword"},
        {"TO": "a@example.com\r\nBcc: b@example.com"},
        {"TO": "a@example.com\n"},
        {"TO": "a@example.com, b@example.com"},
        {"FROM": "Name <a@example.com>"},
        {"FROM": f"{'a' * 65}@example.com"},
        {"CA_FILE": "missing.pem"},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_before_any_connection(user, server, changes):
    assert failure(user, server, **changes) == ("invalid_email_configuration", "permanent")
    assert server.logins == []


def test_a_stored_password_goes_only_to_its_own_server(user, server):
    user.configure(f'[email]\nhost = "other.test"\nusername = "{USERNAME}"\n')
    secrets.put(user.context().paths, f"smtp:{USERNAME}@other.test", PASSWORD)
    assert failure(user, server, PASSWORD=None) == ("invalid_email_configuration", "permanent")
    assert server.logins == []


_TRICKS = [
    "\r\nBcc: x@example.com",
    "\n\n",
    "=?utf-8?q?=0D=0ABcc:_x?=",
    "\u2028",
    "\x85",
    "区",
    "a" * 90,
    " ",
]
_TEXT = st.lists(st.sampled_from(_TRICKS) | st.text(st.characters(), max_size=8), max_size=8).map("".join)


@given(_TEXT, _TEXT)
def test_no_text_can_add_a_header(title, body):
    def parse(message):
        data = channel.compose(message, ACCOUNT)
        assert data.isascii() and max(map(len, data.split(b"\r\n"))) < 999
        assert b"\n" not in data.replace(b"\r\n", b"") and b"\r" not in data.replace(b"\r\n", b"")
        return email.message_from_bytes(data, policy=email.policy.default)

    mail = parse(Message(f"T{title}", body))
    assert mail.keys() == parse(NOTICE).keys()
    assert not mail.defects and len(str(mail["Subject"]).splitlines()) == 1


def test_a_title_that_looks_encoded_is_shown_as_typed():
    data = channel.compose(Message("=?utf-8?q?hi?= 区", "body"), ACCOUNT)
    assert email.message_from_bytes(data, policy=email.policy.default)["Subject"] == "=?utf-8?q?hi?= 区"

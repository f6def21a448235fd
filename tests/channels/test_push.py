import pytest

from aan.channels import advice, push
from aan.channels.protocol import ChannelError, Message, Surroundings
from tests.support.servers import PushServer

NOTICE = Message("Claude 需要你", 'it\'s "x" $(echo hi) \\n <a> & b', urgent=True)


@pytest.fixture
def server():
    with PushServer() as running:
        yield running


def connect(user, url, target=""):
    ctx = user.context()
    return push.connect(Surroundings(ctx.settings, ctx.env | {"AAN_PUSH_URLS": url}, ctx.paths), target)


def failure(user, url, target=""):
    with pytest.raises(ChannelError) as caught:
        connect(user, url, target).send(NOTICE)
    error = caught.value
    assert advice.explain(error.code) != error.code
    return error.code, "permanent" if error.permanent else "offline" if error.offline else "passing"


def test_the_text_arrives_as_typed(user, server):
    assert connect(user, server.url).send(NOTICE) == "push_accepted"
    assert [(p["title"], p["message"], p["type"]) for p in server.received] == [
        (NOTICE.title, NOTICE.body, "warning")
    ]


def test_ntfy_gets_its_topic_and_a_title_cannot_call_a_whole_room(user, server):
    connect(user, f"ntfy://127.0.0.1:{server.port}/agents").send(Message("@everyone", "<!channel>"))
    [payload] = server.received
    assert payload["topic"] == "agents"
    assert (payload["title"], payload["message"]) == ("@\u200beveryone", "<\u200b!channel>")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (429, ("push_service_unavailable", "passing")),
        (503, ("push_service_unavailable", "passing")),
        (403, ("push_unauthorized", "permanent")),
        (404, ("push_rejected", "permanent")),
    ],
)
def test_the_services_status_decides_whether_to_try_again(user, server, status, expected):
    server.answers.append(status)
    assert failure(user, server.url) == expected


def test_being_offline_costs_no_attempt(user, server):
    server.stop()
    assert failure(user, server.url) == ("push_connection_failed", "offline")


def test_a_url_that_cannot_be_used_is_refused(user, server):
    assert failure(user, "nosuch://127.0.0.1") == ("invalid_push_url", "permanent")
    assert failure(user, f"mailto://u:p@127.0.0.1:{server.port}") == ("push_url_is_email", "permanent")


def test_a_process_with_other_urls_does_not_take_a_targets_notice(user, server):
    [theirs] = push.from_environment({"AAN_PUSH_URLS": f"{server.url}/theirs"})
    assert failure(user, server.url, theirs) == ("invalid_push_configuration", "permanent")
    assert server.offered == []

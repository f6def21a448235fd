"""A real agent on a second host, and a real minute of silence."""

import os
from pathlib import Path

import pytest

from aan.delivery.followers import connected
from tests.support.machines import Nats, Sshd, Wire, alerts, other_home, rows
from tests.support.outside import need, wait_until
from tests.support.tmux import Tmux
from tests.support.user import User

pytestmark = pytest.mark.live


def sshd_for(user, env):
    server = Sshd(need("sshd", "ssh-keygen"), os.path.realpath(need("ssh")), env)
    server.wrapper = Path(user.env["PATH"].split(os.pathsep)[0], "ssh")
    server.client(server.wrapper)
    return server


def prompt_arrives_and_clears(lab, agent, user, meanwhile=lambda pane: None):
    service, here, box = user.serve(), user.context(), lab.box

    def expect(*wanted):
        def found():
            return [(row.host, row.state, row.need, row.unread) for row in rows(here).values()]

        wait_until(lambda: ("box", *wanted) in found(), 60, lambda: f"{found()}\n{lab.explain()}")

    wait_until(lambda: connected(lab.user.context()))
    pane = lab.launch(agent)
    box.type(pane, "run a command")
    box.wait_for(pane, agent.PERMISSION)
    expect("waiting", "permission", True)
    wait_until(lambda: "box" in service.output)
    meanwhile(pane)
    box.press(pane, *agent.APPROVE)
    expect("finished", None, True)
    user.run("ack", "--all")
    lab.expect(state="finished", unread=False)
    assert [state for _, state in alerts(here)] == ["waiting", "finished"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_prompt_on_a_host_with_no_service_arrives_over_ssh_and_is_jumped_to(lab, user, name):
    agent, local = lab.prepare(name), Tmux(user.env)

    def jump(pane):
        user.run("next")
        wait_until(lambda: lab.shown_pane() == pane, describe=lambda: local.screen(local.shown()))
        lab.expect(state="waiting", unread=False)

    with sshd_for(user, lab.box.env):
        try:
            local.open_shell()
            local.attach()
            user.run("remote", "add", "box")
            prompt_arrives_and_clears(lab, agent, user, jump)
        finally:
            local.close()


def test_a_prompt_arrives_through_jetstream(lab, user):
    agent = lab.prepare("claude")
    with Nats(need("nats-server"), user.home.parent) as nats:
        user.run("remote", "add", "fleet", nats.url)
        lab.user.run("feed", "join", nats.url, env={"AAN_HOST": "box"})
        service = lab.serve(AAN_HOST="box")
        prompt_arrives_and_clears(lab, agent, user)
        assert not service.output


def test_a_host_alerts_by_itself_a_minute_after_the_lid_closes(user):
    with User(other_home(user.env, "box")) as box, sshd_for(user, box.env) as sshd, Wire(sshd.port) as wire:
        sshd.client(sshd.wrapper, wire.port)
        user.run("remote", "add", "box")
        theirs, ours, here, there = box.serve(), user.serve(), user.context(), box.context()
        (follower,) = wait_until(lambda: connected(there))
        wire.freeze()
        box.hook("claude", "PermissionRequest", tool_name="Bash", tool_input={})
        wait_until(lambda: theirs.output, 100)
        assert there.clock() - follower.heard_at >= 60
        assert user.json("remote", "list")["remotes"][0]["state"] == "unreachable"
        wire.mend()
        wait_until(lambda: ours.output, 100)
        assert alerts(here) == [("s1", "waiting")]

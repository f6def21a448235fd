"""The service, a real notification daemon and a real tmux."""

import os
import signal
import subprocess
import time

from aan.core.sessions import session_key
from aan.delivery import dispatcher
from aan.inbox import listing, marks
from aan.store import sessions
from tests.support.events import request, resolution
from tests.support.outside import need, wait_until

ASK = {"tool_name": "Bash", "tool_input": {"command": "ls"}}


def serve(user, dunst, settings="", channels=("desktop",), env=None):
    user.configure(f"channels = {list(channels)}\n{settings}")
    return user.serve(env=dunst.env | (env or {}))


def decisions(user):
    return "\n".join(entry["text"] for entry in user.json("why", user.sessions()[0]["id"])["decisions"])


def test_a_request_shows_a_banner_whose_click_lands_in_its_pane(user, dunst, tmux):
    pane = tmux.open_pane()
    serve(user, dunst)
    user.hook("claude", "PermissionRequest", pid=pane.pid, env=pane.env, **ASK)
    (banner,) = dunst.wait_for(1)
    assert (banner.title, banner.body) == ("Claude Code: Needs permission (Bash)", "project")
    assert tmux.shown() != pane.id
    dunst.click()
    wait_until(lambda: tmux.shown() == pane.id)
    wait_until(lambda: not user.sessions(view="pending"))


def test_an_answer_withdraws_the_banner_even_after_a_restart(user, dunst):
    service = serve(user, dunst)
    for session in ("s1", "s2"):
        user.hook("claude", "PermissionRequest", session, **ASK)
    wait_until(lambda: dunst.displayed == 2)
    user.hook("claude", "PostToolUse", "s1", **ASK)
    wait_until(lambda: dunst.displayed == 1)
    service.stop()
    user.hook("claude", "PostToolUse", "s2", **ASK)
    serve(user, dunst)
    wait_until(lambda: dunst.displayed == 0)
    assert len(dunst.received) == 2


def test_a_refused_jump_says_why_and_leaves_the_session_unread(user, dunst):
    serve(user, dunst)
    agent = user.start("sleep", "600", start_new_session=True)
    user.hook("claude", "PermissionRequest", pid=agent.pid, **ASK)
    dunst.wait_for(1)
    dunst.click()
    refusal = dunst.wait_for(2)[1]
    assert refusal.title == "aan could not take you there"
    assert "terminal" in refusal.body
    assert len(user.sessions(view="pending")) == 1


def test_a_hung_mail_server_does_not_delay_a_banner(user, dunst, mail):
    mail.hang()
    serve(
        user,
        dunst,
        "escalate_after = 0\n[notices]\nactive_within = 0\nreminders = 0",
        ("desktop", "email"),
        mail.env,
    )
    user.hook("claude", "PermissionRequest", "s1", **ASK)
    wait_until(lambda: mail.offered)
    user.hook("claude", "PermissionRequest", "s2", **ASK)
    dunst.wait_for(2)
    # The first email is still in its first attempt, so the second banner did not wait for it.
    first = min(
        (row for row in user.json("status")["deliveries"] if row["channel"] == "email"), key=lambda r: r["id"]
    )
    assert (first["state"], first["attempts"], first["last_error"]) == ("processing", 1, "")


def test_a_burst_is_a_few_banners_and_one_digest_which_goes_with_its_last_session(user, dunst):
    service = serve(user, dunst)
    for n in range(3):
        user.hook("claude", "Stop", f"early{n}")
    dunst.wait_for(3)
    service.process.send_signal(signal.SIGSTOP)  # so that the burst does not depend on how fast hooks start
    for n in range(7):
        user.hook("claude", "Stop", f"s{n}")
    service.process.send_signal(signal.SIGCONT)
    digest = dunst.wait_for(4)[3]
    assert digest.title == "7 sessions need you"
    assert digest.body.splitlines()[-1] == "and 2 more in `aan inbox`"
    user.run("ack", "--all")
    wait_until(lambda: dunst.displayed == 0)
    assert len(dunst.received) == 4


def test_a_notice_waits_for_a_daemon_that_starts_late(user, dunst):
    dunst.stop()
    serve(user, dunst)
    user.hook("claude", "Stop")
    wait_until(lambda: [row for row in user.json("status")["deliveries"] if row["last_error"]])
    assert {row["attempts"] for row in user.json("status")["deliveries"] if row["state"] == "pending"} <= {0}
    dunst.start()
    user.configure('channels = ["desktop"]\n# any change of the settings ends the backoff\n')
    assert dunst.wait_for(1)[0].title == "Claude Code: Finished"


def test_a_cleared_request_leaves_the_banner_of_one_that_is_still_open(desk, dunst):
    desk.use("stdout", dunst.env, {"AAN_CHANNELS": "desktop"})
    key = desk.emit(request("a"), request("b"))
    desk.work()
    wait_until(lambda: dunst.displayed == 2)
    desk.emit(resolution("a"))
    desk.work()
    assert dunst.wait_for(3)[2].title == "Human-input request cleared"
    wait_until(lambda: dunst.displayed == 2)
    seen = [(key, sessions.get(desk.ctx.db, key).revision)]
    marks.acknowledge(desk.ctx, seen)
    desk.work()
    wait_until(lambda: dunst.displayed == 0)


def test_under_the_policy_an_open_request_takes_over_the_banner_of_a_closed_one(desk, dunst):
    desk.use("desktop", dunst.env)
    desk.ctx.variables["AAN_INCLUDE_SUMMARY"] = "1"
    for event in (request("a", summary="First"), request("b", summary="Second"), resolution("b")):
        desk.emit(event)
        desk.work()
    assert [banner.body.split()[-1] for banner in dunst.wait_for(3)] == ["First", "Second", "First"]
    wait_until(lambda: dunst.displayed == 1)


def in_a_focused_xterm(user, dunst, tmux):
    """A pane that the person is looking at, on a desktop with a window manager."""
    need("xterm", "openbox")
    env = user.env | dunst.env
    tmux.clients.pop().close()
    user.start("openbox", env=env, stderr=subprocess.DEVNULL)
    wait_until(lambda: dunst.run("xdotool", "get_num_desktops"))
    user.start("xterm", "-e", *tmux.command, "attach", env=env)
    activate = ("xdotool", "search", "--class", "xterm", "windowactivate", "getactivewindow")
    wait_until(lambda: tmux.shown() and dunst.run(*activate))
    pane = tmux.open_pane()
    tmux("select-window", "-t", pane.id)
    dunst.run("xdotool", "mousemove", "300", "300", "key", "shift")
    return pane


def test_no_banner_for_the_pane_that_the_person_is_looking_at(user, desk, dunst, tmux, monkeypatch):
    monkeypatch.setattr(dispatcher, "GLANCE", 60.0)  # the probes take their time on a busy machine
    watched, hidden = in_a_focused_xterm(user, dunst, tmux), tmux.open_pane()
    desk.use("desktop", dunst.env)
    user.hook("claude", "PermissionRequest", "watched", pid=watched.pid, env=watched.env, **ASK)
    user.hook("claude", "Stop", "hidden", pid=hidden.pid, env=hidden.env)
    listing.refresh(desk.ctx)
    desk.ctx.reconciled_at = desk.now
    with desk.dispatching():
        key = session_key("claude", "watched")
        assert "Not shown: you were looking at its pane." in wait_until(lambda: desk.decisions(key))
        assert [banner.title for banner in dunst.wait_for(1)] == ["Claude Code: Finished"]


def test_a_pane_with_no_recent_typing_alerts_first_and_is_checked_afterwards(user, dunst, tmux):
    serve(user, dunst)
    pane = in_a_focused_xterm(user, dunst, tmux)
    os.utime(tmux.ask(pane.id, "pane_tty"), (time.time() - 600, time.time()))
    user.hook("claude", "PermissionRequest", pid=pane.pid, env=pane.env, **ASK)
    dunst.wait_for(1)
    wait_until(lambda: dunst.displayed == 0)
    assert "Withdrawn: you were looking at its pane." in decisions(user)

"""Jumps in a real tmux."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from aan import terminals
from aan.core.observations import Place, Process
from aan.core.sessions import Change
from aan.inbox import changes, jump
from aan.terminals import route, seats
from tests.support.outside import fake_program, need, wait_until
from tests.support.tmux import STAND_IN, HiddenTerminal, Tmux, hints_of, stand_in_under
from tests.support.user import AAN


def test_the_client_switches_to_a_pane_in_another_session(user, desk, tmux):
    tmux.open_shell("other")
    tmux.open_shell("other")
    pane = tmux.open_pane("other", split=True)
    desk.finish(pane.pid)
    assert user.run("next").stdout == f"Went to tmux pane {pane.id}.\n"
    assert tmux.shown() == pane.id
    assert user.sessions(view="pending") == []
    assert user.run("next").stdout == "Nothing needs you.\n"


def test_describe_changes_nothing(user, desk, tmux):
    before, pane = tmux.shown(), tmux.open_pane()
    desk.finish(pane.pid)
    done = user.json("open", "s1", "--describe")
    assert (done["outcome"], done["message"]) == ("focused", f"Would go to tmux pane {pane.id}.")
    assert tmux.shown() == before
    assert desk.session().unread


def test_the_recorded_socket_is_used_and_not_the_callers(user, desk, tmux):
    other = Tmux(user.env, "odd, name")
    try:
        other.open_shell()
        other.attach()
        pane, twin = other.open_pane(), tmux.open_pane()
        assert pane.id == twin.id
        desk.finish(pane.pid)
        user.run("open", "s1", env=twin.env)
        assert other.shown() == pane.id
        assert tmux.shown() != twin.id
    finally:
        other.close()


def test_a_pane_that_was_moved_is_still_reached(desk, tmux):
    pane = tmux.open_pane(split=True)
    desk.finish(pane.pid)
    tmux.open_shell("elsewhere")
    tmux("break-pane", "-d", "-s", pane.id, "-t", "elsewhere:")
    desk.goes()
    assert tmux.shown() == pane.id


def test_of_two_clients_the_one_used_last_moves(desk, tmux):
    first = tmux.clients[0]
    pane = tmux.open_pane("third")
    tmux.open_shell("second")
    second = tmux.attach("second")
    stayed = tmux.shown(first)

    def second_is_newest():
        second.type(" ")
        times = dict(
            row.split() for row in tmux("list-clients", "-F", "#{client_tty} #{client_activity}").splitlines()
        )
        return times[second.tty] > times[first.tty]

    wait_until(second_is_newest)
    desk.finish(pane.pid)
    desk.goes()
    assert (tmux.shown(first), tmux.shown(second)) == (stayed, pane.id)


def test_a_pane_id_that_names_another_pane_is_not_followed(desk, tmux):
    wrong, right = tmux.open_pane(), tmux.open_pane()
    desk.finish(right.pid, env={"TMUX_PANE": wrong.id})
    desk.goes()
    assert tmux.shown() == right.id


def test_variables_that_leaked_out_of_a_pane_lead_nowhere(user, desk, tmux):
    before, pane = tmux.shown(), tmux.open_pane()
    elsewhere = HiddenTerminal(STAND_IN, user.env)
    try:
        desk.finish(stand_in_under(elsewhere.process.pid), env=pane.env)
        desk.refuses("stale_pane")
        assert tmux.shown() == before
    finally:
        elsewhere.close()


def test_after_a_restart_of_the_server_the_same_pane_id_is_refused(desk, tmux):
    old = tmux.open_pane()
    desk.finish(old.pid)
    tmux.close()
    wait_until(lambda: not seats.of(old.pid))
    before = tmux.open_shell()
    tmux.attach()
    assert tmux.open_pane().id == old.id
    done = desk.refuses("agent_missing")
    assert done.command.endswith("&& claude --resume s1")
    assert tmux.shown() == before


def test_a_live_agent_whose_socket_a_new_server_has_taken_is_refused(user, desk, tmux):
    desk.install()
    old = tmux.open_pane()
    desk.finish(old.pid)
    socket, server = tmux.ask(old.id, "socket_path"), Tmux(user.env)
    os.rename(socket, f"{socket}-aside")
    try:
        before = server.open_shell()
        server.attach()
        assert server.open_pane().id == old.id
        desk.refuses("stale_pane")
        assert (server.shown(), len(server.panes())) == (before, 2)
    finally:
        server.close()
        os.rename(f"{socket}-aside", socket)


def test_a_reused_pid_is_refused(desk, tmux):
    desk.install()
    before, pane = tmux.shown(), tmux.open_pane()
    desk.finish(pane.pid)
    earlier = Process(pane.pid, "1")
    session = replace(desk.session(), process=earlier, place=Place(earlier, pane.env))
    changes.commit(desk.ctx, [Change(session)])
    assert "--resume s1" in desk.refuses("pid_reused").command
    assert (tmux.shown(), len(tmux.panes())) == (before, 2)


def test_a_suspended_agent_is_refused_until_it_is_back(user, desk, tmux):
    before, pane = tmux.shown(), tmux.open_pane()
    desk.finish(pane.pid)
    tmux("send-keys", "-t", pane.id, "C-z")
    wait_until(lambda: seats.of(pane.pid).job.stopped)
    assert "suspended" in user.run("open", "s1", status=1).stderr
    tmux.type(pane.id, "bg")
    wait_until(lambda: not seats.of(pane.pid).job.stopped)
    desk.refuses("in_background")
    assert tmux.shown() == before
    tmux.type(pane.id, "fg")
    wait_until(lambda: seats.of(pane.pid).job.foreground == pane.pid)
    desk.goes()


def test_next_passes_over_a_session_that_refuses(user, desk, tmux):
    stuck, free = tmux.open_pane(), tmux.open_pane()
    desk.finish(stuck.pid, "stuck")
    desk.finish(free.pid, "free")
    os.kill(stuck.pid, signal.SIGSTOP)
    wait_until(lambda: seats.of(stuck.pid).job.stopped)
    assert f"Passed over {desk.session('stuck').id}: It is suspended" in user.run("next").stdout
    assert tmux.shown() == free.id
    assert user.json("next", status=1)["code"] == "suspended"
    assert [row["session_id"] for row in user.sessions(view="pending")] == ["stuck"]


def test_an_event_that_arrives_during_a_jump_stays_unread(user, desk, tmux, monkeypatch):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    follow = route.follow

    def follow_slowly(way):
        user.hook("claude", "PermissionRequest", pid=pane.pid, env=pane.env, tool_name="Bash")
        assert desk.session().state == "waiting"
        follow(way)

    monkeypatch.setattr(route, "follow", follow_slowly)
    assert desk.open().outcome == "focused"
    assert [need.kind for need in desk.session().unread_needs] == ["request"]


def test_nothing_is_typed_into_the_pane(desk, tmux):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    before = tmux.screen(pane.id)
    desk.goes()
    tmux("send-keys", "-t", pane.id, "-l", "mark")
    wait_until(lambda: "mark" in tmux.screen(pane.id))
    assert tmux.screen(pane.id).split() == [*before.split(), "mark"]


def test_tmux_inside_tmux_selects_both_panes(user, desk, tmux):
    inner = Tmux(user.env, "inner")
    try:
        inner.open_shell()
        inner.open_shell()
        pane, holder = inner.open_pane(), tmux.open_shell()
        tmux.type(holder, "TMUX= " + shlex.join([*inner.command, "attach"]))
        wait_until(inner.shown)
        desk.finish(pane.pid)
        assert desk.goes().message == f"Went to tmux pane {pane.id} in tmux pane {holder}."
        assert (inner.shown(), tmux.shown()) == (pane.id, holder)
    finally:
        inner.close()


def test_an_agent_under_script_is_reached_through_it(desk, tmux):
    if not psutil.LINUX:
        pytest.skip("needs util-linux's script")
    need("script")
    pane = tmux.open_shell()
    tmux.type(pane, f"script -qc '{shlex.join(STAND_IN)}' /dev/null")
    agent = stand_in_under(int(tmux.ask(pane, "pane_pid")))
    try:
        desk.finish(agent)
        desk.goes()
        assert tmux.shown() == pane
    finally:
        os.kill(agent, signal.SIGKILL)  # `script` outlives its pane


def test_an_agent_inside_an_editor_is_reached_as_far_as_the_editor_and_is_never_silent(user, desk, tmux):
    need("vim")
    pane = tmux.open_shell()
    tmux("set", "-s", "focus-events", "on")
    tmux.type(pane, f"vim -u NONE -c 'terminal {shlex.join(STAND_IN)}'")
    desk.finish(stand_in_under(int(tmux.ask(pane, "pane_pid"))))
    assert "pick the tab yourself" in desk.goes().message
    assert tmux.shown() == pane
    assert not desk.is_looking()


def test_a_client_that_is_suspended_shows_nothing(desk, tmux):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    tmux.clients.pop().close()
    tmux.clients.append(shell := HiddenTerminal(["bash", "--norc"], tmux.env))
    shell.type(shlex.join([*tmux.command, "attach"]) + "\n")
    wait_until(lambda: tmux.shown(shell))
    tmux("suspend-client", "-t", shell.tty)
    wait_until(lambda: b"Stopped" in shell.output)
    desk.refuses("not_attached")


def test_with_no_client_it_gives_the_command_that_attaches(user, desk, tmux):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    tmux.clients.pop().close()
    wait_until(lambda: not tmux.shown())
    client = HiddenTerminal(shlex.split(desk.refuses("not_attached").command), user.env)
    tmux.clients.append(client)
    wait_until(lambda: tmux.shown(client) == pane.id)


def test_with_no_client_a_tab_of_another_terminal_attaches(user, desk, tmux):
    detached = Tmux(user.env, "detached")
    try:
        detached.open_shell()
        pane = detached.open_pane()
        desk.finish(pane.pid)
        assert "Attached" in desk.goes().message
        assert detached.shown() == pane.id
    finally:
        detached.close()


def test_a_pane_counts_as_watched_only_while_its_terminal_reports_the_focus(desk, tmux):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    assert not desk.is_looking()
    desk.goes()
    assert not desk.is_looking()  # nothing says whether the terminal around tmux is in front
    tmux("set", "-s", "focus-events", "on")
    wait_until(desk.is_looking)
    tmux.clients[0].type("\x1b[O")
    wait_until(lambda: not desk.is_looking())
    tmux.clients[0].type("\x1b[I")
    wait_until(desk.is_looking)
    tmux("split-window", "-t", pane.id)
    assert not desk.is_looking()


def test_a_title_is_read_as_it_was_set(user, tmux):
    pane, title = tmux.open_pane(), '⠋ 整理 it\'s "x" $(id) | project'
    tmux("select-pane", "-t", pane.id, "-T", title)
    assert terminals.title(route.place_of(pane.pid), user.env) == title
    assert terminals.title(Place(Process(pane.pid, "1"), pane.env), user.env) is None


def test_a_program_in_control_mode_is_not_a_person(user, desk, tmux):
    pane = tmux.open_pane()
    tmux.clients.pop().close()
    user.start(*tmux.command, "-C", "attach", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    wait_until(lambda: "control-mode" in tmux("list-clients", "-F", "#{client_flags}"))
    desk.finish(pane.pid)
    desk.refuses("not_attached")
    desk.ended("gone")
    desk.install()
    desk.refuses("no_terminal_to_open", "gone")


def test_ps_tells_the_same_as_proc(tmux):
    """`ps` is what macOS is asked."""
    if not Path("/proc/self").exists():
        pytest.skip("needs /proc")
    pane = tmux.open_pane()
    seat, listed = seats.of(pane.pid), seats.from_ps()
    assert [listed[job.pid] for job in seat.jobs] == list(seat.jobs)
    assert seat.tty == tmux.ask(pane.id, "pane_tty")
    assert hints_of(pane.pid)["TMUX_PANE"] == pane.id


def test_an_agent_with_no_terminal_is_refused_and_not_resumed(user, desk, tmux):
    desk.install()
    agent = user.start(*STAND_IN, start_new_session=True)
    desk.finish(agent.pid)
    assert desk.refuses("no_terminal").command == ""
    assert jump.open_next(desk.ctx).code == "no_terminal"
    assert len(tmux.panes()) == 1


def test_the_recipe_in_the_docs_works(user, desk, tmux):
    page = (Path(__file__).parents[2] / "docs/terminals.md").read_text("utf-8")
    (user.home / "recipe").write_text(page.split("```tmux\n")[-1].partition("```")[0])
    fake_program("aan", f'exec {shlex.join(AAN)} "$@"')
    pane, client = tmux.open_pane("other"), tmux.clients[0]
    desk.finish(pane.pid)
    tmux("source-file", str(user.home / "recipe"))
    wait_until(lambda: re.search(rb"1 \d\d:\d\d", client.output), describe=lambda: client.output[-500:])
    client.type("\x02a")
    wait_until(lambda: b"Went to tmux pane" in client.output, describe=lambda: client.output[-500:])
    assert f"Went to tmux pane {pane.id}.".encode() in client.output
    assert tmux.shown() == pane.id

"""The policy with the real store and real servers, on an injected clock."""

import time

import pytest

from aan.delivery import followers, muting
from aan.inbox import marks
from aan.store import notices, sessions
from tests.support.events import report, request
from tests.support.outside import fake_program


@pytest.fixture
def emailing(desk, mail):
    desk.use("stdout,email", mail.env)
    return desk


def idle_for(desk, seconds):
    fake_program("xprintidle", f"echo {seconds * 1000}")
    desk.ctx.variables["DISPLAY"] = ":unused"


def test_a_permission_answered_inside_the_delay_sends_no_push_and_one_left_open_sends_one(desk, phone):
    desk.use("stdout,push", phone.env)
    answered, left = desk.ask("answered"), desk.ask("left")
    assert desk.work() == {"accepted": 2}
    assert desk.work(after=119) == {}
    desk.answer("answered")
    assert desk.work(after=2) == {"accepted": 1}
    assert desk.work(after=3600) == {}
    (push,) = phone.received
    assert (push["title"], push["message"]) == ("Claude Code: Needs permission", f"aan open {left}")
    assert "still unread after 2m" in desk.decisions(left)
    assert "Notice closed: the need is gone." in desk.decisions(answered)


def test_two_turns_that_finish_give_two_alerts(desk):
    for _ in range(2):
        desk.finish()
        desk.work()
    assert desk.titles == ["Claude Code: Finished"] * 2


def test_what_leaves_the_machine_says_more_only_when_the_person_opts_in(emailing, mail):
    key = emailing.ask()
    emailing.work(after=121)
    assert f"shop · Tidy the parser\naan open {key}" in emailing.printed.getvalue()
    assert not any(word in mail.raw[0] for word in (b"shop", b"Tidy", b"Bash"))
    emailing.use("email", settings='[notices]\nshare = ["project", "tool"]')
    emailing.ask("another")
    emailing.work(after=121)
    assert mail.messages[1]["Subject"] == "Claude Code: Needs permission (Bash)"
    assert b"shop" in mail.raw[1] and b"Tidy" not in mail.raw[1]


def test_only_a_long_turn_escalates(emailing, mail):
    short, long = emailing.finish("short", after=59), emailing.finish("long", after=61)
    emailing.work(after=121)
    assert [long in message.get_content() for message in mail.messages] == [True]
    assert "the turn took under 1m" in emailing.decisions(short)


def test_someone_who_is_away_is_reached_at_once(emailing, mail):
    idle_for(emailing, 600)
    key = emailing.ask()
    assert emailing.work() == {"accepted": 2}
    assert "Sent to email: no input for 10m." in emailing.decisions(key)


def test_someone_active_gets_a_reminder_and_the_email_is_held_until_they_leave(desk, mail):
    shown = fake_program("notify-send", 'echo "$4" >> "$0.log"').with_suffix(".log")
    desk.use("desktop,email", mail.env)
    idle_for(desk, 2)
    key = desk.ask()
    for seconds in (0, 121, 60, 60):
        desk.work(after=seconds)
    title = "Claude Code: Needs permission (Bash)"
    assert shown.read_text().splitlines() == [title, f"{title}, 2m ago"]
    assert not mail.messages
    assert desk.decisions(key).count("Holding email while you are active") == 1
    idle_for(desk, 61)
    desk.work(after=60)
    assert len(mail.messages) == 1


def test_a_broken_desktop_does_not_hold_the_email_of_someone_active(desk, mail):
    fake_program("notify-send", "exit 1")
    desk.use("desktop,email", mail.env)
    idle_for(desk, 2)
    desk.ask()
    for seconds in (0, 121, 60):
        desk.work(after=seconds)
    assert len(mail.messages) == 1


def test_a_snooze_cancels_what_is_unsent_and_alerts_again_when_it_ends(emailing, mail):
    key = emailing.ask()
    emailing.work()
    mail.answers.append("451 later")
    assert emailing.work(after=121) == {"retrying": 1}
    marks.snooze(emailing.ctx, key, 600)
    assert emailing.work(after=599) == {}
    assert emailing.work(after=2) == {"accepted": 1}
    assert (len(emailing.titles), len(mail.messages)) == (2, 0)
    assert emailing.work(after=121) == {"accepted": 1}


def test_an_old_result_is_not_news_to_a_new_channel_but_a_snooze_brings_it_back(desk, mail):
    key = desk.finish(after=61)
    desk.work()
    desk.use("stdout,email", mail.env)
    muting.resume(desk.ctx)
    assert desk.work(after=86400) == {}
    marks.snooze(desk.ctx, key, 60)
    assert desk.work() == {}
    assert desk.work(after=61) == {"accepted": 1}


def test_a_pause_also_holds_an_email_that_is_being_retried(emailing, mail):
    emailing.finish(after=61)
    mail.answers.append("451 later")
    assert emailing.work(after=121) == {"accepted": 1, "retrying": 1}
    muting.pause(emailing.ctx, 3600)
    assert emailing.work(after=3599) == {}
    emailing.work(after=2)
    emailing.work(after=121)
    assert len(mail.messages) == 1


def test_a_muted_project_is_dropped_and_stays_in_the_inbox(emailing):
    muting.mute(emailing.ctx, "/home/dev/shop")
    key = emailing.ask("muted", project="/home/dev/shop/api")
    emailing.ask("loud", project="/home/dev/shopfront")
    assert emailing.work() == {"accepted": 1}
    muting.unmute(emailing.ctx, "/home/dev/shop")
    assert emailing.work(after=121) == {"accepted": 1}
    assert sessions.get(emailing.ctx.db, key).unread
    assert "Dropped: you muted all alerts from /home/dev/shop." in emailing.decisions(key)


def test_a_pause_holds_everything_and_repeats_nothing_that_had_gone(emailing, mail):
    emailing.ask("before")
    assert emailing.work(after=121) == {"accepted": 2}
    muting.pause(emailing.ctx, None)
    emailing.ask("during")
    emailing.ask("answered")
    assert emailing.work(after=3600) == {}
    emailing.answer("answered")
    muting.resume(emailing.ctx)
    assert emailing.work() == {"accepted": 1}
    assert emailing.work(after=121) == {"accepted": 1}


def test_quiet_hours_hold_a_retry_too_and_the_morning_brings_one_digest(desk, mail):
    hours = "-".join(time.strftime("%H:%M", time.localtime(desk.now + at)) for at in (600, 6 * 3600))
    desk.use(
        "stdout,email", mail.env, settings=f'[notices]\nquiet_hours = "{hours}"\nquiet_channels = ["email"]'
    )
    desk.ask("evening")
    mail.answers.append("451 later")
    assert desk.work(after=121) == {"accepted": 1, "retrying": 1}
    desk.now += 3600
    for n in range(4):
        desk.ask(f"night{n}")
    assert desk.work(after=121) == {"accepted": 4}
    desk.work(after=5 * 3600)
    assert [message["Subject"] for message in mail.messages] == ["5 sessions need you"]


def test_an_agents_own_session_alerts_only_for_a_request_that_it_leaves_open(desk):
    desk.finish("headless", inferred_origin="agent")
    desk.ask("answered", inferred_origin="agent")
    desk.ask("stuck", inferred_origin="agent")
    declared = desk.ask("declared", declared_origin="agent")
    assert desk.work(after=29) == {}
    desk.answer("answered")
    assert desk.work(after=2) == {"accepted": 1}
    marks.set_origin(desk.ctx, declared, "user")
    assert desk.work() == {"accepted": 1}


def test_a_follower_takes_over_until_it_has_been_silent_for_a_minute(emailing):
    key = emailing.ask()
    for _ in range(8):
        followers.heard(emailing.ctx, "laptop", followers.Report(escalates=True))
        assert emailing.work(after=20) == {}
    assert emailing.work(after=39) == {}
    assert emailing.work(after=2) == {"accepted": 2}
    assert emailing.decisions(key).count("laptop follows this machine") == 1


def test_the_presence_of_a_follower_with_no_email_decides_when_this_host_sends(emailing, mail):
    emailing.ask()
    for _ in range(8):
        followers.heard(emailing.ctx, "laptop", followers.Report(idle=1))
        assert emailing.work(after=20) == {}
    followers.heard(emailing.ctx, "laptop", followers.Report(idle=1, locked=True))
    assert emailing.work() == {"accepted": 1}
    assert (emailing.titles, len(mail.messages)) == ([], 1)


@pytest.mark.parametrize("news", [request, lambda summary: report("blocked", summary=summary)])
def test_a_task_that_keeps_rewording_its_need_still_escalates_and_not_for_each_wording(emailing, mail, news):
    sent = []
    for minute in range(6):
        emailing.emit(news(summary=f"Stuck for {minute} minutes"))
        emailing.work(after=59)
        sent.append(len(mail.messages))
    assert sent == [0, 0, 1, 1, 1, 2]


def test_a_clock_that_is_set_back_does_not_put_off_the_email(emailing, mail):
    emailing.ask()
    emailing.work()
    emailing.now -= 3600
    notices.reconsider(emailing.ctx.db, None, emailing.now)  # as the service does when its clock jumps
    assert emailing.work() == {}
    assert emailing.work(after=121) == {"accepted": 1}

"""The pure policy."""

from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from aan.core.sessions import Need, Session
from aan.delivery import policy
from aan.delivery.policy import Circumstances, Follower
from aan.delivery.presence import Presence
from aan.store.holds import Mute
from aan.store.notices import Notice
from aan.system.notice_settings import NoticeSettings

T0 = 1_000_000.0
REQUEST = Need("request", "waiting", T0, ("m",), "permission", "Bash", 1)
RESULT = Need("result", "finished", T0, ("m",), revision=1)
CHANNELS = ("desktop", "email", "push:phone")
ACTIVE, AWAY = Presence("active", 1.0), Presence("away", 900.0)


def session_with(need, **fields):
    return Session(
        id="k", source="claude", session_id="s", needs=(need,), revision=1, turn_at=T0 - 600, **fields
    )


def live_through(need, steps=(), **last):
    """Decide under each of `steps`, then under `last` whenever it is due. Returns (seconds, act, channel)."""
    notice, now, acts, steps = Notice(1, "k", need, T0), T0, [], list(steps)
    for _ in range(500):
        wait, facts = steps.pop(0) if (stepping := bool(steps)) else (0, last)
        now += wait
        decision = policy.decide(notice, session_with(need), Circumstances(now, CHANNELS, **facts))
        acts += [(round(now - T0), "send", name) for name in decision.send]
        acts += [(round(now - T0), "remind", name) for name in decision.remind]
        assert decision.due_at is None or decision.due_at > now, "it would spin"
        assert decision.reasons or not (decision.send or decision.remind), "every act is recorded"
        notice = replace(notice, progress=decision.progress)
        if not stepping:
            if decision.due_at is None or now > T0 + 86400:
                break
            now = decision.due_at
    return acts


def test_with_presence_unknown_a_request_escalates_on_time_and_reminds_a_few_times():
    assert live_through(REQUEST) == [
        (0, "send", "desktop"),
        (120, "send", "email"),
        (120, "send", "push:phone"),
        (720, "remind", "desktop"),
        (1320, "remind", "desktop"),
    ]


def test_a_result_reminds_someone_active_once():
    assert live_through(RESULT, presence=ACTIVE) == [(0, "send", "desktop"), (120, "remind", "desktop")]


def test_a_result_at_whose_pane_the_person_has_been_is_not_pushed_when_they_leave():
    watching = {"presence": ACTIVE, "looking": True}
    assert live_through(RESULT, [(0, watching), (20, watching)], presence=AWAY) == []
    assert (20, "send", "email") in live_through(REQUEST, [(0, watching), (20, watching)], presence=AWAY)


def test_quiet_hours_that_drop_send_nothing_in_the_morning():
    settings = NoticeSettings(quiet_hours="22:00-07:00", quiet="drop")
    night = {"settings": settings, "quiet_until": T0 + 9000}
    assert (
        live_through(REQUEST, [(0, night), (121, night), (9000, {"settings": settings})], settings=settings)
        == []
    )


FACTS = st.fixed_dictionaries(
    {},
    optional={
        "presence": st.sampled_from([ACTIVE, AWAY, Presence("away", None, True)]),
        "looking": st.booleans(),
        "quiet_until": st.just(T0 + 1e6),
        "follower": st.builds(Follower, st.just("laptop"), st.just(T0 + 1e6), st.just(ACTIVE), st.booleans()),
        "mutes": st.just((Mute(hold=True),)),
        "broken": st.just(("desktop",)),
    },
)


@given(st.lists(st.tuples(st.floats(0, 900), FACTS), max_size=12))
def test_whatever_held_it_a_request_left_open_reaches_each_remote_channel_exactly_once(steps):
    counts = Counter((act, name) for _, act, name in live_through(REQUEST, steps, presence=AWAY))
    assert counts["send", "email"] == counts["send", "push:phone"] == 1
    assert counts["remind", "desktop"] <= 3


@pytest.mark.parametrize(
    ("hours", "now", "until"),
    [
        ("22:00-07:00", "2027-01-05 21:59", None),
        ("22:00-07:00", "2027-01-05 22:00", "2027-01-06 07:00"),
        ("22:00-07:00", "2027-01-06 06:59", "2027-01-06 07:00"),
        ("22:00-07:00", "2027-01-06 07:00", None),
        ("22:00 - 7:00", "2027-03-13 23:00", "2027-03-14 07:00"),  # the clocks go forward in between
        ("12:00-13:30", "2027-01-05 12:10", "2027-01-05 13:30"),
        ("12:00-13:30", "2027-01-05 23:10", None),
    ],
)
def test_quiet_hours_follow_the_clock_on_the_wall(hours, now, until):
    zone = ZoneInfo("America/Los_Angeles")
    now, until = (t and datetime.fromisoformat(t).replace(tzinfo=zone).timestamp() for t in (now, until))
    assert policy.quiet_until(NoticeSettings(quiet_hours=hours), now, zone) == until


@pytest.mark.parametrize(
    ("mute", "project", "covered"),
    [
        (Mute("/src/shop"), "/src/shop/api", True),
        (Mute("/src/shop"), "/src/shopfront", False),
        (Mute("shop"), "/src/shop", True),
        (Mute("shop"), "", False),
        (Mute("c:\\src"), "C:\\Src\\shop", True),
        (Mute(kind="permission"), "", True),
        (Mute("shop", "finished"), "/src/shop", False),
    ],
)
def test_what_a_mute_covers(mute, project, covered):
    assert policy.covers(mute, session_with(REQUEST, project=project), REQUEST) is covered

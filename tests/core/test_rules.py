import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.core import attention, rules
from aan.core.observations import CHOSEN_TITLE, EVERY_AGENT, GENERATED_TITLE, Facts, Observation, Process
from aan.core.sessions import Session

NEW = Session(id="1", source="any", session_id="s")
PROCESS = Process(10, "1")


def o(at, kind, value="", via="hook", **fields):
    return Observation(1000 + at, kind, via, value=value, **{"process": PROCESS, **fields})


class Story:
    """Applies observations one at a time, and keeps the alerts that they raise."""

    def __init__(self, *observations, history_before=0):
        self.session, self.alerts, self.cancelled, self.now = NEW, [], [], 0
        self.history_before = history_before
        self.then(*observations)

    def then(self, *observations):
        for observation in observations:
            self.now = max(self.now, observation.at)
            self.take(rules.apply(self.session, [observation], self.now, self.history_before))
        return self

    def at(self, seconds):
        self.now = 1000 + seconds
        return self.take(rules.apply(self.session, [], self.now))

    def take(self, change):
        self.session = change.session
        self.alerts += [change.announce.state] if change.announce else []
        self.cancelled += change.cancel
        return self

    @property
    def seen(self):
        return self.session.state, self.session.unread, self.alerts


def test_two_turns_in_a_row_give_two_alerts():
    story = Story(o(1, "turn"), o(2, "end", "finished"), o(3, "turn"), o(4, "end", "finished"))
    assert story.seen == ("finished", True, ["finished", "finished"])


def test_two_stops_alert_twice_even_if_the_prompt_between_them_was_missed():
    assert Story(o(2, "end", "finished"), o(9, "end", "finished")).alerts == ["finished", "finished"]


def test_one_end_from_two_sources_alerts_once_whichever_comes_first():
    ends = [o(2, "end", "finished", turn="t"), o(2.1, "end", "finished", "transcript")]
    for order in (ends, ends[::-1]):
        assert Story(o(1, "turn", turn="t"), *order).alerts == ["finished"]


def test_one_request_from_two_sources_alerts_once_whichever_comes_first():
    status = o(2, "status", "waiting", "registry", agent=EVERY_AGENT)
    ask = o(2.1, "ask", "permission", match="a")
    for order in ([status, ask], [ask, status]):
        story = Story(o(1, "turn"), *order)
        assert story.alerts == ["waiting"]
        assert len(story.session.requests) == 1


def test_another_tool_ending_leaves_the_request_open():
    story = Story(o(1, "turn"), o(2, "ask", "permission", match="a"), o(3, "answer", match="b"))
    assert story.seen == ("waiting", True, ["waiting"])


def test_escape_closes_the_request_and_cancels_its_alert():
    story = Story(o(1, "turn"), o(2, "ask", "permission", match="a"), o(3, "end", "interrupted"))
    assert story.seen == ("interrupted", False, ["waiting"])
    assert story.cancelled == ["request"]


def test_a_closed_request_stays_closed_when_its_hook_comes_late():
    story = Story(o(1, "turn"), o(2, "answer", ref="r"), o(2.1, "ask", "permission", ref="r"))
    assert story.seen == ("running", False, [])


def test_the_same_command_can_ask_again():
    ask, answer = {"value": "permission", "match": "a"}, {"match": "a"}
    story = Story(o(1, "ask", **ask), o(2, "answer", **answer), o(3, "ask", **ask))
    assert story.seen == ("waiting", True, ["waiting", "waiting"])


def test_a_second_request_raises_the_revision_without_a_second_alert():
    story = Story(
        o(1, "ask", "permission", ref="a"), o(1.1, "ask", "permission", ref="b"), o(2, "answer", ref="a")
    )
    assert (story.seen, story.session.revision, story.cancelled) == (("waiting", True, ["waiting"]), 2, [])


def test_a_session_start_after_the_first_prompt_leaves_it_running():
    assert Story(o(1, "turn"), o(2, "open")).session.state == "running"


def test_a_status_looked_up_just_after_the_hook_does_not_close_its_request():
    story = Story(o(1, "turn"), o(2, "ask", "permission", match="a"), o(2.01, "status", "busy", sampled=True))
    assert story.session.state == "waiting"
    assert story.then(o(9, "status", "busy", sampled=True)).session.state == "running"


def test_an_automatic_reviewer_needs_no_alert_unless_the_agent_says_that_it_waits():
    story = Story(o(1, "review", "automatic"), o(1, "turn"), o(2, "ask", "permission", match="a"))
    assert story.seen == ("running", False, [])
    assert story.then(o(3, "status", "waiting", "daemon")).seen == ("waiting", True, ["waiting"])


def test_a_stop_with_a_subagent_at_work_alerts_only_at_the_last_stop():
    story = Story(o(1, "turn", turn="a"), o(2, "end", "finished", turn="a", background=True))
    assert story.seen == ("running", False, [])
    story.then(o(60, "status", "idle", agent=EVERY_AGENT), o(60.1, "turn", turn="b", automatic=True))
    assert story.then(o(61, "end", "finished", turn="b")).seen == ("finished", True, ["finished"])


def test_background_work_that_never_ends_does_not_hold_the_alert_for_ever():
    story = Story(o(1, "turn"), o(2, "end", "finished", background=True))
    assert story.session.wake_at == 1002 + rules.LONGEST_HOLD
    assert story.at(2 + rules.LONGEST_HOLD).seen == ("finished", True, ["finished"])


@pytest.mark.parametrize("last_word", [("status", "idle"), ("end", "finished")])
def test_a_stop_that_another_hook_refuses_alerts_only_when_the_agent_has_stopped(last_word):
    stop = {"turn": "t", "refusable": True}
    story = Story(o(1, "turn", turn="t"), o(1, "status", "busy", "file"), o(2, "end", "finished", **stop))
    assert story.at(60).seen == ("running", False, [])
    story.then(o(61, "turn", turn="t", automatic=True), o(62, "end", "finished", **stop))
    assert story.seen == ("running", False, [])
    assert story.then(o(63, *last_word, "file")).seen == ("finished", True, ["finished"])


def test_a_refusable_stop_alerts_at_once_with_no_status_and_once_if_the_agent_is_busy_later():
    story = Story(o(1, "turn"), o(2, "end", "finished", refusable=True))
    assert story.alerts == ["finished"]
    story.then(o(3, "status", "busy", "file"), o(4, "status", "idle", "file"))
    assert story.seen == ("finished", True, ["finished"])


def test_a_permission_that_the_persons_hook_answers_does_not_alert_and_one_that_it_leaves_does():
    story = Story(o(1, "turn", via="file", turn="t"), o(1.1, "turn", turn="t", screened=True))
    story.then(o(2, "status", "waiting", "file"), o(2.01, "ask", "permission", match="a"))
    assert story.then(o(2.1, "status", "busy", "file")).at(60).seen == ("running", False, [])
    story.then(o(61, "ask", "permission", match="b"), o(61.5, "status", "waiting", "file"))
    assert story.at(story.session.changes_at - 1000).seen == ("waiting", True, ["waiting"])
    assert story.now == 1062


def test_a_screened_permission_alerts_even_if_no_status_ever_shows_it():
    story = Story(o(1, "turn", screened=True), o(2, "ask", "permission", match="a"))
    assert story.at(story.session.changes_at - 1000).seen == ("waiting", True, ["waiting"])


def test_a_turn_that_is_aborted_after_a_hang_up_still_died_in_mid_turn():
    story = Story(o(1, "turn"), o(2, "gone"), o(2.1, "end", "interrupted", "file"))
    assert story.seen == ("exited", True, ["exited"])


def test_a_tentative_end_alerts_only_if_no_turn_follows_at_once():
    story = Story(o(1, "turn"), o(2, "end", "failed", tentative=True), o(2.1, "turn", automatic=True))
    assert story.then(o(9, "end", "failed", tentative=True)).seen == ("running", False, [])
    assert story.at(10).seen == ("failed", True, ["failed"])


def test_the_parents_stop_leaves_a_subagents_request_open():
    story = Story(
        o(1, "turn"),
        o(2, "ask", "permission", agent="c", match="a"),
        o(3, "end", "finished", background=True),
    )
    assert story.seen == ("waiting", True, ["waiting"])


@pytest.mark.parametrize(("automatic", "unread"), [(True, True), (False, False)])
def test_only_a_turn_that_the_person_started_clears_an_unread_result(automatic, unread):
    story = Story(o(1, "turn"), o(2, "end", "finished"), o(9, "turn", automatic=automatic))
    assert story.seen == ("running", unread, ["finished"])


def test_a_death_alerts_only_in_mid_turn_and_leaves_a_result_unread():
    assert Story(o(1, "turn"), o(2, "gone")).seen == ("exited", True, ["exited"])
    assert Story(o(1, "open"), o(2, "gone")).seen == ("exited", False, [])
    assert Story(o(1, "turn"), o(2, "exit"), o(3, "gone")).seen == ("exited", False, [])
    assert Story(o(1, "turn"), o(2, "end", "finished"), o(3, "gone")).seen == ("exited", True, ["finished"])


def test_the_death_of_an_earlier_process_does_not_end_the_resumed_session():
    story = Story(o(1, "open"), o(2, "turn", process=Process(11, "2")), o(3, "gone"))
    assert story.seen == ("running", False, [])


def test_silence_never_means_finished():
    assert Story(o(1, "turn")).at(10**6).seen == ("running", False, [])
    assert Story(o(1, "turn", process=None)).at(10**6).seen == ("unknown", False, [])
    assert Story(o(1, "turn"), o(2, "status", "idle")).seen == ("idle", False, [])


def test_history_is_listed_as_read_but_an_open_request_is_announced():
    assert Story(o(1, "turn"), o(2, "end", "failed"), history_before=2000).seen == ("failed", False, [])
    assert Story(o(2, "ask", "question", ref="q"), history_before=2000).seen == ("waiting", True, ["waiting"])


def test_a_request_outlasts_any_amount_of_other_evidence():
    story = Story(o(1, "turn"), o(2, "ask", "permission", match="a"))
    story.then(*(o(3 + n, "answer", match="b") for n in range(rules.WINDOW * 3)))
    assert story.seen == ("waiting", True, ["waiting"])
    assert len(story.session.evidence) == rules.WINDOW
    assert story.then(o(2.5, "answer", match="a")).seen == ("running", False, ["waiting"])


def test_events_after_the_clock_was_put_back_still_count():
    story = Story(o(4000, "turn"), o(4001, "ask", "permission", match="a"))
    story.now = 0
    assert story.then(o(400, "answer", match="a"), o(401, "end", "finished")).seen == (
        "finished",
        True,
        ["waiting", "finished"],
    )


def test_a_request_still_open_after_a_jump_comes_back_once():
    story = Story(o(1, "ask", "permission", match="a"))
    story.take(attention.acknowledge(story.session, 1, recheck_at=1120))
    assert story.at(119).seen == ("waiting", False, ["waiting"])
    assert story.at(120).seen == ("waiting", True, ["waiting", "waiting"])
    story.take(attention.acknowledge(story.session, 2, recheck_at=1240))
    assert story.at(999).seen == ("waiting", False, ["waiting", "waiting"])


def test_an_explicit_acknowledgement_is_final():
    story = Story(o(1, "ask", "permission", match="a"))
    for recheck_at in (1120, None, 1130):
        story.take(attention.acknowledge(story.session, 1, recheck_at))
    assert story.at(999).seen == ("waiting", False, ["waiting"])


def test_titles_go_by_rank_and_then_by_time():
    def titled(at, text, rank=1):
        return o(at, "facts", facts=Facts(title=text, title_rank=rank))

    story = Story(titled(2, "second prompt"), titled(1, "first prompt"), titled(3, "third prompt"))
    assert story.session.title == "first prompt"
    story.then(titled(5, "chosen", CHOSEN_TITLE), titled(6, "generated", GENERATED_TITLE))
    assert story.session.title == "chosen"


def test_an_inferred_agent_session_comes_into_sight_when_a_request_stays_open():
    story = Story(o(1, "turn", facts=Facts(inferred_origin="agent")))
    assert story.session.visible_at is None
    assert story.then(o(2, "ask", "permission", match="a")).session.visible_at == 1032
    assert story.then(o(3, "facts", facts=Facts(declared_origin="agent"))).session.visible_at is None


def test_a_wait_lasts_from_the_first_request_to_the_last_answer():
    evidence = [o(2, "ask", "permission", ref="a"), o(3, "ask", "permission", ref="b"), o(7, "answer")]
    assert [(w.start, w.end) for w in rules.apply(NEW, evidence, 1010).waits] == [(1002, 1007)]


def _kind(kind, values=("",), **fields):
    common = {"at": st.integers(1, 25), "kind": st.just(kind), "via": st.sampled_from(["hook", "file"])}
    return st.builds(o, value=st.sampled_from(values), **common, **fields)


_NAMES = st.sampled_from(["", "a", "b"])
_AGENTS = st.sampled_from(["", "", "child"])
OBSERVATIONS = st.lists(
    st.one_of(
        _kind("open"),
        _kind("turn", turn=_NAMES, agent=_AGENTS, automatic=st.booleans(), screened=st.booleans()),
        _kind("ask", ("permission", "question"), ref=_NAMES, match=_NAMES, agent=_AGENTS),
        _kind("answer", ref=_NAMES, match=_NAMES, agent=_AGENTS),
        _kind("status", ("busy", "waiting", "idle"), agent=st.sampled_from(["", "child", EVERY_AGENT])),
        _kind(
            "end", ("finished", "failed", "interrupted"), turn=_NAMES, agent=_AGENTS, background=st.booleans()
        ),
        _kind("end", ("finished",), turn=_NAMES, refusable=st.just(True)),
        _kind("exit"),
        _kind("gone"),
        _kind("facts", facts=st.builds(Facts, title=_NAMES, title_rank=st.integers(1, 3), project=_NAMES)),
    ),
    max_size=rules.WINDOW // 2,
)


def _summary(observations):
    session = NEW
    for observation in observations:
        session = rules.apply(session, [observation], 1100).session
    needs = [(need.kind, need.state, need.at, need.what) for need in session.needs]
    return session.state, session.unread, needs, session.title, session.project, session.activity_at


@given(OBSERVATIONS, st.randoms(use_true_random=False))
def test_duplicated_and_reordered_observations_give_the_same_state(observations, dice):
    shuffled = observations + dice.sample(observations, len(observations) // 2)
    dice.shuffle(shuffled)
    assert _summary(shuffled) == _summary(observations)


@given(OBSERVATIONS)
def test_hearing_everything_again_raises_no_alert(observations):
    session = rules.apply(NEW, observations, 1100).session
    again = rules.apply(session, observations, 1100)
    assert (again.session, again.announce, again.cancel) == (session, None, ())


@given(OBSERVATIONS, OBSERVATIONS, st.sampled_from(["ask", "end"]), st.booleans())
def test_an_acknowledgement_never_swallows_a_newer_event(before, between, kind, jumped):
    seen = rules.apply(NEW, before, 1100).session
    newer = [
        o(30, "exit"),
        o(31, "turn", turn="new"),
        o(32, kind, "failed" if kind == "end" else "question", ref="new"),
    ]
    moved = rules.apply(rules.apply(seen, between, 1100).session, newer, 1100).session
    after = attention.acknowledge(moved, seen.revision, 1200 if jumped else None)
    assert after.session.unread
    assert not attention.acknowledge(moved, moved.revision).session.unread

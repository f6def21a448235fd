"""Every recording of Pi, Kimi, OpenCode and Gemini: the state after each action, and the alerts."""

import pytest

from tests.support.playback import Playback
from tests.support.replay import RECORDINGS

AGENTS = ("pi", "kimi", "opencode", "gemini")

# "-" is no row yet. Pi and Gemini report a session at launch, and the others at its first prompt.
COMMON = {
    "plain": ("{new} finished", "finished"),
    "approved": ("{new} waiting finished", "waiting finished"),
    "question": ("{new} waiting finished", "waiting finished"),
    "subagent": ("{new} waiting finished", "waiting finished"),
    "interrupt": ("{new} running interrupted", ""),
    "rate-limit": ("{new} running interrupted", ""),
    "api-error": ("{new} failed", "failed"),
    "clean-exit": ("{new} finished exited exited", "finished"),
    "hangup": ("{new} finished exited", "finished"),
    "resume": ("{new} finished exited exited idle finished", "finished finished"),
    "new-session": ("{new} finished idle finished exited exited", "finished finished"),
    "two-permissions": ("{new} waiting waiting finished", "waiting finished"),
    "denied": ("{new} waiting interrupted", "waiting"),
    "headless": ("exited exited", ""),
    "fork": ("exited exited exited exited", ""),
}
OWN = {
    ("pi", "denied"): ("idle waiting finished", "waiting finished"),
    ("pi", "rate-limit"): ("idle failed", "failed"),  # it was left to give up
    ("pi", "subagent"): ("idle finished", "finished"),
    ("pi", "two-permissions"): ("idle waiting waiting finished", "waiting waiting finished"),
    ("kimi", "denied"): ("- waiting finished", "waiting finished"),
    ("kimi", "question"): ("- waiting waiting finished", "waiting finished"),
    ("kimi", "headless"): ("finished exited", ""),
    ("kimi", "fork"): ("finished exited exited exited finished exited", ""),
    ("kimi", "new-session"): ("- finished exited finished exited exited", "finished finished"),
    ("opencode", "new-session"): ("- finished exited finished exited exited", "finished finished"),
    ("opencode", "two-permissions"): ("- waiting waiting interrupted", "waiting"),
    ("opencode", "tui-plugin"): (
        "- waiting finished waiting finished running interrupted failed "
        "exited exited exited idle exited exited exited",
        "waiting finished waiting finished failed",
    ),
}
RECORDED = [(agent, folder.name) for agent in AGENTS for folder in sorted((RECORDINGS / agent).iterdir())]


def expected(agent, scenario):
    states, alerts = OWN.get((agent, scenario)) or COMMON[scenario]
    return states.format(new="idle" if agent in ("pi", "gemini") else "-").split(), alerts.split()


@pytest.mark.parametrize(("agent", "scenario"), RECORDED)
def test_each_step_has_the_right_state_and_each_need_one_alert(user, agent, scenario):
    replay = Playback(user, agent, scenario)
    assert ([state or "-" for _, state in replay.states[1:]], replay.alerts) == expected(agent, scenario)
    assert len(replay.rows) == (2 if scenario in ("new-session", "fork", "tui-plugin") else 1)
    assert all(row.title and row.project == f"{user.home.as_posix()}/project" for row in replay.rows)
    if scenario in ("headless", "fork"):
        assert {row.origin for row in replay.rows} == {"agent"}
    if scenario in ("approved", "question", "subagent") and "waiting" in replay.alerts:
        assert [state for _, state in replay.timeline[-3:]] == ["waiting", "running", "finished"]


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("scenario", ["approved", "denied", "interrupt", "api-error", "rate-limit"])
def test_without_an_observer_the_files_give_the_end_of_each_turn(user, agent, scenario):
    replay = Playback(user, agent, scenario, hooks=False)
    states, alerts = expected(agent, scenario)
    assert replay.states[-1][1] == states[-1]
    assert replay.alerts == [alert for alert in alerts if alert != "waiting" or agent == "kimi"]


@pytest.mark.parametrize("agent", ["pi", "kimi", "opencode"])
@pytest.mark.parametrize("scenario", ["denied", "question", "interrupt", "api-error"])
def test_without_the_files_the_observer_alone_is_enough(user, agent, scenario):
    replay = Playback(user, agent, scenario, files=False)
    assert ([state or "-" for _, state in replay.states[1:]], replay.alerts) == expected(agent, scenario)

"""Every recording of Claude Code and Codex: the state before each action of the person, and at the end."""

import pytest

from tests.support.replay import RECORDINGS, Replay

CLAUDE = {
    "plain": ("idle finished", "finished"),
    "permission-approved": ("idle waiting finished", "waiting finished"),
    "permission-denied": ("idle waiting interrupted", "waiting"),
    "permission-escaped": ("idle waiting interrupted", "waiting"),
    "two-permissions": ("idle waiting waiting finished", "waiting waiting finished"),
    "question": ("idle waiting finished", "waiting finished"),
    "interrupt-streaming": ("idle running interrupted", ""),
    "api-error": ("idle failed", "failed"),
    "rate-limit": ("idle failed", "failed"),
    "subagent": ("idle waiting finished", "waiting finished"),
    "clear": ("idle finished idle finished", "finished finished"),
    "resume": ("idle finished exited idle finished", "finished finished"),
    "fork-compact": ("idle finished exited idle finished finished exited", "finished finished"),
    "clean-exit": ("idle finished exited", "finished"),
    "killed": ("idle waiting exited", "waiting exited"),
    "headless": ("exited", ""),
}
CODEX = {
    "plain": ("finished", "finished"),
    "permission-approved": ("waiting finished", "waiting finished"),
    "code-mode-permission": ("waiting finished", "waiting finished"),
    "permission-denied": ("waiting interrupted", "waiting"),
    "permission-escaped": ("waiting interrupted", "waiting"),
    "two-permissions": ("waiting waiting finished", "waiting finished"),
    "question": ("waiting finished", "waiting finished"),
    "code-mode-question": ("finished", "waiting finished"),
    "interrupt-streaming": ("running interrupted", ""),
    "api-error": ("failed", "failed"),
    "rate-limit": ("failed", "failed"),
    "subagent": ("waiting finished", "waiting finished"),
    "code-mode-subagent": ("finished", "finished"),
    "clear": ("finished finished finished", "finished finished"),
    "resume": ("finished finished idle finished", "finished finished"),
    "fork-compact": ("finished finished idle finished finished finished", "finished finished"),
    "clean-exit": ("finished exited", "finished"),
    "killed": ("waiting waiting", "waiting"),  # the daemon keeps the request open
    "headless": ("exited", ""),
    "two-terminals": ("finished finished finished", "finished finished"),
}
EXPECTED = {"claude": CLAUDE, "codex": CODEX}
EVERY = pytest.mark.parametrize(
    ("agent", "scenario"),
    [(agent, path.name) for agent in EXPECTED for path in sorted((RECORDINGS / agent).iterdir())],
)


@EVERY
def test_the_state_is_right_at_each_step(user, agent, scenario):
    replay = Replay(user, agent, scenario)
    states, alerts = EXPECTED[agent][scenario]
    assert [state for _, state in replay.states if state] == states.split()
    assert replay.alerts == alerts.split()
    rows = 2 if scenario in ("clear", "fork-compact", "two-terminals") else 1
    origin = "agent" if scenario == "headless" else "user"
    project = f"{user.home.as_posix()}/project"
    assert [(row.source, row.project, row.origin) for row in replay.rows] == [(agent, project, origin)] * rows


@EVERY
@pytest.mark.parametrize("missing", ["hooks", "status"])
def test_the_alerts_are_the_same_with_one_kind_of_evidence_missing(user, agent, scenario, missing):
    assert Replay(user, agent, scenario, **{missing: False}).alerts == EXPECTED[agent][scenario][1].split()


@pytest.mark.parametrize(("agent", "approved_at"), [("claude", 9.74), ("codex", 8.99)])
def test_an_approved_command_is_running_within_a_second(user, agent, approved_at):
    (_, waiting), (at, running), (ended_at, _) = Replay(user, agent, "permission-approved").timeline[-3:]
    assert (waiting, running) == ("waiting", "running")
    assert approved_at < at < approved_at + 1 < ended_at


@pytest.mark.parametrize(
    ("agent", "scenario", "title", "detail"),
    [
        ("claude", "plain", "say hello", ""),
        ("claude", "rate-limit", "Lab title 1", "rate_limit"),
        ("codex", "headless", "run a command", ""),
        ("codex", "rate-limit", "Lab title 2", "usage_limit_exceeded"),
    ],
)
def test_the_title_is_the_agents_own_or_else_the_first_prompt(user, agent, scenario, title, detail):
    assert [(row.title, row.detail) for row in Replay(user, agent, scenario).rows] == [(title, detail)]

"""Claude Desktop and Codex Desktop, on files built from their documented formats. Neither is run."""

import json
import time

import pytest

from aan.agents.claude import desktop
from aan.store import sessions
from tests.support.replay import RECORDINGS


def link(user, row):
    return sessions.get(user.context().db, row["id"]).link


def notes(user, name, active_at, **fields):
    path = desktop.folder(user.env) / "account" / "org" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"sessionId": name, "cliSessionId": "s1", "lastActivityAt": active_at * 1000, **fields})
    )


def test_claude_desktops_notes_join_the_hooks_session(user):
    started = time.time() - 60
    user.hook("claude", "Stop", env={"CLAUDE_CODE_ENTRYPOINT": "claude-desktop"})
    notes(user, "local_new", started, title="From Desktop")
    notes(user, "local_old", started - 100, title="Older copy", isArchived=True)
    (row,) = user.sessions()
    assert (row["title"], row["state"], row["origin"]) == ("From Desktop", "finished", "user")
    assert link(user, row) == "claude://code/continue?session=local_new"
    assert "Built from documentation, not run: Claude Desktop." in user.run("doctor", "--json").stdout

    notes(user, "local_new", started, title="From Desktop", isArchived=True)
    assert (user.sessions(), user.run("count").stdout) == ([], "0\n")
    notes(user, "local_new", started, title="Back", error="overloaded", errorAt=time.time() * 1000)
    assert [(row["title"], row["state"]) for row in user.sessions()] == [("Back", "failed")]


@pytest.mark.parametrize(("started_by", "origin"), [("user", "user"), ("automation", "agent")])
def test_codex_desktops_threads_are_known_by_their_originator(user, started_by, origin):
    home = RECORDINGS / "codex/plain/home"
    for source in home.rglob("*.jsonl"):
        text = (
            source.read_text()
            .replace("codex-tui", "Codex Desktop")
            .replace('source":"user"', f'source":"{started_by}"')
        )
        (user.home / source.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        (user.home / source.relative_to(home)).write_text(text)
    (row,) = user.sessions("--include-agents")
    assert (row["title"], row["state"], row["origin"]) == ("Lab title 2", "finished", origin)
    assert link(user, row) == f"codex://threads/{row['session_id']}"

    rollout = next(user.home.rglob("rollout-*"))
    archived = user.home / ".codex/archived_sessions" / rollout.name
    archived.parent.mkdir()
    rollout.rename(archived)
    assert user.sessions("--include-agents") == []
    archived.rename(rollout)
    assert len(user.sessions("--include-agents")) == 1

import subprocess
import sys
import time

import pytest
from rich.cells import cell_len

from aan.core.observations import Facts, Observation
from aan.inbox import changes
from tests.support.user import AAN


def add(user, name, kind="end", value="finished", age=0, **facts):
    ctx = user.context()
    ctx.db.execute("UPDATE meta SET value = 0 WHERE key = 'history_before'")
    observation = Observation(time.time() - age, kind, "hook", "claude", name, value, facts=Facts(**facts))
    changes.observe(ctx, [observation])


def names(rows):
    return [row["session_id"] for row in rows]


@pytest.fixture
def mixed(user):
    add(user, "done-old", age=500, title="Élan vital", project="/a/web")
    add(user, "done-new", age=5, title="100% [done]", project="/a/web/sub")
    add(user, "failed", value="failed", age=10, project="/a/website")
    add(user, "ask-new", "ask", "question", age=20)
    add(user, "ask-old", "ask", "permission", age=300)
    add(user, "busy", "turn", "", age=1)
    add(user, "robot", age=2, inferred_origin="agent")


def test_pending_is_waiting_then_failed_then_the_rest_longest_wait_first(user, mixed):
    assert names(user.sessions(view="pending")) == ["ask-old", "ask-new", "failed", "done-old", "done-new"]
    assert names(user.sessions(view="running")) == ["busy"]
    assert names(user.sessions("--include-agents"))[:3] == ["busy", "robot", "done-new"]
    assert user.run("count").stdout == "5\n"
    assert "permission" in user.run().stdout.splitlines()[1]


def test_the_json_has_the_documented_keys(user):
    user.hook("claude", "PermissionRequest", tool_name="Bash")
    page = user.json("inbox", env={"AAN_HOST": "laptop"})
    (row,) = page["sessions"]
    expected = {
        "host": "laptop",
        "source": "claude",
        "session_id": "s1",
        "state": "waiting",
        "origin": "user",
    }
    assert (expected | {"revision": 1, "open_requests": 1, "need": "permission"}).items() <= row.items()
    assert (row["unread"] is True, row["stale"] is False, page["next"], len(row["id"])) == (
        True,
        True,
        None,
        12,
    )
    assert row["attention_at"] == row["activity_at"] == pytest.approx(time.time(), abs=120)


@pytest.mark.parametrize("view", ["pending", "all"])
def test_pages_join_up_without_gaps(user, mixed, view):
    seen, after = [], ""
    while after is not None:
        page = user.json("inbox", "--view", view, "--limit", 2, "--after", after)
        seen, after = seen + page["sessions"], page["next"]
    assert seen == user.sessions(view=view)


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("élan WEB", ["done-old"]),
        ("%", ["done-new"]),
        ("ask-o", ["ask-old"]),
        ("é*", []),
        ("[d", ["done-new"]),
    ],
)
def test_search_ignores_case_and_has_no_wildcards(user, mixed, words, found):
    assert names(user.sessions("--search", words)) == found


def test_search_finds_an_agent_and_this_machine_by_the_names_that_rows_show(user):
    for agent in ("claude", "codex"):
        user.hook(agent, "Stop", agent[:2])
    found = user.json("inbox", "--search", "Claude Code attic", env={"AAN_HOST": "Attic"})["sessions"]
    assert names(found) == ["cl"]


def test_ack_takes_several_and_never_swallows_a_newer_event(user, mixed):
    add(user, "failed")
    done = user.json("ack", "done-old", "ask-o@1", "failed@1")
    assert (len(done["read"]), len(done["still_unread"])) == (2, 1)
    assert names(user.sessions(view="pending")) == ["ask-new", "done-new", "failed"]
    user.run("ack", "--all")
    assert names(user.sessions("--include-agents", view="pending")) == ["robot"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ack", "failed", "nope"], "No session's id starts with 'nope'"),
        (["ack", "done-"], "Give more of the id"),
        (["ack", "failed@9"], "is at revision 1"),
        (["ack", "failed@x"], "ID@REVISION"),
        (["inbox", "--after", "zz"], "cursor"),
    ],
)
def test_a_bad_reference_names_its_cause_and_changes_nothing(user, mixed, words, cause):
    assert cause in user.run(*words, status=1).stderr
    assert user.run("count").stdout == "5\n"


def test_a_usage_error_exits_2(user):
    assert "--all" in user.run("ack", status=2).stderr


def test_origin_goes_by_override_then_folder_then_declaration_then_evidence(user, mixed):
    def origins():
        return {row["session_id"] for row in user.sessions("--include-agents") if row["origin"] == "agent"}

    add(user, "declared", declared_origin="user", inferred_origin="agent", project="/a/web")
    assert origins() == {"robot"}
    user.run("origin", "done-old", "agent", "--folder")
    add(user, "later", project="/a/web/other")
    assert origins() == {"robot", "done-old", "done-new", "declared", "later"}
    user.run("origin", "done-new", "user")
    user.run("origin", "robot", "user")
    assert origins() == {"done-old", "declared", "later"}
    user.run("origin", "done-old", "auto", "--folder")
    assert origins() == set()


@pytest.mark.parametrize("columns", [30, 45, 80, 140])
def test_the_table_fits_the_terminal_and_text_cannot_steer_it(user, columns):
    add(user, "s", title="[red]x[/] \x1b[2J\u202e" + "长" * 70, project="/a/\x1b]0;p\x07\nq")
    shown = user.run("inbox", env={"COLUMNS": str(columns)}).stdout
    assert len(shown.splitlines()) == 2
    assert max(map(cell_len, shown.splitlines())) <= columns
    assert "[red]x" in shown
    assert not set(shown) & set("\x1b\x07\u202e")


def test_count_imports_nothing_heavy_when_there_is_no_news(user, mixed):
    user.run("count")
    command = [sys.executable, "-X", "importtime", "-m", "aan", "count"]
    done = subprocess.run(command, env=user.env, capture_output=True, text=True, check=True)
    assert done.stdout == "5\n"
    assert not any(name in done.stderr for name in ("click", "msgspec", "rich"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("words", ["count", "inbox", "report --csv"])
def test_output_that_cannot_be_written_is_one_error(user, words):
    user.run("count")  # the next one takes the short way
    with open("/dev/full", "w") as full:
        process = user.start(*AAN, *words.split(), stdout=full, stderr=subprocess.PIPE, text=True)
    assert process.communicate()[1] == "aan: [Errno 28] No space left on device\n"
    assert process.returncode == 1

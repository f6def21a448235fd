"""What the recordings of Pi, Kimi, OpenCode and Gemini do not hold."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from aan import agents, hook, terminals
from aan.inbox import listing
from aan.inbox.ingest import Ingester
from aan.store import health, sessions
from tests.support.playback import run_script
from tests.support.replay import RECORDINGS

AGENTS = ["pi", "kimi", "opencode", "gemini"]


class Scene:
    """One agent, with a clock that moves only when it is told to."""

    def __init__(self, user):
        self.user, self.now = user, time.time() + 30
        self.ctx = user.context(clock=lambda: self.now)
        self.ctx.db  # noqa: B018 - what follows is news
        self.process = user.sleeper()

    def tick(self, seconds=0.01):
        self.now += seconds
        return self.now

    def stamp(self):
        return datetime.fromtimestamp(self.tick(), UTC).isoformat()

    def rows(self):
        Ingester(self.ctx).run(scan="all")
        return listing.page(self.ctx, listing.Query("all", include_agents=True)).sessions

    def state(self):
        (row,) = self.rows()
        return row.state

    def stored(self, name):
        return next(sessions.get(self.ctx.db, row.id) for row in self.rows() if row.session_id == name)

    def alerts(self):
        self.rows()
        query = "SELECT json_extract(CAST(need AS TEXT), '$.state') FROM notices ORDER BY id"
        return [state for (state,) in self.ctx.db.execute(query)]

    def append(self, path, *records):
        path = self.user.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)

    def hook(self, agent, event, env=None, **payload):
        capture = agents.get(agent).observer.capture
        data = json.dumps({"hook_event_name": event, "session_id": "s1", **payload}).encode()
        fields = hook.summarise(data, capture.keep, capture.digest, capture.prefixes)
        hook.leave(self.ctx.paths.spool, agent, int(self.tick() * 1e9), self.process.pid, fields, env or {})

    def script(self, agent, *payloads, pid=None):
        steps = [{"at": self.tick(), "pid": pid or self.process.pid, "payload": p} for p in payloads]
        run_script(self.user, agent, steps, self.ctx.paths.spool)


@pytest.fixture
def scene(user):
    return Scene(user)


def copy_recording(user, agent, scenario):
    """With its times moved a few years back."""
    shutil.copytree(RECORDINGS / agent / scenario / "home", user.home, dirs_exist_ok=True)
    for path in [path for path in user.home.rglob("*") if path.suffix in (".jsonl", ".sql")]:
        text = path.read_text("utf-8").replace('"2027-', '"2023-').replace("17989", "16989")
        text = text.replace("<omitted 484 bytes>", "<session_context>")
        path.write_text(text, "utf-8")
        if path.suffix == ".sql":
            path.unlink()
            with closing(sqlite3.connect(path.with_suffix(""))) as db:
                db.executescript(f"BEGIN; {text}; COMMIT")


@pytest.mark.parametrize("agent", AGENTS)
def test_history_is_listed_and_not_announced(scene, agent):
    copy_recording(scene.user, agent, "subagent")
    (row,) = scene.rows()
    assert (row.source, row.state, row.unread, row.origin) == (agent, "finished", False, "user")
    assert (row.title, row.project) == (
        "Lab title 1" if agent == "opencode" else "delegate",
        "/home/dev/project",
    )
    assert scene.alerts() == []
    assert row.session_id in agents.get(agent).resume(scene.stored(row.session_id))[1]


@pytest.mark.parametrize("agent", [*AGENTS, "agy", "zcode"])
def test_an_unknown_event_is_reported_and_stops_nothing(scene, agent):
    fields = {"hook_event_name": "Novel", "event": "novel", "session": "s0", "session_id": "s0"}
    fields["conversationId"] = "s0"
    hook.leave(scene.ctx.paths.spool, agent, int(scene.tick() * 1e9), 0, fields, {})
    scene.hook("kimi", "Stop")
    assert scene.alerts() == ["finished"]
    assert any("ovel' is not known" in found.problem for found in health.problems(scene.ctx.db))


# Pi


def pi(kind, /, **fields):
    context = {"mode": "tui", "cwd": "/p", "sessionId": "s1", "sessionFile": "/none.jsonl"}
    return {"type": kind, "ctx": context, **fields}


def test_a_pi_menu_is_no_request_and_a_reload_no_exit(scene):
    menu, reload = pi("ui_prompt_start", kind="select"), pi("session_shutdown", reason="reload")
    scene.script("pi", pi("session_start"), menu, reload)
    assert (scene.state(), scene.alerts()) == ("idle", [])


@pytest.mark.parametrize("lag", [0.0001, 0.001, 0.01])
@pytest.mark.parametrize(("hangup", "alerts"), [({"hangup": "true"}, ["exited"]), ({}, [])])
def test_a_turn_that_pi_aborts_as_it_quits_alerts_only_if_its_terminal_closed(scene, hangup, alerts, lag):
    def forward(event, after=0.01, **fields):
        fields |= {"event": event, "session": "s1", "mode": "tui"}
        hook.leave(scene.ctx.paths.spool, "pi", int(scene.tick(after) * 1e9), scene.process.pid, fields, {})

    header = {"type": "session", "id": "s1", "timestamp": scene.stamp()}
    forward("before_agent_start")
    reply = {"role": "assistant", "stopReason": "aborted"}
    aborted = {"type": "message", "timestamp": scene.stamp(), "message": reply}
    scene.append(".pi/agent/sessions/p/s.jsonl", header, aborted)
    forward("agent_settled", aborted="true", **hangup)
    forward("session_shutdown", lag, reason="quit", **hangup)
    assert (scene.state(), scene.alerts()) == ("exited", alerts)


def test_a_pi_session_in_a_folder_of_its_own_has_a_title(scene):
    prompt = {
        "type": "message",
        "timestamp": scene.stamp(),
        "message": {"role": "user", "content": "Tidy up"},
    }
    scene.append("elsewhere/s.jsonl", {"type": "session", "id": "s1", "timestamp": scene.stamp()}, prompt)
    ctx = {"sessionId": "s1", "sessionFile": str(scene.user.home / "elsewhere/s.jsonl"), "mode": "tui"}
    scene.script("pi", *({"type": name, "ctx": ctx} for name in ("agent_start", "agent_settled")))
    assert [(row.title, row.state) for row in scene.rows()] == [("Tidy up", "finished")]


def test_the_script_forwards_the_terminal_and_no_text(scene):
    scene.user.env |= {"TMUX_PANE": "%7", "SESSION_MANAGER_ORIGIN": "agent", "API_KEY": "PRIVATE"}
    reply = {"role": "assistant", "stopReason": "error", "errorMessage": "PRIVATE", "content": "PRIVATE"}
    dialog = pi("ui_prompt_start", kind="confirm", title="PRIVATE")
    start = pi("before_agent_start", prompt="PRIVATE")
    scene.script(
        "pi", start, pi("agent_start"), dialog, pi("agent_end", messages=[reply]), pi("agent_settled")
    )
    spooled = [path.read_text() for path in Path(scene.ctx.paths.ready).iterdir()]
    assert len(spooled) == 4 and "PRIVATE" not in "".join(spooled)
    session = scene.stored("s1")
    assert (session.state, session.origin, session.place.hints) == ("failed", "agent", {"TMUX_PANE": "%7"})


def test_the_script_is_silent_with_no_spool_and_with_events_of_another_shape(scene):
    gone = scene.user.home / "deleted"
    steps = [{"at": 1, "pid": 2, "payload": payload} for payload in (pi("session_start"), pi("agent_end"))]
    run_script(scene.user, "pi", steps, gone)
    assert not gone.exists()


def test_the_script_bounds_the_spool_by_dropping_the_oldest(scene, monkeypatch):
    monkeypatch.setattr(hook, "MAX_SPOOL", 3)
    for number in range(5):
        Path(scene.ctx.paths.ready, f"{number:020d}-1.json").touch()
    scene.script("pi", pi("session_start"))
    assert [name[18:20] for name in sorted(os.listdir(scene.ctx.paths.ready))] == ["03", "04", "00"]


@pytest.mark.parametrize("by", ["variable", "setting"])
def test_a_chosen_pi_session_folder_is_read_and_a_queued_prompt_holds_the_alert(scene, by):
    if by == "variable":
        scene.ctx.variables["PI_CODING_AGENT_SESSION_DIR"] = str(scene.user.home / "chats")
    else:
        scene.append(".pi/agent/settings.json", {"sessionDir": str(scene.user.home / "chats")})

    def write(**entry):
        scene.append("chats/a.jsonl", {"type": "message", "timestamp": scene.stamp(), **entry})
        scene.rows()

    write(type="session", id="s1", cwd="/p")
    for _ in range(2):
        write(message={"role": "user", "content": "first"})
        write(message={"role": "assistant", "stopReason": "stop"})
    write(type="session_info", name="Named")
    scene.tick(2)
    assert (scene.alerts(), scene.stored("s1").title) == (["finished"], "Named")


# Kimi

KIMI = ".kimi-code/sessions/wd/s1"


def wire(scene, kind, agent="main", /, **fields):
    scene.append(f"{KIMI}/agents/{agent}/wire.jsonl", {"type": kind, "time": scene.tick() * 1000, **fields})


@pytest.mark.parametrize("still_open", [True, False])
def test_a_kimi_prompt_from_before_setup_is_announced_only_while_its_process_lives(scene, still_open):
    wire(scene, "turn.prompt", turnId=0)
    wire(scene, "interaction.request", kind="question", id="q1", toolCallId="c1")
    if still_open:
        scene.append(f"{KIMI}/presence/1-a.json", {"pid": scene.process.pid})
    assert scene.alerts() == ["waiting"] * still_open
    scene.process.kill()
    scene.process.wait()
    scene.tick(3600)
    assert scene.state() == ("exited" if still_open else "unknown")


def test_kimi_alerts_once_after_queued_work_and_a_background_subagent(scene):
    wire(scene, "turn.prompt", turnId=0)
    wire(scene, "turn.ended", turnId=0, reason="completed", continuation="turn")
    assert scene.state() == "running"
    wire(scene, "turn.prompt", turnId=1)
    wire(scene, "turn.prompt", "agent-0", turnId=0, origin={"kind": "system_trigger"})
    wire(scene, "turn.ended", turnId=1, reason="completed", continuation="background")
    scene.hook("kimi", "Stop", turn_id=1, agent_id="main")
    assert scene.state() == "running"
    wire(scene, "turn.ended", "agent-0", turnId=0, reason="completed")
    scene.tick(2)
    assert scene.alerts() == ["finished"]


def test_kimi_hooks_that_start_late_reopen_nothing(scene):
    wire(scene, "turn.prompt", turnId=0)
    wire(scene, "interaction.request", kind="approval", id="a1")
    wire(scene, "interaction.resolved", id="a1")
    wire(scene, "turn.ended", turnId=0, reason="completed")
    scene.hook("kimi", "TurnStarted", turn_id=0, agent_id="main")
    scene.hook("kimi", "PermissionRequest", id="a1", agent_id="main")
    assert (scene.state(), scene.alerts()) == ("finished", ["finished"])


@pytest.mark.parametrize(
    ("prompt", "client", "origin"),
    [("msg_1", "cli", "agent"), ("5f-0a", "cli", "user"), ("msg_1", "cli/web", "user")],
)
def test_a_person_in_kimis_auto_mode_is_not_a_headless_run(scene, prompt, client, origin):
    scene.append(f"{KIMI}/state.json", {"clientKind": client, "title": "Mine", "titleKind": "custom"})
    wire(scene, "permission.set_mode", mode="auto")
    wire(scene, "turn.prompt", turnId=0, promptId=prompt, input="first")
    assert [(row.origin, row.title) for row in scene.rows()] == [(origin, "Mine")]


# OpenCode

INIT = {"hook": "init"}


def route(session):
    return {"hook": "route", "route": {"name": "session", "params": {"sessionID": session}}}


def bus(kind, session="ses_1", event="evt_1", **properties):
    return {"id": event, "type": kind, "properties": {"sessionID": session, **properties}}


def status(word, **options):
    return bus("session.status", status={"type": word}, **options)


def test_an_opencode_turn_goes_on_off_screen_and_its_end_leads_to_no_pane(scene):
    scene.script("opencode", INIT, route("ses_1"), status("busy"), route("ses_2"), status("idle"))
    left, shown = scene.stored("ses_1"), scene.stored("ses_2")
    assert (left.state, left.place.process, scene.alerts()) == ("finished", None, ["finished"])
    assert shown.place.process.pid == scene.process.pid


def test_two_terminals_on_one_opencode_server_give_one_alert_and_the_right_pane(scene):
    turn = [status("busy"), status("idle", event="evt_2")]
    start = scene.now
    scene.script("opencode", INIT, route("ses_1"), *turn)
    scene.now = start + 0.003
    scene.script("opencode", INIT, route("ses_2"), *turn, {"hook": "dispose"}, pid=scene.user.sleeper().pid)
    session = scene.stored("ses_1")
    assert (session.state, session.place.process.pid) == ("finished", scene.process.pid)
    assert scene.alerts() == ["finished"]


def test_a_terminal_that_lags_and_misses_the_start_of_a_turn_adds_no_alert(scene):
    def timed(word, count):
        return status(word, event=f"evt_{int(start * 1000) % 2**36:09x}{count:03x}")

    start = scene.tick()
    turn = [timed("busy", 1), timed("busy", 2), timed("idle", 3)]
    scene.script("opencode", INIT, *turn, pid=scene.user.sleeper().pid)
    assert scene.alerts() == ["finished"]
    scene.script("opencode", INIT, route("ses_1"), *turn[1:])
    assert (scene.stored("ses_1").state, scene.alerts()) == ("finished", ["finished"])


def test_an_error_that_opencode_recovers_from_and_a_permission_that_it_grants_do_not_alert(scene):
    overflow = bus("session.error", error={"name": "ContextOverflowError"})
    granted = {**bus("permission.asked", id="per_1"), "auto": True}
    scene.script("opencode", INIT, route("ses_1"), status("busy"), overflow, status("busy"), granted)
    assert (scene.state(), scene.alerts()) == ("running", [])


def test_a_prompt_that_opencode_refuses_before_its_turn_fails(scene):
    scene.script("opencode", INIT, route("ses_1"), bus("session.error", error={"name": "UnknownError"}))
    assert scene.alerts() == ["failed"]


def test_a_deleted_opencode_child_has_no_row_and_leaves_its_parent(scene):
    child = bus("session.created", "ses_2", info={"id": "ses_2", "parentID": "ses_1"})
    scene.script("opencode", INIT, route("ses_1"), child, bus("session.deleted", "ses_2"))
    assert (scene.state(), scene.alerts()) == ("idle", [])


@pytest.mark.parametrize(
    ("damage", "cause"), [("BEGIN EXCLUSIVE", "locked"), ("ALTER TABLE session DROP COLUMN title", "title")]
)
def test_a_locked_or_changed_opencode_database_degrades_that_source_alone(scene, damage, cause):
    copy_recording(scene.user, "opencode", "plain")
    copy_recording(scene.user, "pi", "plain")
    path = scene.user.home / ".local/share/opencode/opencode.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(damage)
        assert [row.source for row in scene.rows()] == ["pi"]
        errors = scene.ctx.db.execute("SELECT source, error FROM cursors WHERE error != ''").fetchall()
        assert [(source, cause in error) for source, error in errors] == [("opencode", True)]
    before = path.read_bytes()
    assert len(scene.rows()) == (2 if cause == "locked" else 1)
    assert path.read_bytes() == before


def test_the_database_that_opencode_db_names_is_read(scene):
    copy_recording(scene.user, "opencode", "plain")
    moved = (scene.user.home / ".local/share/opencode/opencode.db").rename(scene.user.home / "mine.db")
    scene.ctx.variables["OPENCODE_DB"] = str(moved)
    assert scene.state() == "finished"


# Gemini

CHAT = ".gemini/tmp/p/chats/session-1.jsonl"


def ask(scene, command="sleep 300"):
    details = {"type": "exec", "command": command}
    scene.hook("gemini", "Notification", notification_type="ToolPermission", details=details)


@pytest.fixture
def title(monkeypatch):
    shown = [""]
    monkeypatch.setattr(terminals, "title", lambda place, *_: shown[0])
    return lambda text: shown.__setitem__(0, text)


def test_a_long_command_that_is_approved_in_gemini_is_running_at_once(scene, title):
    scene.hook("gemini", "BeforeAgent")
    ask(scene)
    for shown, state in [
        ("✦  Working…", "waiting"),
        ("✋  Action Required", "waiting"),
        ("✦  Working…", "running"),
    ]:
        title(shown)  # the first trails the hook
        scene.tick(0.4)
        assert scene.state() == state
    title("✋  Action Required")  # the command wants input
    scene.tick(30)
    assert (scene.state(), scene.alerts()) == ("waiting", ["waiting", "waiting"])


def test_a_gemini_request_outlasts_other_tools_and_a_title_with_no_state(scene, title):
    scene.hook("gemini", "BeforeAgent")
    ask(scene)
    scene.hook("gemini", "AfterTool", tool_name="read_file")
    scene.hook("gemini", "AfterTool", tool_name="run_shell_command", tool_input={"command": "ls"})
    title("Gemini CLI (project)")
    scene.tick(60)
    assert scene.state() == "waiting"
    scene.hook("gemini", "AfterTool", tool_name="run_shell_command", tool_input={"command": "sleep 300"})
    assert scene.state() == "running"


def test_a_gemini_reply_that_is_rewritten_with_its_tools_is_no_end(scene):
    scene.append(CHAT, {"sessionId": "s1", "startTime": scene.stamp(), "kind": "main"})
    scene.append(".gemini/tmp/p/logs.json", [{"sessionId": "s1"}])  # so the quick prompt was typed
    scene.append(CHAT, {"type": "user", "timestamp": scene.stamp(), "content": [{"text": "first"}]})
    reply = {"type": "gemini", "timestamp": scene.stamp(), "content": "I will look."}
    scene.append(CHAT, reply)
    assert scene.state() == "running"
    scene.append(CHAT, {**reply, "toolCalls": [{"status": "scheduled"}]}, {"$set": {"summary": "Summed up"}})
    scene.tick(60)
    assert (scene.state(), scene.alerts()) == ("running", [])
    assert (scene.stored("s1").title, scene.stored("s1").origin) == ("Summed up", "user")


def test_a_gemini_chat_with_no_prompt_has_no_row(scene):
    scene.append(CHAT, {"sessionId": "s1", "startTime": scene.stamp(), "kind": "main"})
    scene.append(CHAT, {"type": "user", "timestamp": scene.stamp(), "content": "/help"})
    scene.append(CHAT, {"type": "error", "timestamp": scene.stamp(), "content": "[API Error: no key]"})
    assert scene.rows() == []

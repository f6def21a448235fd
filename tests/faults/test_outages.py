"""One fault at a time, and what the person is told of it."""

import json
import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from aan.errors import AanError
from aan.inbox import ingest, spool
from aan.service import main, supervision
from aan.store import database, health
from aan.system import locks
from tests.inbox.test_ingest import append, ended, prompt
from tests.support import faults
from tests.support.events import report
from tests.support.outside import need, wait_until
from tests.support.user import AAN

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")
TOOL = {"tool_name": "Bash", "tool_input": {}}


def states(user):
    return {row["session_id"]: row["state"] for row in user.sessions()}


def problems(user):
    return {problem.part: problem.problem for problem in health.problems(user.context().db)}


def shows(service, text):
    wait_until(lambda: text in service.output, 60, lambda: service.output)


def full_disk(user):
    disk = faults.Disk(user)
    user.run("setup", "claude")
    service = user.serve()
    event = json.dumps(report("completed"))
    wait_until(lambda: database.get(user.context().db, "swept_at"))
    user.context().db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the log would have room of its own
    with disk.full():
        user.hook("claude", "Stop")
        append(user.home / ".claude/projects/-p/s1.jsonl", prompt("first"), ended())
        refusal = user.run("emit", input=event, status=1).stderr
        assert "is full" in refusal, refusal
        shows(service, "is full. Make room on it.")
        assert not os.listdir(Path(user.context().paths.spool, "drafts"))
    shows(service, "Claude Code: Finished")
    shows(service, "The ingest part works again.")
    assert not json.loads(user.run("emit", input=event).stdout)["duplicate"]
    assert states(user) == {"s1": "finished", "deploy": "completed"}


def test_a_full_disk_is_named_and_the_transcript_makes_up_for_the_lost_hook():
    faults.in_namespace(full_disk)


def no_watches(user, what):
    faults.limit_inotify(what, 0)
    user.run("setup", "claude")
    service = user.serve()
    shows(service, "so it is polled")
    user.hook("claude", "PermissionRequest", session="hooked", **TOOL)
    append(user.home / ".claude/projects/-p/s1.jsonl", prompt("first"), ended())
    shows(service, "Claude Code: Finished")
    assert service.output.count("Claude Code: ") == 2, service.output
    assert "max_user_watches" in user.run("doctor", "--json", status=None).stdout
    service.stop()


@pytest.mark.parametrize("what", ["watches", "instances"])
def test_without_file_watches_the_service_polls_and_doctor_names_the_limit(what):
    faults.in_namespace(no_watches, what)


def test_a_database_that_stays_locked_is_told_on_the_desktop_and_its_alert_follows(
    user,
    dunst,
    monkeypatch,
    caplog,
):
    monkeypatch.setattr(database, "LOCK_WAIT", 0.1)
    monkeypatch.setattr(supervision, "PATIENCE", 0.5)
    monkeypatch.setattr(supervision, "SETTLED", 0.5)
    ctx = user.context()
    ctx.variables |= {**dunst.env, "AAN_CHANNELS": "desktop"}
    with main.running(ctx, 0):
        with faults.locked(ctx.paths.database):
            user.hook("claude", "Stop")
            (warning,) = dunst.wait_for(1)
            assert warning.title == "aan cannot watch your agents"
            assert "is locked by another program" in warning.body
        assert dunst.wait_for(2)[1].title == "Claude Code: Finished"
        wait_until(lambda: "The ingest part works again." in caplog.text and not problems(user))


def test_a_suspended_service_leaves_reads_true_and_then_alerts_only_for_what_is_still_open(user):
    user.run("setup", "claude")
    service, ctx = user.serve(), user.context()
    idle = locks.Lock(ctx.paths.ingest_lock)
    assert idle.acquire(30)
    with ExitStack() as stack:
        with faults.locked(ctx.paths.database):  # so that it is stopped with neither lock in its hands
            stack.enter_context(faults.suspended(service.process))
        idle.release()
        for event in ("PermissionRequest", "PostToolUse"):
            user.hook("claude", event, session="answered", cwd="/answered", **TOOL)
        user.hook("claude", "PermissionRequest", session="open", cwd="/still-open", **TOOL)
        assert states(user) == {"answered": "running", "open": "waiting"}
    shows(service, "still-open")
    assert "answered" not in service.output


def test_a_read_gives_up_on_a_stalled_ingester_and_waits_for_one_that_works(user, monkeypatch):
    monkeypatch.setattr(ingest, "LOCK_WAIT", 1)
    user.hook("claude", "Stop")
    ctx = user.context()
    ctx.db  # noqa: B018
    holder = locks.Lock(ctx.paths.ingest_lock)
    assert holder.acquire()
    with pytest.raises(AanError, match="If it is suspended, resume it"):
        ingest.catch_up(ctx)

    def work():
        for step in range(25):
            with ctx.transaction() as db:
                database.put(db, "step", step)
            threading.Event().wait(0.1)
        ctx.close()
        holder.release()

    threading.Thread(target=work).start()
    ingest.catch_up(ctx)
    assert not spool.waiting(ctx.paths)


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_alerts_go_on_when_the_clock_jumps(user, jump):
    clock = faults.Clock(user)
    user.run("setup", "claude")
    service = user.serve()
    clock.hook("PermissionRequest", "before", **TOOL)
    shows(service, "before")
    clock.jump(jump)
    clock.hook("PostToolUse", "before", **TOOL)
    clock.hook("Stop", "after")
    shows(service, "after")
    assert states(user) == {"before": "running", "after": "finished"}


def test_spooled_events_keep_their_order_when_the_clock_is_put_back(user):
    clock = faults.Clock(user)
    user.run("setup", "claude")
    for event in ("UserPromptSubmit", "Stop", "UserPromptSubmit", "PermissionRequest"):
        clock.hook(event, "asks", **TOOL)
    clock.hook("PermissionRequest", "answered", **TOOL)
    clock.jump(-3600)
    clock.hook("PostToolUse", "answered", **TOOL)
    assert states(user) == {"asks": "waiting", "answered": "running"}


def test_running_out_of_file_handles_rejects_no_event(user):
    user.hook("claude", "Stop")
    paths = user.context().paths
    names, limits = spool.waiting(paths), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        with pytest.raises(OSError, match="Too many open files"):
            spool.read(paths, names, {}, 0)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_an_event_that_cannot_be_stored_is_set_aside_and_blocks_no_other(user):
    for number in range(5):
        user.hook("claude", "Stop", session=f"s{number}")
    ctx = user.context()
    ctx.db.execute(
        "CREATE TRIGGER fault BEFORE INSERT ON sessions WHEN new.session_id = 's2'"
        " BEGIN SELECT raise(ABORT, 'a fault in the rules'); END"
    )
    assert states(user).keys() == {"s0", "s1", "s3", "s4"}
    assert "a fault in the rules" in problems(user)["spool"]
    assert len(os.listdir(Path(ctx.paths.spool, "rejected"))) == 1


@pytest.mark.parametrize(
    "change", [{"pid": 10**30}, {"pid": 2**63}, {"pid": -5}, {"at": -1e300}, {"at": 1e300}], ids=str
)
def test_an_event_with_absurd_numbers_blocks_no_other(user, change):
    user.hook("claude", "Stop")
    (path,) = Path(user.context().paths.ready).iterdir()
    event = json.loads(path.read_text()) | change
    event["fields"]["session_id"] = "absurd"
    path.with_name("0.json").write_text(json.dumps(event))
    assert states(user)["s1"] == "finished"
    user.run("inbox", "--view", "all")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_a_file_name_that_is_not_text_blocks_nothing(user):
    user.run("count")
    for folder in ("caf\udce9", "-p"):
        append(user.home / f".claude/projects/{folder}/s1.jsonl", prompt("first"), ended())
    Path(user.context().paths.ready, "caf\udce9").touch()
    assert states(user) == {"s1": "finished"}


@pytest.mark.parametrize("closed", ["-closed", "-closed/s2.jsonl"])
def test_what_cannot_be_read_hides_nothing_else_and_is_read_once_its_mode_is_mended(user, closed):
    def sweep():
        """A user namespace with no mapping takes away root's right to read everything."""
        database.put(user.context().db, "swept_at", 0)
        unprivileged = [need("unshare"), "--user"] if os.geteuid() == 0 else []
        subprocess.run([*unprivileged, *AAN, "count"], check=True, capture_output=True)
        return {name for (name,) in user.context().db.execute("SELECT session_id FROM sessions")}

    projects = user.home / ".claude/projects"
    for name in ("-a/s1", "-closed/s2", "-z/s3"):
        append(projects / f"{name}.jsonl", prompt("first"), ended())
    (projects / closed).chmod(0)
    assert sweep() == {"s1", "s3"}
    assert "Permission denied" in problems(user)["claude data"]
    (projects / closed).chmod(0o700)
    assert sweep() == {"s1", "s2", "s3"}
    assert not problems(user)

import os
from pathlib import Path

from aan.core.observations import Facts, Observation, Process
from aan.inbox import changes
from aan.service import housekeeping
from aan.store import database, sessions
from aan.system import processes

DAY = 86400


def ended(ctx, name, days_ago, **more):
    at = ctx.clock() - days_ago * DAY
    changes.observe(ctx, [Observation(at, "end", "hook", "claude", name, "finished", **more)])


def kept(ctx):
    return {name for (name,) in ctx.db.execute("SELECT session_id FROM sessions")}


def test_a_quiet_session_goes_after_keep_sessions_unless_its_process_is_alive(user):
    user.configure('keep_sessions = "30d"')
    ctx = user.context()
    ended(ctx, "old", 31)
    ended(ctx, "recent", 29)
    ended(ctx, "open", 31, process=Process(os.getpid(), processes.start_of(os.getpid())))
    housekeeping.prune(ctx)
    assert kept(ctx) == {"recent", "open"}


def test_without_the_service_a_command_prunes_once_a_day(user):
    ctx = user.context()
    ended(ctx, "old", 400)
    user.run("inbox")
    assert kept(ctx) == {"old"}
    database.put(ctx.db, "pruned_at", ctx.clock() - 2 * DAY)
    user.run("inbox")
    assert kept(ctx) == set()


def test_titles_that_were_stored_go_once_they_are_switched_off(user):
    ctx = user.context()
    ended(ctx, "named", 0, facts=Facts(title="A private plan"))
    assert sessions.titled(ctx.db)
    user.configure("titles = false")
    housekeeping.prune(ctx)
    assert "A private plan" not in str(ctx.db.execute("SELECT * FROM sessions").fetchall())


def test_the_draft_of_a_killed_hook_goes_and_one_being_written_stays(user):
    ctx = user.context()
    ctx.paths.create()
    drafts = Path(ctx.paths.spool, "drafts")
    for name in ("killed", "writing"):
        (drafts / name).touch()
    os.utime(drafts / "killed", (0, ctx.clock() - DAY))
    housekeeping.prune(ctx)
    assert os.listdir(drafts) == ["writing"]

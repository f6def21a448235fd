"""Checks the settings, the database, the service, and what has been read from the agents."""

import difflib
import os
import shutil

from aan import agents, hook
from aan.context import Context
from aan.core import durations
from aan.core.checks import Check
from aan.inbox import ingest, spool
from aan.inbox.repair import repair
from aan.service.main import running_port
from aan.store import cursors, health, upkeep

LOW_DISK = 50 * 1024 * 1024
_FIXES = {
    "spool": "Nothing else was lost. If it recurs, run `aan setup`. This clears when {rejected} is emptied.",
    "file watches": "Alerts still come. On Linux, raise fs.inotify.max_user_watches and max_user_instances.",
    "data": "Make it readable, or add the agent to `ignore_agents`. A newer aan may know a new format.",
    "status": "A newer aan may know this version of the agent.",
}


def settings(ctx: Context) -> list[Check]:
    for name in ctx.settings.ignore_agents:
        if name not in agents.LABELS:
            nearest = difflib.get_close_matches(name, agents.LABELS, 1, 0)[0]
            return [Check("settings", "warning", f"ignore_agents names {name!r}.", f"Write {nearest!r}.")]
    if os.path.exists(path := ctx.paths.config):
        return [Check("settings", "ok", path)]
    if os.path.exists(f"{path}.txt"):  # as Notepad saves it
        return [Check("settings", "warning", f"{path}.txt is not read.", "Take .txt off its name.")]
    return [Check("settings", "ok", "The defaults.")]


def database(ctx: Context) -> list[Check]:
    if upkeep.damage(ctx.db) and (done := repair(ctx)):
        return [Check("database", "warning", done)]
    if (free := shutil.disk_usage(ctx.paths.state).free) < LOW_DISK:
        finding = f"Its disk has {free // 1024} KB free."
        return [Check("database", "error", finding, "Make room, or events are lost.")]
    found = [Check("database", "ok", ctx.paths.database)]
    for path in upkeep.set_aside_files(ctx.paths.database):
        finding = f"A damaged one is kept as {path}."
        found.append(Check("database", "note", finding, "Delete it if you have no use for it."))
    return found


def service(ctx: Context) -> list[Check]:
    found = []
    if len(spool.waiting(ctx.paths)) >= hook.MAX_SPOOL:
        finding = "The spool was full, so its oldest events may have been dropped."
        found.append(Check("spool", "warning", finding, "Keep the service running: aan service install"))
    ingest.catch_up(ctx)
    if port := running_port(ctx):
        return [Check("service", "ok", f"Running on 127.0.0.1:{port}."), *found]
    fix = "Run `aan up`, or `aan service install` to start it at login."
    return [
        Check("service", "warning", "Not running, so nothing alerts. The inbox still catches up.", fix),
        *found,
    ]


def sources(ctx: Context) -> list[Check]:
    now, rejected = ctx.clock(), os.path.join(ctx.paths.spool, "rejected")
    if not os.listdir(rejected):
        with ctx.transaction() as db:
            health.report(db, "spool", "", now)
    found = []
    for problem in health.problems(ctx.db):
        kind = problem.part if problem.part in _FIXES else problem.part.rpartition(" ")[2]
        finding = f"{problem.problem} (for {durations.brief(now - problem.since)})"
        if kind in _FIXES:
            found.append(Check(problem.part, "warning", finding, _FIXES[kind].format(rejected=rejected)))
        elif problem.part.startswith("channel "):
            found.append(
                Check(problem.part, "error", finding, "Try `aan channel test`, then `aan retry-dead`.")
            )
        elif problem.part.startswith("service "):
            found.append(Check(problem.part, "error", finding, "It retries each second. Remove the cause."))
    troubled = cursors.troubled(ctx.db, now - 2)
    for cursor in troubled[:5]:
        what = (
            f"has {cursor.bad_lines} unreadable lines" if cursor.bad_lines != 1 else "has an unreadable line"
        )
        finding = f"{cursor.path} {what if cursor.bad_lines else 'ends in a half-written line'}."
        found.append(
            Check(f"{cursor.source} data", "warning", finding, "Nothing to do: the rest of it was read.")
        )
    if len(troubled) > 5:
        found.append(Check("data", "warning", f"{len(troubled) - 5} more files have such lines."))
    return found

"""A made-up afternoon, put through the same rules as real sessions."""

import os
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from aan import agents
from aan.context import Context
from aan.core.observations import Facts, Observation, Process
from aan.demo import history
from aan.inbox import changes, ingest, listing, marks, setup
from aan.store import database, replies
from aan.system import config, language, processes
from aan.workflows import intake

PROJECTS = [f"/home/dev/{name}" for name in ("checkout", "search-api", "mobile-app", "infra", "docs-site")]
_KEPT_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "TZ", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
_OWN_VARIABLES = {"AAN_DEMO": "1", "AAN_HOST": "laptop", "AAN_SYSTEM_FOLDERS": ""}


@contextmanager
def temporary(real: Context) -> Iterator[Context]:
    """A context with a home of its own, which sees none of the person's agents, settings or channels."""
    with tempfile.TemporaryDirectory(prefix="aan-demo-", ignore_cleanup_errors=True) as home:
        env = {name: value for name, value in real.variables.items() if name in _KEPT_VARIABLES}
        ctx = Context(env | _OWN_VARIABLES | {"HOME": home, "USERPROFILE": home})
        settings = {"language": real.settings.language, "port": 0, "channels": ["stdout"]}
        config.update(ctx.paths.config, {(name,): value for name, value in settings.items()})
        try:
            yield ctx
        finally:
            ctx.close()


def fill(ctx: Context) -> None:
    """`ctx` must have a throwaway home: the history is written there."""
    _ = language.translations(language.choose(ctx.settings.language, ctx.env)).gettext
    now = ctx.clock()
    present = [
        ("claude", 0, _("Migrate the orders table"), 260, "permission"),
        ("codex", 1, _("Rank exact matches first"), 75, "question"),
        ("gemini", 3, _("Upgrade the staging cluster"), 540, "failed"),
        ("opencode", 2, _("Fix the flaky login test"), 720, "finished"),
        ("claude", 4, _("Rewrite the quick start"), 130, "finished"),
        ("kimi", 1, _("Profile the indexer"), 20, "running"),
        ("pi", 0, _("Add refunds to the audit log"), 45, "running"),
    ]
    past = [
        _("Split the payment service"),
        _("Review the open pull requests"),
        _("Cache the search suggestions"),
        _("Remove the old feature flags"),
        _("Find the memory leak in the worker"),
        _("Translate the onboarding screens"),
    ]
    _install_stand_ins(ctx)
    history.write(Path(ctx.paths.home), PROJECTS, past, now)
    ingest.Ingester(ctx).run(scan="all", sample=False)
    with ctx.transaction() as db:
        database.put(db, "history_before", now - 3600)
    changes.observe(ctx, _past_waits(ctx))
    marks.acknowledge_all(ctx)
    process = Process(os.getpid(), processes.start_of(os.getpid()))
    for number, (source, project, title, age, what) in enumerate(present):
        say = partial(Observation, via="hook", source=source, session_id=f"sample-{number}", process=process)
        found = [
            say(
                now - age - (what != "running") * 200,
                "turn",
                facts=Facts(title=title, project=PROJECTS[project]),
            )
        ]
        if what in ("permission", "question"):
            found.append(say(now - age, "ask", value=what, detail="Bash" * (what == "permission"), ref="1"))
        elif what != "running":
            found.append(say(now - age, "end", value=what, detail="rate_limit" * (what == "failed")))
        changes.observe(ctx, found)
    nightly = Facts(title=_("Update the dependencies"), project=PROJECTS[3], declared_origin="agent")
    say = partial(Observation, via="hook", source="codex", session_id="sample-nightly")
    changes.observe(ctx, [say(now - 1500, "turn", facts=nightly), say(now - 1200, "end", value="finished")])
    ask_and_reply(ctx, _("Review the release notes"), _("Read the draft"), _("Looks good. Ship it."))


def _install_stand_ins(ctx: Context) -> None:
    """Empty programs with real observers, so that "New session" and the health view have agents to show."""
    folder = Path(ctx.paths.home, ".local", "bin")
    folder.mkdir(parents=True, exist_ok=True)
    for agent in agents.every():
        (folder / f"{agent.program}{'.exe' * (sys.platform == 'win32')}").touch(0o700)
    setup.apply(ctx, setup.plan(ctx, []))


def ask_and_reply(ctx: Context, summary: str, step: str, answer: str) -> None:
    """A workflow asks for a review, and a reply comes."""
    action = {"kind": "review", "steps": [step], "reply_prompt": "Ship it?"}
    event = {"version": 1, "event_id": "e1", "type": "human_input_required", "summary": summary}
    intake.accept(
        ctx, msgspec.json.encode(event | {"task_id": "release", "request_id": "notes", "action": action})
    )
    with ctx.transaction() as db:
        replies.add(db, "release", "notes", 1, "reference", answer, ctx.clock())


def _past_waits(ctx: Context) -> Iterator[Observation]:
    dice = random.Random(11)
    for row in listing.page(ctx, listing.Query("all", limit=40)).sessions:
        say = partial(Observation, via="hook", source=row.source, session_id=row.session_id, ref="past")
        yield say(row.activity_at - 30 - dice.expovariate(1 / 150), "ask", value="permission")
        yield say(row.activity_at - 20, "answer")

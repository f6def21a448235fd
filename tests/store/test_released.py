"""What a released aan stored opens whole, and the work that it left goes on."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from aan.agents.metering import Entry
from aan.core.observations import Observation
from aan.delivery import planning, sending, why
from aan.inbox import changes, listing
from aan.store import format, replies
from aan.usage import report
from aan.usage.booking import Clerk
from aan.workflows import intake
from tests.support.events import encode, resolution

RELEASED = Path(__file__).with_name("released")
NOW = 1_799_000_010.0


@pytest.fixture(params=sorted(RELEASED.glob("*.sql")), ids=lambda path: path.stem)
def ctx(user, request):
    ctx = user.context(clock=lambda: NOW)
    ctx.paths.create()
    Path(ctx.paths.database).touch(0o600)
    with closing(sqlite3.connect(ctx.paths.database)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(request.param.read_text("utf-8"))
    return ctx


def rows(ctx):
    found = listing.page(ctx, listing.Query("all")).sessions
    return {row.session_id: (row.title, row.state, row.unread) for row in found}


def test_its_sessions_replies_and_usage_are_all_there(ctx):
    assert rows(ctx) == {
        "asks": ("迁移 the orders", "waiting", True),
        "read": ("Rank matches", "finished", False),
        "release": ("Review the notes (release)", "waiting", True),
    }
    assert "Bash" in why.explain(ctx, listing.find(ctx, "asks")[0]).evidence[-1].text
    assert replies.last_to(ctx.db, "release", "notes").body == "Ship it."
    Clerk(ctx).reprice()  # reads each stored request again
    found = report.build(ctx)
    assert (found.totals.input, found.totals.cache, found.totals.output) == (30, 3000, 400)
    assert found.waiting.seconds == 90


def test_a_request_that_it_booked_is_known_when_a_file_reports_it_again(ctx):
    clerk = Clerk(ctx)
    clerk.take("claude", [Entry("reply", NOW - 260, "asks", "claude-sonnet-4-5", 10, 20, 3000, 450)], [])
    clerk.flush()
    found = report.build(ctx)
    assert (found.totals.requests, found.totals.output, len(found.models)) == (1, 450, 1)


def test_its_unsent_notices_go_out_and_its_requests_can_be_closed(ctx):
    planning.plan(ctx)
    sending.deliver_due(ctx, out=(printed := io.StringIO()))
    assert "Human input needed" in printed.getvalue() and "Needs permission" in printed.getvalue()
    changes.observe(ctx, [Observation(NOW, "answer", "hook", "claude", "asks", ref="1")])
    intake.accept(ctx, encode(resolution("notes", task_id="release", event_id="later")))
    assert "waiting" not in {state for _, state, _ in rows(ctx).values()}


def test_it_ends_with_the_schema_of_a_new_database(ctx, user):
    """So a migration that has been released cannot be edited unnoticed."""
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    new = user.context(database_path=str(user.home / "new.db"))
    assert ctx.db.execute(query).fetchall() == new.db.execute(query).fetchall()
    assert ctx.db.execute("PRAGMA user_version").fetchone() == (len(format.migrations()),)

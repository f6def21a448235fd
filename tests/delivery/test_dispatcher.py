"""The resident dispatcher, in this process and on an injected clock."""

from aan.delivery import dispatcher, planning
from aan.store import outbox
from tests.support.outside import wait_until


def reconcile(desk):
    desk.ctx.reconciled_at = desk.now
    desk.ctx.changed()


def test_after_a_sleep_no_timer_fires_before_the_inbox_is_checked_but_fresh_news_goes_out(desk, mail):
    desk.use("stdout,email", mail.env)
    reconcile(desk)
    with desk.dispatching():
        desk.ask("answered on the way")
        still_open = desk.ask("still open")
        wait_until(lambda: len(desk.titles) == 2)
        desk.now += 8 * 3600
        desk.finish("fresh")
        wait_until(lambda: len(desk.titles) == 3)
        assert not desk.rows("email")
        desk.answer("answered on the way")
        reconcile(desk)
        wait_until(lambda: mail.messages)
    assert [row.session for row in desk.rows("email")] == [still_open]


def test_what_was_queued_before_a_start_waits_for_the_first_check(desk):
    desk.ask("answered while it was down")
    planning.plan(desk.ctx)
    desk.now += 60
    with desk.dispatching():
        desk.finish("fresh")
        wait_until(lambda: desk.titles)
        desk.answer("answered while it was down")
        reconcile(desk)
    assert desk.titles == ["Claude Code: Finished"]


def test_a_storage_fault_shows_in_the_health_and_passes(desk):
    reconcile(desk)
    assert dispatcher.health(desk.ctx)["state"] == "not_started"
    desk.ctx.db.execute(
        "CREATE TRIGGER full BEFORE UPDATE OF state ON deliveries BEGIN SELECT RAISE(ABORT, 'full'); END"
    )
    with desk.dispatching():
        desk.finish()
        failing = {"state": "retrying", "last_error": "delivery_storage_unavailable"}
        wait_until(lambda: dispatcher.health(desk.ctx) == failing)
        desk.ctx.db.execute("DROP TRIGGER full")
        wait_until(lambda: outbox.totals(desk.ctx.db) == {"accepted": 1})
        wait_until(lambda: dispatcher.health(desk.ctx)["state"] == "running")


def test_the_service_escalates_by_its_own_clock(user, phone):
    user.configure('channels = ["stdout", "push"]\nescalate_after = "1s"')
    service = user.serve(env=phone.env)
    user.hook("claude", "PermissionRequest", tool_name="Bash")
    wait_until(lambda: phone.received)
    assert service.output.count("Needs permission") == len(phone.received) == 1

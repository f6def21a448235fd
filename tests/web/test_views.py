"""The report and the health view, and what holds in every view, in a real browser."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from playwright.sync_api import expect

from aan.core.observations import Facts, Observation
from aan.core.sessions import Change
from aan.demo import history, sample
from aan.demo.sample import ask_and_reply
from aan.inbox import changes, listing
from aan.store import outbox, replies
from aan.usage import charts, report
from tests.support.outside import wait_until
from tests.web.scenes import finish, lose_a_notice

MARKUP = "<img src=x onerror=alert(1)><b>&amp;\"'{n}$&"


def test_the_report_shows_the_ledger_and_gives_values_on_hover_and_focus(user, ctx, visit):
    sample.fill(ctx)
    page = visit()
    page.keyboard.press("r")
    expect(page.locator(".cell").first).to_be_visible()
    whole = report.build(ctx)
    last = whole.days[-1]
    cell = page.locator(f'.cell[href="#report/{last.date}"]')

    cell.hover()
    expect(page.locator(".tip")).to_contain_text(f"Cost{charts.money(last)}")
    page.mouse.move(0, 0)
    page.locator(".cell").nth(8).focus()
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".cell").nth(1)).to_be_focused()
    expect(page.locator(".tip strong")).to_have_text(page.locator(".cell").nth(1).get_attribute("data-key"))

    page.get_by_role("button", name="26 weeks").click()
    page.get_by_role("button", name="Cost", exact=True).click()
    expect(page.locator(".card", has_text="Usage")).to_contain_text(charts.money(whole.totals))
    for title, shares in {"Agents": whole.agents, "Models": whole.models, "Projects": whole.projects}.items():
        dearest = sorted(shares, key=lambda share: -share.cost_usd)
        expect(
            page.locator(".card", has=page.get_by_role("heading", name=title, level=2)).locator("b")
        ).to_have_text([charts.money(s) for s in dearest])
    expect(page.locator(".card", has_text="Time spent waiting")).to_contain_text(
        f"{whole.waiting.count} requests"
    )

    page.get_by_role("button", name="Report options").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Save as CSV").click()
    assert Path(download.value.path()).read_bytes().decode().splitlines() == (
        user.run("report", "--by", "week", "--csv").stdout.splitlines()
    )

    cell.click()
    sessions = user.json("report", "--date", last.date)["sessions"]
    expect(page.locator(".spell .name")).to_have_text([session["title"] for session in sessions])
    expect(page.locator(".lane span")).to_have_count(sum(len(s["activity"] + s["waits"]) for s in sessions))


def test_a_resting_pointer_does_not_take_the_tip_from_the_keyboard(ctx, visit):
    sample.fill(ctx)
    page = visit(viewport={"width": 400, "height": 500})
    page.keyboard.press("r")
    first, second, last = (page.locator(".share").nth(n) for n in (0, 1, -1))
    first.hover()
    page.keyboard.press("Shift")
    last.focus()
    second.dispatch_event("pointerenter")  # as the scroll does, whatever the layout
    first.dispatch_event("pointerleave")
    expect(page.locator(".tip strong")).to_have_text(last.get_attribute("data-key"))
    expect(page.locator(".tip")).to_be_visible()


def test_a_long_first_import_shows_its_progress(ctx, visit):
    page, held = visit(service_workers="block"), []
    page.route("**/aan/usage-update", lambda route: held.append(route))
    page.route("**/aan/usage-progress*", lambda route: route.fulfill(json=0.25))
    page.keyboard.press("r")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    held[0].continue_()
    expect(page.get_by_text("Nothing was used in this time.")).to_be_visible()


def test_health_retries_a_dead_delivery_and_marks_a_reply_unverified(user, ctx, service, visit):
    (user.home / ".claude").mkdir()
    page = visit()
    lose_a_notice(ctx, "Second time lucky")
    ask_and_reply(ctx, "Read the release notes", "Open the draft", "Yes, ship it")

    page.get_by_role("link", name="Health 1 problem").click()

    expect(page.locator(".card", has_text="Sources")).to_contain_text("aan setup claude")
    expect(page.locator(".card", has_text="Workflow requests")).to_contain_text("Open the draft")
    expect(page.locator(".card", has_text="Replies")).to_contain_text(re.compile("Unverified.*Yes, ship it"))
    page.get_by_role("button", name="Retry").click()
    wait_until(lambda: "Second time lucky" in service.output)
    expect(page.get_by_text("Dead deliveries")).to_have_count(0)
    assert outbox.dead(ctx.db) == []
    page.get_by_role("button", name="Send a test").click()
    wait_until(lambda: "test notice" in service.output)

    user.run("setup", "claude")
    page.reload()
    expect(page.get_by_text("No problem has been reported")).to_be_visible()


def test_markup_in_a_title_project_host_or_reply_stays_text(ctx, visit):
    project = f"/work/{MARKUP}"
    finish(ctx, "local", title=MARKUP, project=project)
    local, _ = listing.find(ctx, "local")
    changes.commit(ctx, [Change(replace(local, id="0" * 12, host=MARKUP, title="remote"))])
    ask_and_reply(ctx, MARKUP, MARKUP, MARKUP)
    page = visit()

    def shows_it_as_text(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        expect(page.locator("img")).to_have_count(1)  # the logo

    shows_it_as_text(f'[data-id="{local.id}"] .title')
    shows_it_as_text(f'[data-id="{local.id}"] .project')
    expect(page.get_by_label(f"Select {MARKUP}").first).to_be_attached()
    page.get_by_role("button", name="Filter").click()
    page.get_by_role("menuitemradio", name=MARKUP).click()
    expect(page.locator(".title")).to_have_text(["remote"])
    shows_it_as_text(".chip")
    page.keyboard.press("j")
    page.keyboard.press("w")
    shows_it_as_text(".sheet")
    page.keyboard.press("Escape")
    page.keyboard.press("h")
    shows_it_as_text(".quote")
    shows_it_as_text(".steps")
    history.write(Path(ctx.paths.home), [project], [MARKUP], ctx.clock())
    page.keyboard.press("r")
    page.locator(".share", has_text=MARKUP).first.focus()
    shows_it_as_text(".tip")
    page.locator(".cell:not([data-level='0'])").last.click()
    shows_it_as_text(".spell .name")
    assert "TrustedHTML" in page.evaluate(
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.message } }"
    )


@pytest.mark.parametrize(
    ("scheme", "locale", "width", "pending"),
    [("light", "en-US", 400, "Pending"), ("dark", "zh-CN", 1000, "待处理")],
)
def test_every_view_passes_axe_and_fits_the_window(ctx, visit, scheme, locale, width, pending):
    sample.fill(ctx)
    finish(ctx, "lost", title="A wide title, " * 5 + "lost", project="/" + "wide." * 40)
    lose_a_notice(ctx, "Lost")
    with ctx.transaction() as db:
        replies.add(db, "release", "notes", 2, "another", "y" * 300, ctx.clock())
    size = {"width": width, "height": 900}
    page = visit(color_scheme=scheme, locale=locale, viewport=size, reduced_motion="reduce")
    expect(page.get_by_role("button", name=pending)).to_have_attribute("aria-pressed", "true")

    def check(keys, shown):
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator(shown).first).to_be_visible()
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()
        too_wide = "all => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.className)"
        assert page.locator("body, .scroller, .card, .line, .sheet-body").evaluate_all(too_wide) == []

    page.get_by_role("button", name="A wide title").click()
    check("Home x", ".refusal")
    check(".", ".menu")
    check("Escape w", ".log")
    check("Escape h", ".quote")
    check("r", ".heat")
    page.locator(".cell:not([data-level='0'])").last.click()
    check("", ".lane")


def open_report(ctx, visit):
    """Gives the page, and a function that has it draw new usage."""
    home, projects = Path(ctx.paths.home), [f"/work/project-{number}" for number in range(9)]
    history.write(home, projects, ["A task"], ctx.clock())
    page = visit()
    page.evaluate("localStorage['aan.days'] = 30")
    page.keyboard.press("r")
    expect(page.locator(".heat")).to_be_visible()

    def use_more():
        before = page.locator(".today").text_content()
        usage = {"input_tokens": 10**7, "output_tokens": 1}
        line = {
            "type": "assistant",
            "message": {"id": "more", "role": "assistant", "model": "claude-opus-4-5", "usage": usage},
            "timestamp": datetime.fromtimestamp(ctx.clock(), UTC).isoformat(),
            "sessionId": "more",
            "cwd": projects[0],
            "entrypoint": "cli",
        }
        (home / ".claude/projects/project-0/more.jsonl").write_text(json.dumps(line) + "\n")
        page.evaluate("""() => {
            const real = performance.now.bind(performance);
            performance.now = () => real() + 60_000;
        }""")
        finish(ctx, "push")
        expect(page.locator(".today")).not_to_have_text(before)

    return page, use_more


def test_new_usage_leaves_the_focus_in_its_chart(ctx, visit):
    page, use_more = open_report(ctx, visit)
    column = page.get_by_role("group", name="Usage by agent").locator(".column").nth(20)
    column.focus()
    use_more()
    expect(column).to_be_focused()


def test_a_redraw_leaves_the_focus_on_a_link(visit):
    page = visit()
    page.evaluate("location.hash = 'report/2026-03-10'")
    page.get_by_role("link", name="Overview").focus()
    page.keyboard.press("[")
    expect(page.locator(".day-head h2")).to_contain_text("March 9,")
    expect(page.get_by_role("link", name="Overview")).to_be_focused()


def test_a_bracket_counts_where_the_layout_types_it_with_altgr_or_option(visit):
    page = visit()
    page.evaluate("location.hash = 'report/2026-03-10'")
    expect(page.locator(".day-head h2")).to_contain_text("March 10,")
    for held, day in [
        ({"ctrlKey": True, "altKey": True}, "09"),
        ({"metaKey": True}, "09"),
        ({"ctrlKey": True}, "09"),
        ({"altKey": True}, "08"),
    ]:
        page.locator("body").dispatch_event("keydown", {"key": "[", **held})
        assert page.evaluate("location.hash") == f"#report/2026-03-{day}"
        expect(page.locator(".day-head h2")).to_contain_text(f"March {int(day)},")


def test_of_the_keys_that_come_before_the_first_answer_only_the_first_counts(visit):
    page, held = visit(service_workers="block"), []
    page.route("**/aan/summary*", lambda route: held.append(route))
    page.reload()
    expect(page.locator("main")).to_be_attached()
    page.keyboard.type("/shop")
    expect(page.get_by_role("searchbox")).to_have_count(0)
    page.unroute_all(behavior="ignoreErrors")  # which lets the held requests go
    expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.get_by_role("link", name="Inbox")).to_have_attribute("aria-current", "page")
    expect(page.get_by_role("menu")).to_have_count(0)


def test_new_usage_leaves_a_list_unfolded(ctx, visit):
    page, use_more = open_report(ctx, visit)
    card = page.locator(".card", has=page.get_by_role("heading", name="Projects"))
    card.get_by_role("button", name="more").click()
    count = card.locator(".share").count()
    use_more()
    expect(card.locator(".share")).to_have_count(count)
    expect(card.locator(".share:focus")).to_have_count(1)


class TestThroughATunnelFromAnotherZone:
    @pytest.fixture
    def service(self, user):
        return user.serve(env={"TZ": "EST5EDT,M3.2.0,M11.1.0"})

    def test_a_day_is_in_the_time_of_the_service_also_when_its_clocks_change(self, ctx, visit):
        start = datetime(2025, 3, 9, 6, 30, tzinfo=UTC).timestamp()  # 1:30 there, and 2:00 became 3:00
        say = partial(Observation, via="hook", source="claude", session_id="night", ref="1")
        changes.observe(
            ctx,
            [
                say(start - 60, "turn", facts=Facts("Night shift", project="/work/parser")),
                say(start, "ask", value="permission"),
                say(start + 3600, "answer"),
            ],
        )
        page = visit(timezone_id="Asia/Tokyo")

        page.goto(f"{page.url}#report/2025-03-09")

        expect(page.locator(".lane .waited")).to_have_attribute(
            "aria-label", re.compile(r"1:30.AM – 3:30.AM")
        )
        expect(page.locator(".halves .entry")).to_contain_text("1:30 AM")

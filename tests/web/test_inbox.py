"""The inbox, in a real browser."""

import re
import statistics
import subprocess

from playwright.sync_api import expect

from aan.delivery import muting
from aan.inbox import listing, marks
from aan.web import access
from tests.support.outside import fake_program, wait_until
from tests.support.user import AAN
from tests.web.scenes import finish, pending, row


def test_a_hook_makes_a_row_appear_with_no_reload_in_every_tab(user, visit):
    page = visit()
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    page.evaluate("navigator.setAppBadge = async (count) => { window.badge = count }; 0")
    tabs = [page.context.new_page() for _ in range(6)]  # more than a browser has connections for
    for tab in tabs:
        tab.goto(page.url)

    user.hook("claude", "PermissionRequest", tool_name="Bash", tool_input={"command": "make"})

    for tab in (page, tabs[-1]):
        expect(tab.locator(".row")).to_contain_text(re.compile("Needs permission.*Claude Code.*project"))
        expect(tab).to_have_title("(1) aan")
    assert page.evaluate("window.badge") == 1
    page.close()  # it held the stream
    user.hook("claude", "UserPromptSubmit")
    expect(tabs[-1].get_by_text("Nothing needs you")).to_be_visible()
    tabs[-1].get_by_role("button", name="1 session is in progress").click()
    expect(tabs[-1].locator(".row")).to_contain_text("Running")


def test_a_batch_acknowledgement_leaves_a_row_that_changed_meanwhile_unread(ctx, visit):
    finish(ctx, "one", "two", "three")
    page = visit()
    page.get_by_label("Select all").check()
    expect(page.get_by_text("3 selected")).to_be_visible()

    finish(ctx, "two", "four")
    expect(page.locator(".title")).to_have_text(["one", "three", "two", "four"])
    page.locator(".list-head").get_by_role("button", name="Mark as read").click()

    expect(page.locator(".title")).to_have_text(["two", "four"])
    expect(page.get_by_text("1 session has news since you looked")).to_be_visible()
    assert pending(ctx) == ["two", "four"]


def test_enter_jumps_to_a_real_tmux_pane_and_a_refusal_shows_in_place(user, ctx, visit, tmux):
    pane, page = tmux.open_pane(), visit()
    user.hook("claude", "Stop", pid=pane.pid, env=pane.env)
    expect(page.locator(".row")).to_have_count(1)
    assert tmux.shown() != pane.id

    page.keyboard.press("j")
    page.keyboard.press("Enter")

    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert tmux.shown() == pane.id

    finish(ctx, "lost", project="/no/such/folder")
    row(page, "lost").get_by_role("button", name="lost").click()
    expect(row(page, "lost").get_by_role("alert")).to_contain_text(
        "Could not go there. /no/such/folder does not exist."
    )
    assert pending(ctx) == ["lost"]
    page.keyboard.press("Escape")
    expect(page.locator(".refusal")).to_have_count(0)


def test_the_keyboard_alone_works_the_inbox(ctx, visit):
    finish(ctx, "alpha", "beta", "gamma", "delta")
    page = visit()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("j", "j", "j", "k", "e")
    expect(page.locator(".title")).to_have_text(["alpha", "gamma", "delta"])
    expect(row(page, "gamma").locator(".go")).to_be_focused()
    press("x", "j", "x", "e")
    expect(page.locator(".title")).to_have_text(["alpha"])

    press("s", "ArrowDown", "Enter")
    expect(row(page, "alpha")).to_contain_text("Snoozed")
    assert 3500 < listing.page(ctx, listing.Query()).sessions[0].snoozed_until - ctx.clock() <= 3600

    press("w")
    expect(page.get_by_role("dialog")).to_contain_text("hook")
    press("Escape", "3", "/")
    page.keyboard.type("gam")
    expect(page.locator(".title")).to_have_text(["gamma"])
    press("Escape")
    expect(page.locator(".row")).to_have_count(4)

    press("p", "End", "Enter")
    expect(page.get_by_text("Alerts are paused")).to_be_visible()
    assert muting.paused_until(ctx) == float("inf")
    press("p")
    expect(page.get_by_text("Alerts are paused")).to_have_count(0)
    press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()


def test_filters_and_the_origin_of_a_folder(ctx, visit):
    finish(ctx, "mine", source="codex")
    finish(ctx, "batch one", "batch two", project="/work/batch")
    page = visit()

    def choose(name):
        page.get_by_role("menu").get_by_text(name, exact=True).click()

    page.get_by_role("button", name="Filter").click()
    choose("Codex")
    expect(page.locator(".title")).to_have_text(["mine"])
    page.get_by_role("button", name="Remove the filter: Codex").click()

    row(page, "batch one").click(button="right")
    choose("Origin for its folder…")
    choose("An agent")
    expect(page.locator(".title")).to_have_text(["mine"])

    page.get_by_role("button", name="Filter").click()
    choose("Show agent-started sessions")
    expect(row(page, "batch two")).to_contain_text("By an agent")
    expect(page).to_have_title("(1) aan")


def test_a_new_session_opens_in_the_chosen_folder(user, visit, tmux):
    folder = user.home / "it's $(here)"
    folder.mkdir()
    for name in ("claude", "codex"):
        fake_program(name, f"echo {name} > started; exec sleep 600")
    page = visit(viewport={"width": 320, "height": 500})

    page.get_by_role("button", name="New session").click()
    page.get_by_role("menuitem", name="Another folder…").click()
    page.get_by_role("textbox", name="Folder").fill(str(folder))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="+1").click()
    page.get_by_role("menuitem", name="Codex").click()

    wait_until(lambda: (folder / "started").exists() and (folder / "started").read_text() == "codex\n")


def test_ten_thousand_sessions_scroll_and_search_smoothly(ctx, visit):
    finish(ctx, *(f"task #{number:05}" for number in range(10_000)))
    page = visit()
    expect(page.get_by_text("10,000 sessions")).to_be_visible()

    assert page.locator(".scroller").evaluate("list => list.scrollTop = list.scrollHeight") < 58 * 200
    wait_until(lambda: page.locator(".scroller").evaluate("list => list.scrollHeight") > 58 * 200)
    page.keyboard.press("End")
    expect(row(page, "task #09999")).to_be_in_viewport()

    # Processor time, which other work on the machine does not stretch.
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy():
        return next(
            m["value"]
            for m in session.send("Performance.getMetrics")["metrics"]
            if m["name"] == "TaskDuration"
        )

    costs = []
    for _ in range(15):
        before = busy()
        page.evaluate("""async () => {
            document.querySelector(".scroller").scrollTop -= 120;
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        }""")
        costs.append(busy() - before)
    assert statistics.median(costs) < 1 / 30
    assert page.locator(".row").count() < 50

    page.locator(".scroller").evaluate("list => list.scrollTop = 58 * 5000")
    expect(row(page, "task #05003")).to_be_in_viewport()
    place = row(page, "task #05003").bounding_box()
    marks.acknowledge(
        ctx, [(first.id, first.revision) for first in listing.page(ctx, listing.Query()).sessions]
    )
    expect(page.get_by_text("9,900 sessions")).to_be_visible()
    assert row(page, "task #05003").bounding_box() == place

    page.keyboard.press("/")
    page.keyboard.type("late #0777")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("searchbox").fill("#0777")
    expect(page.get_by_text("10 sessions")).to_be_visible()
    page.get_by_role("searchbox").fill("#08")
    expect(page.get_by_text("1,000 sessions")).to_be_visible()
    page.get_by_label("Select all").click()
    expect(page.get_by_text("1,000 selected")).to_be_visible()
    page.keyboard.press("e")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert pending(ctx) == [f"task #{n:05}" for n in range(100, 10_000) if n // 1000 != 8]


def test_a_signed_in_page_says_when_the_service_is_down_and_survives_its_restart(user, ctx, service, visit):
    finish(ctx, "before")
    page = visit()
    page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    wait_until(lambda: page.evaluate("caches.match('/static/main.js').then(Boolean)"))

    service.stop()
    expect(page.get_by_text("Disconnected.")).to_be_visible()
    expect(page).to_have_title("aan")
    page.reload()
    expect(page.get_by_text("Disconnected.")).to_be_visible()
    finish(ctx, "meanwhile")
    user.start(*AAN, "serve", "--port", str(service.port), stdout=subprocess.DEVNULL)

    expect(page.locator(".title")).to_have_text(["before", "meanwhile"])
    expect(page.get_by_text("Disconnected.")).to_have_count(0)


def test_a_link_signs_in_one_browser_until_it_signs_out(ctx, service, visit):
    finish(ctx, "private")
    link = access.login_url(ctx, service.port)
    page = visit(link)
    assert "code" not in page.url
    assert page.evaluate("document.cookie") == ""
    session = page.context.new_cdp_session(page)
    assert session.send("Page.getAppManifest")["errors"] == []
    problems = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {problem["errorId"] for problem in problems} <= {"in-incognito"}

    other = visit(link)
    expect(other.get_by_text("That link has been used")).to_be_visible()
    assert "private" not in other.content()
    other.goto(access.login_url(ctx, service.port))
    expect(other.locator(".title")).to_have_text(["private"])

    page.get_by_role("button", name="Settings").click()
    page.get_by_role("menuitem", name="Sign out").click()
    expect(page.get_by_text("This browser is not signed in")).to_be_visible()


def test_the_key_for_a_new_session_works_before_the_inbox_was_shown(visit):
    fake_program("claude", "")
    page = visit()
    page.keyboard.press("h")
    page.reload()
    expect(page.locator(".verdict")).to_be_visible()

    page.keyboard.press("n")

    expect(page.get_by_role("menuitem", name="Claude Code")).to_be_visible()


def test_only_a_folder_in_the_home_is_shortened(user, ctx, visit):
    finish(ctx, "inside", project=f"{user.home}/parser")
    finish(ctx, "copy", project=f"/backup{user.home}/parser")
    page = visit()
    page.get_by_role("button", name="New session").click()
    expect(page.get_by_role("menuitemradio")).to_have_text([f"/backup{user.home}/parser", "~/parser", "~"])

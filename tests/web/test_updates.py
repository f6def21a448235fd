"""What a pushed update must not disturb, in a real browser."""

from playwright.sync_api import expect

from tests.web.scenes import finish, pending, row


def news(ctx, page, title):
    """Another turn of that session ends, and the page has drawn it."""
    before = row(page, title).locator("time").get_attribute("datetime")
    finish(ctx, title)
    expect(row(page, title).locator("time")).not_to_have_attribute("datetime", before)


def test_a_key_does_not_mark_news_as_read_that_arrived_out_of_sight(ctx, visit):
    finish(ctx, *(f"task {number}" for number in range(40)))
    page = visit()
    page.keyboard.press("j")
    finish(ctx, "task 0")  # which moves it to the end
    expect(page.locator(".title").first).to_have_text("task 1")

    page.keyboard.press("e")

    expect(row(page, "task 0")).to_be_in_viewport()
    assert "task 0" in pending(ctx)
    page.keyboard.press("e")
    expect(page.get_by_text("39 sessions")).to_be_visible()
    assert "task 0" not in pending(ctx)


def test_the_menu_of_a_row_just_out_of_sight_opens_in_the_window(ctx, visit):
    finish(ctx, *(f"task {number}" for number in range(15)))
    page = visit()
    page.keyboard.press("j")
    finish(ctx, "task 0")
    expect(page.locator(".title").last).to_have_text("task 0")

    page.keyboard.press("s")

    expect(page.get_by_role("menu")).to_be_in_viewport(ratio=1)
    expect(row(page, "task 0")).to_be_in_viewport()


def test_a_second_menu_opens_by_its_row_although_the_row_changed(ctx, visit):
    finish(ctx, "one", "two")
    page = visit(reduced_motion="reduce")
    row(page, "two").click(button="right")
    first = page.locator(".menu").bounding_box()
    news(ctx, page, "two")

    page.get_by_role("menuitem", name="Snooze…").click()

    assert page.get_by_role("dialog", name="Snooze").bounding_box()["y"] == first["y"]


def test_the_focus_returns_to_a_row_that_changed_under_a_dialog(ctx, visit):
    finish(ctx, "one")
    page = visit()
    page.keyboard.press("j")
    page.keyboard.press("w")
    expect(page.get_by_role("dialog")).to_be_visible()
    news(ctx, page, "one")

    page.keyboard.press("Escape")

    expect(row(page, "one").locator(".go")).to_be_focused()


def test_a_new_row_leaves_the_focus_on_mark_as_read(ctx, visit):
    finish(ctx, "one")
    page = visit()
    page.get_by_label("Select all").check()
    button = page.locator(".list-head").get_by_role("button", name="Mark as read")
    button.focus()

    finish(ctx, "two")

    expect(row(page, "two")).to_be_visible()
    expect(button).to_be_focused()


def test_a_click_counts_although_its_row_changed_under_the_pointer(ctx, visit):
    finish(ctx, "one", project="/no/such/folder")
    page = visit()
    row(page, "one").locator(".title").hover()
    page.mouse.down()
    finish(ctx, "one", "two", project="/no/such/folder")
    expect(page.locator(".row")).to_have_count(2)

    page.mouse.up()

    expect(page.locator(".refusal")).to_be_visible()


def test_rows_that_arrive_before_the_summary_do_not_stay_marked_as_remote(ctx, visit):
    finish(ctx, "local")
    page = visit(service_workers="block")
    page.route("**/aan/summary*", lambda route: route.abort())
    page.reload()
    expect(row(page, "local")).to_be_visible()

    page.unroute("**/aan/summary*")
    finish(ctx, "another")

    expect(page).to_have_title("(2) aan")
    expect(row(page, "local").locator(".project")).to_have_text("parser")

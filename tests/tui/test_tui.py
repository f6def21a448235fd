"""The terminal UI in a real tmux."""

import re
import shlex
import time

import pytest

from aan.core.observations import Facts, Observation
from aan.delivery import muting
from aan.inbox import changes
from tests.support.outside import fake_program, wait_until
from tests.support.user import AAN


class Screen:
    def __init__(self, tmux, *options):
        self.tmux, self.pane = tmux, tmux.shown()
        tmux.type(self.pane, f"clear; {shlex.join([*AAN, 'tui', *options])}; echo closed $?")

    @property
    def text(self):
        return self.tmux.screen(self.pane)

    @property
    def cursor(self):
        """The line of the list that is in reverse video."""
        lines = self.tmux("capture-pane", "-p", "-e", "-t", self.pane).splitlines()
        return next((line for line in lines if re.search(r"[\[;]7m.*●", line)), "")

    def shows(self, *texts):
        wait_until(lambda: all(text in self.text for text in texts), 60, lambda: self.text)

    def hides(self, text):
        wait_until(lambda: text not in self.text, 60, lambda: self.text)

    def press(self, *keys):
        self.tmux("send-keys", "-t", self.pane, *keys)


@pytest.fixture
def start(tmux):
    return lambda *options: Screen(tmux, *options)


def finish(user, *titles, source="claude", **facts):
    ctx = user.context()
    ctx.db.execute("UPDATE meta SET value = 0 WHERE key = 'history_before'")
    now = time.time()
    found = [
        Observation(now + n / 1e4, "end", "hook", source, title, "finished", facts=Facts(title, **facts))
        for n, title in enumerate(titles)
    ]
    changes.observe(ctx, found)


def test_a_hook_appears_live_and_enter_jumps_to_its_pane_and_closes_a_popup(user, tmux, start):
    agent, screen = tmux.open_pane(), start("--popup")
    screen.shows("Pending 0", "Nothing needs you")
    user.hook("claude", "PermissionRequest", pid=agent.pid, env=agent.env, tool_name="Bash")
    screen.shows("Pending 1", "Needs permission")
    screen.press("Enter")
    screen.shows("closed 0")
    assert tmux.shown() == agent.id
    assert user.run("count").stdout == "0\n"


def test_markup_stays_text_and_a_row_that_changed_after_it_was_selected_stays_unread(user, start):
    finish(user, "[b]bold[/b] [@click=quit]x", "second")
    screen = start()
    screen.shows("Pending 2", "[b]bold[/b] [@click=quit]x")
    screen.press("a")
    wait_until(lambda: screen.text.count("✓") == 2)
    finish(user, "second")
    screen.press("e")
    screen.shows("Pending 1")
    assert [row["title"] for row in user.sessions(view="pending")] == ["second"]


def test_search_paging_and_the_actions_on_a_row(user, start):
    finish(user, *(f"task {n:03}" for n in range(130)))
    screen = start()
    screen.shows("Pending 130", "task 000")
    wait_until(lambda: screen.press("End") or "task 129" in screen.text)
    screen.press("/")
    screen.shows("Search")
    screen.press("task 077", "Enter")
    wait_until(lambda: screen.text.count("Finished") == 1, describe=lambda: screen.text)

    screen.press("Enter")
    screen.shows("Its folder is not known")
    screen.press("w")
    screen.shows("The turn ended: finished.")
    screen.press("q")
    screen.hides("Evidence")
    screen.press("s")
    screen.shows("For 1 hour")
    screen.press("Enter")
    screen.shows("Snoozed")
    screen.press("p")
    screen.shows("Until I resume them")
    screen.press("Enter")
    screen.shows("Alerts are paused")
    assert muting.paused_until(user.context())
    screen.press("o")
    screen.shows("An agent")
    screen.press("j", "Enter")
    screen.shows("Pending 129", "Nothing matches")


def test_the_filter_the_views_and_agent_started_sessions(user, start):
    finish(user, "by claude")
    finish(user, "by codex", source="codex")
    finish(user, "nightly", source="codex", declared_origin="agent")
    user.hook("claude", "UserPromptSubmit", prompt="under way")
    screen = start()
    screen.shows("Pending 2", "In progress 1", "by claude")
    screen.press("f")
    screen.shows("All agents")
    screen.press("End", "Enter")
    screen.hides("by claude")
    screen.shows("by codex")
    assert "nightly" not in screen.text
    screen.press("A")
    screen.shows("Pending 3", "Codex · With agent-started sessions", "nightly [By an agent]")
    screen.press("Tab")
    screen.shows("Nothing matches")
    screen.press("f")
    screen.shows("All agents")
    screen.press("Enter")
    screen.shows("Running")
    screen.press("3")
    screen.shows("Running", "by claude", "nightly")


def test_the_arrows_move_in_the_list_while_a_search_is_typed(user, start):
    finish(user, "other", "fix one", "fix two")
    screen = start()
    screen.shows("other")
    screen.press("/fix")
    screen.hides("other")
    wait_until(lambda: "fix one" in screen.cursor, describe=lambda: screen.text)
    screen.press("Down")
    wait_until(lambda: "fix two" in screen.cursor, describe=lambda: screen.text)


def test_a_new_session_starts_in_a_recent_folder_or_in_a_typed_one(user, tmux, start):
    recent, typed = user.home / "recent", user.home / "it's $(here)"
    fake_program("codex", "touch started; exec sleep 600")
    for folder in (recent, typed):
        folder.mkdir()
    finish(user, "one", project=str(recent))
    screen = start()

    def choose_codex():
        screen.press("n")
        screen.shows("─ New session", "Codex")
        screen.press("Enter")
        screen.shows("~/recent")

    screen.shows("Pending 1")
    choose_codex()
    screen.press("j", "Enter")
    screen.shows("Started Codex")
    wait_until((recent / "started").exists)
    choose_codex()
    screen.press("End", "Enter")
    screen.shows("─ Folder")
    screen.press(typed.name, "Enter")
    wait_until((typed / "started").exists)


def test_markup_stays_text_in_every_dialog_and_message(user, start):
    fake_program("codex", "exit 1")
    finish(user, "[b]title[/]", project="/[i]folder[@click=app.quit]")
    screen = start()
    screen.shows("[b]title[/]", "[i]folder[@click=app.quit]")
    screen.press("w")
    screen.shows("─ [b]title[/] ─", "· /[i]folder[@click=app.quit] ·")
    screen.press("q")
    screen.hides("Evidence")
    screen.press("O")
    screen.shows("Sessions in /[i]folder[@click=app.quit] are started by")
    screen.press("q")
    screen.hides("An agent")
    screen.press("n")
    screen.shows("Codex")
    screen.press("Enter")
    screen.shows("│ /[i]folder[@click=app.quit]")
    screen.press("j", "Enter")
    screen.shows("/[i]folder[@click=app.quit] does not exist.")
    screen.press("/[/u]")
    screen.shows("[/u]", "Nothing matches")


def test_select_all_reaches_the_rows_that_were_not_loaded(user, start):
    finish(user, *(f"task {n:03}" for n in range(450)))
    screen = start()
    screen.shows("Pending 450")
    screen.press("G")
    screen.shows("task 449")
    screen.press("g")
    screen.shows("task 000")
    screen.press("a")
    screen.shows("450 selected")
    screen.press("e")
    screen.shows("Pending 0", "Nothing needs you")


def test_a_tmux_key_opens_it_in_a_popup_that_closes_after_the_jump(user, tmux):
    agent, client = tmux.open_pane(), tmux.clients[0]
    user.hook("claude", "PermissionRequest", pid=agent.pid, env=agent.env)
    tmux("bind-key", "a", "display-popup", "-E", "-w", "80%", "-h", "70%", "aan tui --popup")
    client.type("\x02a")
    wait_until(lambda: b"permission" in client.output, 60, lambda: client.output[-2000:])
    client.type("\r")
    wait_until(lambda: tmux.shown() == agent.id, describe=lambda: client.output[-2000:])
    wait_until(lambda: client.type("z") or "z" in tmux.screen(agent.id))
    assert user.run("count").stdout == "0\n"


def test_a_double_click_goes_to_the_session_under_the_pointer(user, tmux, start):
    finish(user, "first")
    agent = tmux.open_pane()
    user.hook("claude", "Stop", pid=agent.pid, env=agent.env)
    screen = start()
    screen.shows("Pending 2", "project")
    line = next(n for n, text in enumerate(screen.text.splitlines(), 1) if "project" in text)
    screen.press("-l", f"\x1b[<0;30;{line}M\x1b[<0;30;{line}m" * 2)
    wait_until(lambda: tmux.shown() == agent.id, describe=lambda: screen.text)
    screen.shows("Pending 1", "first")


def test_it_speaks_chinese_when_told_to(user, start):
    user.configure('language = "zh_CN"')
    finish(user, "one")
    screen = start()
    screen.shows("one")
    assert "Pending" not in screen.text
    assert any("\u4e00" <= letter <= "\u9fff" for letter in screen.text)


def test_without_a_terminal_it_says_what_to_use(user):
    assert "aan inbox --json" in user.run("tui", status=1).stderr

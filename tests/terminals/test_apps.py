"""Sessions in desktop apps, and tasks with a link."""

import importlib
import sys
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from aan.core.sessions import WORKFLOW, Change, Session
from aan.errors import AanError
from aan.inbox import changes, jump
from aan.terminals import commands, links, zcode
from tests.support.outside import fake_program, wait_until
from tests.support.tmux import stand_in_under

CLAUDE = "claude://code/continue?session=local_5c1e7a90-1b2c"
LINKS = [
    CLAUDE,
    "codex://threads/01a2d74f-9b81-72a7-a8ac-b7e8671bc97f",
    "vscode://anthropic.claude-code/open?session=74be4dad-0000",
    "vscode://openai.chatgpt/local/01a2d74f-9b81",
]


@pytest.fixture
def opened(user, desk):
    """The links that the system was asked to open."""
    log = user.home / "opened"
    log.touch()
    for name in ("xdg-open", "open"):
        fake_program(name, f'printf "%s\\n" "$@" >> {log}')
    fake_program("xdg-mime", "echo app.desktop")
    desk.ctx.variables["WAYLAND_DISPLAY"] = "none"
    return lambda: log.read_text().splitlines()


def alter(desk, **fields):
    changes.commit(desk.ctx, [Change(replace(desk.session(), **fields))])


@pytest.mark.parametrize("link", LINKS)
def test_a_session_opens_in_its_app(desk, opened, link):
    desk.ended()
    alter(desk, link=link)
    assert desk.open(describe=True).outcome == "app_opened"
    assert opened() == []
    desk.goes(outcome="app_opened")
    assert wait_until(opened) == [link]


@pytest.mark.parametrize(
    "link",
    [
        "claude://resume?session=74be4dad",
        f"{CLAUDE}&x=1",
        f"{CLAUDE}\n",
        "codex://threads/../new",
        "file:///a",
        "-a",
    ],
)
def test_any_other_link_is_refused(desk, opened, link):
    desk.ended()
    alter(desk, link=link)
    desk.refuses("invalid_link")
    assert opened() == []


@given(st.sampled_from(LINKS), st.text(min_size=1, max_size=4))
def test_a_link_takes_nothing_after_its_id(link, more):
    if not all(letter.isascii() and (letter.isalnum() or letter in "_-") for letter in more):
        with pytest.raises(AanError):
            links.app_of(link + more)


def test_an_archived_session_is_refused(desk, opened):
    desk.ended()
    alter(desk, link=CLAUDE, archived=True)
    desk.refuses("archived")


@pytest.mark.skipif(sys.platform != "linux", reason="asks xdg-mime")
def test_with_no_app_for_the_link_it_offers_to_resume(desk, opened):
    fake_program("xdg-mime", "true")
    desk.ended()
    alter(desk, link=CLAUDE)
    assert desk.refuses("no_app").command.endswith("claude --resume s1")
    assert opened() == []


def test_a_desktop_session_that_is_open_in_a_terminal_is_met_there(desk, opened, tmux):
    pane = tmux.open_pane()
    desk.finish(pane.pid)
    alter(desk, link=CLAUDE)
    desk.goes()
    assert (tmux.shown(), opened()) == (pane.id, [])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_app_that_was_started_from_a_pane_is_not_that_pane(desk, opened, tmux):
    before, pane = tmux.shown(), tmux.open_shell()
    tmux.type(pane, "cat | sleep 600")
    desk.finish(stand_in_under(int(tmux.ask(pane, "pane_pid"))))
    alter(desk, link=CLAUDE)
    desk.goes(outcome="app_opened")
    assert tmux.shown() == before


def test_a_task_opens_its_page_or_says_that_it_has_none(desk, opened):
    def go(link):
        return jump.open_session(desk.ctx, Session(id="t", source=WORKFLOW, session_id="a b", link=link), 0)

    assert (go("").outcome, go("").command) == ("refused", "aan status '--task=a b'")
    assert {go(link).code for link in ("javascript:x", "https://", "https://a b", "https://[")} == {
        "invalid_link"
    }
    assert go("https://ci.example/run?id=$(1)").message == "Opened its page on ci.example."
    assert wait_until(opened) == ["https://ci.example/run?id=$(1)"]


def task(**fields):
    known = {
        "id": "z",
        "source": "zcode",
        "session_id": "sess_1",
        "project": "/work",
        "title": "-x 整理 $(id)",
    }
    return Session(**known | fields)


@pytest.mark.parametrize(
    "fields", [{"session_id": "x"}, {"project": "work"}, {"title": ""}, {"title": "a\rb"}]
)
def test_a_task_that_cannot_be_searched_for_is_refused(fields, monkeypatch):
    monkeypatch.setattr(zcode, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(AanError):
        zcode.searcher({}, task(**fields))


def test_the_search_gets_the_part_of_the_title_that_is_real(monkeypatch):
    run = MagicMock(side_effect=["", "no_app ZCode is not running.\n"])
    monkeypatch.setattr(zcode, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(commands, "run", run)
    search = zcode.searcher({}, task(title="See [link omitted] and tidy the parser…"))
    search()
    assert run.call_args.args[-2:] == ("aan.terminals.zcode.search", "and tidy the parser")
    with pytest.raises(AanError, match="ZCode is not running") as refusal:
        search()
    assert refusal.value.code == "no_app"


class ZCode:
    """The app as macOS's frameworks would show it, after its published description."""

    def __init__(self):
        self.trusted = self.press_works = self.stays_in_front = True
        self.keys, self.board, self.changes, self.front = [], "the person's own", 0, False
        self.chat = self.node("AXTextArea", AXFocused=True)
        self.page = self.node("AXWebArea", self.chat, self.node("AXButton", AXTitle="搜索 ⌘K"))
        self.window = self.node("AXWindow", self.page, AXPosition=(0, 0), AXSize=(800, 600))
        self.field = self.filter = None

    def node(self, role, *children, **more):
        made = {
            "AXRole": role,
            "AXChildren": list(children),
            "AXEnabled": True,
            "AXPosition": (9, 9),
            "AXSize": (9, 9),
        }
        made = SimpleNamespace(values=defaultdict(lambda: None, made | more))
        for child in children:
            child.values["AXParent"] = made
        return made

    def show_panel(self):
        self.field = self.node("AXComboBox")
        tabs, found = (
            self.node("AXRadioButton", AXTitle="任务"),
            self.node("AXList", AXDescription="Suggestions"),
        )
        self.page.values["AXChildren"][2:] = [
            self.node("AXGroup", self.field, tabs, self.node("AXGroup", found))
        ]

    def press(self, element, _):
        if element.values["AXRole"] == "AXRadioButton":
            self.filter, self.front = "tasks", self.stays_in_front
        if self.press_works or self.field:
            self.show_panel()

    def post(self, _, event):
        assert self.front
        if event == ("mouse", "up"):
            self.show_panel()
        elif event[0] == "key" and event[2]:
            self.keys.append(event[1])
            target = self.field if self.field and self.field.values["AXFocused"] else self.chat
            if event[1] == 9:
                target.values["AXValue"] = self.board
            elif event[1] == 53:
                self.field, self.page.values["AXChildren"][2:] = None, []

    def copy(self, value):
        self.board, self.changes = value, self.changes + 1

    def frameworks(self):
        kit, ax, quartz = MagicMock(), MagicMock(), MagicMock(kCGEventLeftMouseUp="up")
        app = MagicMock(
            processIdentifier=lambda: 7, activateWithOptions_=lambda _: setattr(self, "front", True)
        )
        kit.NSRunningApplication.runningApplicationsWithBundleIdentifier_ = {"dev.zcode.app": [app]}.get
        kit.NSWorkspace.sharedWorkspace().frontmostApplication = lambda: app if self.front else None
        kit.NSPasteboardItem.alloc().init = MagicMock
        board = kit.NSPasteboard.generalPasteboard()
        board.pasteboardItems = lambda: [MagicMock(types=lambda: ["text"], dataForType_=lambda _: self.board)]
        board.setString_forType_, board.changeCount = lambda text, _: self.copy(text), lambda: self.changes
        board.writeObjects_ = lambda items: self.copy(items[0].setData_forType_.call_args.args[0])
        ax.AXIsProcessTrusted = lambda: self.trusted
        ax.AXUIElementCreateApplication = lambda pid: self.node("AXApplication", AXFocusedWindow=self.window)
        ax.AXUIElementCopyAttributeValue = lambda element, name, _: (0, element.values[name])
        ax.AXUIElementSetAttributeValue = lambda element, name, value: element.values.update({name: value})
        ax.AXUIElementPerformAction = self.press
        ax.AXValueGetValue = lambda v, *_: (True, SimpleNamespace(x=v[0], y=v[1], width=v[0], height=v[1]))
        quartz.CGEventCreateKeyboardEvent = lambda _, code, down: ("key", code, down)
        quartz.CGEventCreateMouseEvent = lambda _, kind, *__: ("mouse", kind)
        quartz.CGEventPost = self.post
        return {"AppKit": kit, "ApplicationServices": ax, "Quartz": quartz}


@pytest.fixture
def app(monkeypatch, capsys):
    """`app.search(title)` runs the search's program, and returns what it prints."""
    made, ours = ZCode(), ("aan.terminals.zcode.search", "aan.terminals.zcode.accessibility")
    for name, module in made.frameworks().items():
        monkeypatch.setitem(sys.modules, name, module)

    def search(title):
        monkeypatch.setattr(sys, "argv", ["search", title])
        importlib.import_module(ours[0]).main()
        return capsys.readouterr().out

    made.search = search
    yield made
    for name in ours:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("press_works", [True, False])
def test_the_title_is_pasted_into_the_search_and_no_return_is_sent(app, press_works):
    app.press_works = press_works
    assert app.search(task().title) == ""
    assert (app.field.values["AXValue"], app.filter, app.keys) == (task().title, "tasks", [0, 9])
    assert (app.chat.values["AXValue"], app.board) == (None, "the person's own")


def test_a_search_that_was_left_open_is_closed_first(app):
    app.show_panel()
    assert app.search("title") == ""
    assert app.keys == [53, 0, 9]


def test_no_key_is_sent_once_another_app_is_in_front(app):
    app.stays_in_front = False
    assert app.search("title").startswith("lost_focus ")
    assert (9 in app.keys, app.board) == (False, "the person's own")


def test_without_the_grant_it_names_the_command(app):
    app.trusted = False
    assert "aan permissions accessibility" in app.search("title")
    assert not app.front

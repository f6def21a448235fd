"""The screen: it keeps the list live, and gives each key its action."""

import threading
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from aan.context import Context
from aan.core.jumps import Jump
from aan.core.redact import printable
from aan.inbox import following
from aan.inbox.listing import Query, Row
from aan.store.listing import View
from aan.system import language
from aan.tui import actions, frame, rows
from aan.tui.sessions import Sessions

PAGE = 100
_EVERY_ROW = 2**31
_VIEWS: tuple[View, ...] = ("pending", "running", "all")
_ON_A_ROW: dict[str, Callable[[Inbox, Row], None]] = {
    "enter": actions.go,
    "e": actions.mark_read,
    "s": actions.snooze,
    "w": actions.explain,
    "o": actions.origin,
    "O": partial(actions.origin, folder=True),
    "x": lambda app, _row: app.sessions.toggle(),
    "a": lambda app, _row: app.select_all(),
}
_ANYWHERE: dict[str, Callable[[Inbox], object]] = {
    "j": lambda app: app.sessions.move_by(1),
    "k": lambda app: app.sessions.move_by(-1),
    "down": lambda app: app.sessions.move_by(1),
    "up": lambda app: app.sessions.move_by(-1),
    "pagedown": lambda app: app.sessions.move_by(app.sessions.screenful),
    "pageup": lambda app: app.sessions.move_by(-app.sessions.screenful),
    "g,home": lambda app: app.sessions.move_to(0),
    "G,end": lambda app: app.with_every_row(lambda: app.sessions.move_to(len(app.sessions.rows))),
    "1": lambda app: app.ask(view="pending"),
    "2": lambda app: app.ask(view="running"),
    "3": lambda app: app.ask(view="all"),
    "tab,right": lambda app: app.ask(view=_VIEWS[_VIEWS.index(app.asked.view) - 2]),
    "shift+tab,left": lambda app: app.ask(view=_VIEWS[_VIEWS.index(app.asked.view) - 1]),
    "A": lambda app: app.ask(include_agents=not app.asked.include_agents),
    "slash": lambda app: app.open_search(),
    "escape": lambda app: app.back(),
    "q": lambda app: app.exit(),
    "n": actions.new_session,
    "f": actions.choose_filter,
    "p": actions.toggle_pause,
    "question_mark": actions.show_keys,
}
_WHILE_SEARCHING = ("escape", "down", "up", "pagedown", "pageup")


class Inbox(App[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS: ClassVar[str] = "Sessions, .dialog"
    # With priority, a key is acted on before the next is routed. So letters that arrive in one packet with
    # a slash go to the search field, and are not taken for commands.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(keys, f"key({keys!r})", priority=True) for keys in (*_ON_A_ROW, *_ANYWHERE)),
        Binding("ctrl+c", "quit", priority=True),
    ]
    CSS = """
    Screen *, Screen *:focus { background: ansi_default; background-tint: transparent; color: ansi_default; }
    #heading, #keys, #message, #fault, #search { height: auto; padding: 0 1; }
    #heading { border-bottom: solid ansi_bright_black; }
    #search, #message, #fault, #empty { display: none; }
    #empty { padding: 1 2 0 2; text-align: center; }
    #keys { height: 1; }
    #search, #search:focus { border-left: thick #0087d7 !important; padding: 0 1 0 2; }
    Input > .input--placeholder { color: ansi_default; text-style: dim; }
    Input > .input--cursor, Input > .input--selection, Choices > .option-list--option-highlighted,
    Choices:focus > .option-list--option-highlighted {
        text-style: bold; background: #0087d7; color: #ffffff;
    }
    Choices > .option-list--option-hover { background: ansi_default; text-style: underline; }
    ModalScreen { align: left bottom; }
    .dialog, .dialog:focus {
        width: 100%; height: auto; max-height: 100%; padding: 0 1; border: round #0087d7 !important;
        border-title-color: ansi_default; border-title-style: bold; border-subtitle-color: ansi_default;
        scrollbar-size-vertical: 1; scrollbar-color: ansi_bright_black; scrollbar-background: ansi_default;
    }
    """

    def __init__(self, ctx: Context, close_after_jump: bool = False) -> None:
        super().__init__(ansi_color=True)
        self.ctx, self.close_after_jump = ctx, close_after_jump
        self.language, here = language.choose(ctx.settings.language, ctx.env), ctx.host
        self.translate = language.translations(self.language).gettext
        self.asked: Query = Query(limit=PAGE)
        self.shown: frame.Snapshot | None = None
        self.sessions: Sessions = Sessions(lambda width: rows.Look(width, self.language, here, ctx.clock()))
        self._once_loaded: Callable[[], None] | None = None
        self._stop, self._outdated, self._reading = threading.Event(), threading.Event(), threading.Lock()
        self._search = Input(
            id="search", placeholder=self.translate("Search"), compact=True, select_on_focus=False
        )
        self._lines = {name: Static(id=name) for name in ("heading", "fault", "empty", "message", "keys")}

    def compose(self) -> ComposeResult:
        heading, fault, empty, message, keys = self._lines.values()
        yield from (heading, fault, self._search, empty, self.sessions, message, keys)

    def on_mount(self) -> None:
        self.watch(self.sessions, "scroll_y", self._fit_limit, init=False)
        fail = partial(self.call_later, self._write, "fault", rows.RED)
        threading.Thread(
            target=following.follow, args=(self.ctx, self._stop, self._read, fail), daemon=True
        ).start()

    def on_unmount(self) -> None:
        self._stop.set()

    def ask(self, **changes: object) -> None:
        """List other sessions."""
        asked = replace(self.asked, **changes)
        if not _same_list(asked, self.asked):
            asked, self.sessions.selected, self._once_loaded = replace(asked, limit=PAGE), {}, None
        self.asked = asked
        self.attempt(lambda: None)

    def with_every_row(self, action: Callable[[], None]) -> None:
        action()
        if self.shown and self.shown.page.next:
            self.ask(limit=_EVERY_ROW)
            self._once_loaded = action

    def attempt(self, operation: Callable[[], object]) -> None:
        """Run it in a thread. If it gives a jump or a sentence, that is shown."""

        def work() -> None:
            self.call_later(self._report, operation())
            self._read()

        following.attempt(self.ctx, work, partial(self.call_later, self.say))

    def say(self, text: str, style: str = rows.AMBER) -> None:
        self._write("message", style, text)

    def select_all(self) -> None:
        if self.sessions.selected:
            self.sessions.selected, self._once_loaded = {}, None
        else:
            self.with_every_row(self.sessions.select_all)

    def open_search(self) -> None:
        self._search.display = True
        self.set_focus(self._search)

    def back(self) -> None:
        if self.sessions.selected and self.focused is not self._search:
            self.select_all()
        elif self._search.display:
            self._search.value, self._search.display = "", False
            self.set_focus(self.sessions)
        else:
            self.exit()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A dialog and the search field get the keys for themselves."""
        if action != "key":
            return True
        typing = self.focused is self._search and parameters[0] not in _WHILE_SEARCHING
        return len(self.screen_stack) == 1 and not typing

    def action_key(self, keys: str) -> None:
        self.say("")
        if keys in _ANYWHERE:
            _ANYWHERE[keys](self)
        elif (row := self.sessions.current) and self.shown and _same_list(self.shown.asked, self.asked):
            _ON_A_ROW[keys](self, row)
        self._draw_marks()

    def on_sessions_clicked(self, event: Sessions.Clicked) -> None:
        actions.go(self, event.row)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._search:
            self.ask(search=event.value)

    def on_input_submitted(self) -> None:
        self._search.display = bool(self._search.value)
        self.set_focus(self.sessions)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_marks)

    def _fit_limit(self) -> None:
        """Each change reads the list again, so it reaches only a little past what is in use."""
        if not self.shown or self.shown.asked != self.asked:
            return
        in_use = max(self.sessions.last_in_sight, self.sessions.cursor)
        too_few = self.shown.page.next and self.asked.limit < in_use + PAGE // 2
        too_many = len(self.sessions.rows) > in_use + 3 * PAGE and not self.sessions.selected
        if too_few or too_many:
            self.ask(limit=in_use + 2 * PAGE)

    def _read(self) -> None:
        """Calls that have to wait share a reading."""
        self._outdated.set()
        with self._reading:  # or an older reading could be drawn over a newer one
            if self._outdated.is_set():
                self._outdated.clear()
                self.call_later(self._draw, frame.read(self.ctx, self.asked))

    def _report(self, done: object) -> None:
        if isinstance(done, str):
            self.say(done)
        elif isinstance(done, Jump) and done.outcome == "refused":
            self.say(f"{done.message}\n{done.command}".strip())
        elif isinstance(done, Jump) and self.close_after_jump:
            self.exit()
        elif isinstance(done, Jump):
            self.say(done.message, rows.GREEN)

    def _write(self, line: str, style: str, text: str) -> None:
        if text or self._lines[line].display:
            self._lines[line].update(Text.assemble(("\n".join(map(printable, text.splitlines())), style)))
            self._lines[line].display = bool(text)

    def _draw(self, snapshot: frame.Snapshot) -> None:
        if snapshot.asked != self.asked:
            return
        same_list = self.shown is not None and _same_list(self.shown.asked, snapshot.asked)
        self.shown = snapshot
        self.sessions.show(snapshot.page.sessions, same_list)
        if action := self._once_loaded:
            self._once_loaded = None
            action()
        self._write("fault", "", "")
        self._lines["heading"].update(frame.heading(self.language, snapshot))
        self._lines["empty"].update(frame.empty(self.language, snapshot.asked))
        self._lines["empty"].display = not snapshot.page.sessions
        self._draw_marks()
        self._fit_limit()

    def _draw_marks(self) -> None:
        hints = frame.hints(self.language, len(self.sessions.selected), self.size.width - 2)
        self._lines["keys"].update(hints, layout=False)
        self.sessions.refresh()


def _same_list(one: Query, other: Query) -> bool:
    return replace(one, limit=other.limit) == other

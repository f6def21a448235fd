"""The list of sessions, with its cursor and selection. Only the lines on the screen are drawn."""

from collections.abc import Callable

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from aan.inbox.listing import Row
from aan.tui import rows


class Sessions(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = "Sessions { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 0; }"
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, row: Row) -> None:
            super().__init__()
            self.row = row

    def __init__(self, look: Callable[[int], rows.Look]) -> None:
        """`look` is given the width."""
        super().__init__()
        self.rows: list[Row] = []
        self.cursor = 0
        self.selected: dict[str, int] = {}
        """Each at the revision that was on the screen when it was selected."""
        self._look = look

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def screenful(self) -> int:
        return max(1, self.size.height // self._row_height)

    @property
    def last_in_sight(self) -> int:
        return self.scroll_offset.y // self._row_height + self.screenful

    @property
    def _row_height(self) -> int:
        return 2 if self.size.width < rows.NARROW else 1

    def show(self, listed: list[Row], same_list: bool) -> None:
        """The cursor stays on its session while others come and go."""
        places = {row.id: index for index, row in enumerate(listed)}
        before = self.current if same_list else None
        index = places.get(before.id, self.cursor) if before else 0
        self.rows = listed
        self.selected = {key: revision for key, revision in self.selected.items() if key in places}
        self.virtual_size = Size(0, len(listed) * self._row_height)
        if not before or index != self.cursor or index >= len(listed):
            self.move_to(index)
        self.refresh()

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        line = Region(0, self.cursor * self._row_height, 1, self._row_height)
        self.scroll_to_region(line, animate=False, force=True, immediate=True)
        self.refresh()

    def move_by(self, count: int) -> None:
        self.move_to(self.cursor + count)

    def toggle(self) -> None:
        if (row := self.current) and self.selected.pop(row.id, None) is None:
            self.selected[row.id] = row.revision

    def select_all(self) -> None:
        self.selected = {row.id: row.revision for row in self.rows} | self.selected

    def on_resize(self) -> None:
        self.virtual_size = Size(0, len(self.rows) * self._row_height)
        self.move_to(self.cursor)

    def on_click(self, event: events.Click) -> None:
        """The first click on a row only moves the cursor: it may be meant to focus the window."""
        index = (self.scroll_offset.y + event.y) // self._row_height
        if index < len(self.rows) and event.chain == 2:
            self.post_message(self.Clicked(self.rows[index]))
        elif index < len(self.rows):
            self.move_to(index)

    def render_line(self, y: int) -> Strip:
        index, line = divmod(self.scroll_offset.y + y, self._row_height)
        if index >= len(self.rows):
            return Strip.blank(self.size.width, self.rich_style)
        row = self.rows[index]
        text = rows.draw(row, row.id in self.selected, self._look(self.size.width))[line]
        if index == self.cursor:
            text = Text.assemble((text.plain, "reverse"))
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)

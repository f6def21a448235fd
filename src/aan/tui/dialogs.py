"""The three kinds of dialog: choose one, type a line, and read."""

from collections.abc import Sequence
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from aan.core.redact import printable


class Choices(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "cursor_down"), Binding("k", "cursor_up")]


class Lines(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("j", "scroll_down"), Binding("k", "scroll_up")]


class Choose(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss")]

    def __init__(self, heading: str, labels: Sequence[str]) -> None:
        super().__init__()
        self.heading, self.labels = heading, labels

    def compose(self) -> ComposeResult:
        yield _framed(Choices(*(Text(printable(label)) for label in self.labels)), self.heading)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.dismiss(self.labels[event.option_index])


class Ask(ModalScreen[str]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, heading: str, value: str) -> None:
        super().__init__()
        self.heading, self.value = heading, value

    def compose(self) -> ComposeResult:
        yield _framed(Input(self.value, select_on_focus=False), self.heading)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(event.value)


class Read(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,enter,w,question_mark", "dismiss")]

    def __init__(self, heading: str, parts: Sequence[RenderableType]) -> None:
        super().__init__()
        self.heading, self.parts = heading, parts

    def compose(self) -> ComposeResult:
        yield _framed(Lines(Static(Group(*self.parts))), self.heading)


def _framed(widget: Widget, heading: str) -> Widget:
    widget.border_title, widget.border_subtitle = Text(printable(heading)), "Esc"
    return widget.add_class("dialog")

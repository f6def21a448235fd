"""Draws a session. All text is built as `Text`, so none of it is read as markup."""

from msgspec import Struct
from rich.text import Text

from aan.core.redact import printable
from aan.inbox import labels
from aan.inbox.listing import Row
from aan.system import words

NARROW = 90
"""Below this many columns, a session takes two lines."""

# The terminal's background is not known. Its own yellow is lost on white, and its blue on black.
AMBER, RED, GREEN, BLUE = "color(172)", "color(167)", "color(35)", "color(32)"
_COLOURS = {"waiting": AMBER, "blocked": AMBER, "failed": RED, "running": BLUE}


class Look(Struct, frozen=True):
    """What is the same for every row on the screen."""

    width: int
    language: str
    here: str
    now: float


def draw(row: Row, selected: bool, look: Look) -> list[Text]:
    mark = _cell(" ✓ " if selected else " ● " if row.unread else "   ", f"bold {BLUE}" if selected else BLUE)
    done = GREEN if row.unread and row.state in ("finished", "completed") else "dim"
    status = _cell(words.status(look.language, row.state, row.need), _COLOURS.get(row.state, done))
    title = _cell(labels.title(row), "bold" if row.unread else "")
    tags = _cell("".join(f" [{tag}]" for tag in labels.tags(look.language, row)), "dim")
    agent, place = labels.agent(look.language, row.source), labels.place(row, look.here)
    age = _cell(f"{labels.age(look.language, row, look.now)} ", "dim")
    age.align("right", 9)
    if look.width < NARROW:
        about = _cell("".join(f" · {part}" for part in (agent, place) if part), "dim")
        return [
            Text.assemble(mark, _fit(title, look.width - 12, tags), age),
            _fit(Text.assemble("   ", status, about), look.width),
        ]
    side = min(32, look.width // 5)
    cells = (
        _fit(status, 18),
        _fit(title, look.width - 45 - side, tags),
        _fit(_cell(agent, "dim"), 12),
        _fit(_cell(place, "dim"), side),
    )
    return [Text.assemble(mark, Text(" ").join(cells), age)]


def _cell(text: str, style: str) -> Text:
    return Text.assemble((printable(text), style))


def _fit(text: Text, width: int, suffix: Text | None = None) -> Text:
    """The suffix is kept before the text is, up to half of the width."""
    if suffix:
        text.truncate(max(width - suffix.cell_len, width // 2, 1), overflow="ellipsis")
        text.append(suffix)
    text.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return text

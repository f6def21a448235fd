"""What is read for one drawing of the screen, and the lines that it gives above and below the list."""

from msgspec import Struct
from rich.text import Text

from aan.context import Context
from aan.core.redact import printable
from aan.delivery import muting
from aan.inbox import labels, listing
from aan.inbox.listing import Page, Query
from aan.store import health
from aan.system import locks, words
from aan.system.language import translations
from aan.tui.rows import AMBER, BLUE

_PROBLEMS_SHOWN = 2


class Snapshot(Struct, frozen=True):
    asked: Query
    page: Page
    counts: dict[str, int]
    paused: bool
    served: bool
    problems: list[health.Problem]


def read(ctx: Context, asked: Query) -> Snapshot:
    return Snapshot(
        asked,
        listing.page(ctx, asked),
        counts={
            view: listing.count(ctx, Query(view, asked.include_agents)) for view in ("pending", "running")
        },
        paused=muting.paused_until(ctx) is not None,
        served=locks.is_held(ctx.paths.service_lock),
        problems=health.problems(ctx.db),
    )


def heading(language: str, shown: Snapshot) -> Text:
    """The views, then a line for the filters and for each thing that is amiss."""
    _, asked = translations(language).gettext, shown.asked
    text = Text()
    for view, label in words.views(language).items():
        label = f"{label} {shown.counts[view]:,}" if view in shown.counts else label
        text.append(label, f"bold underline {BLUE}" if view == asked.view else "").append("   ")
    filters = [
        labels.agent(language, asked.source),
        asked.host and f"@{asked.host}",
        _("With agent-started sessions") * asked.include_agents,
    ]
    notes = [
        (" · ".join(filter(None, filters)), BLUE),
        (_("Alerts are paused") * shown.paused, AMBER),
        (_("Nothing alerts until you run `aan up`") * (not shown.served), "dim"),
        *((f"{each.part}: {each.problem}", AMBER) for each in shown.problems[:_PROBLEMS_SHOWN]),
    ]
    for note, style in notes:
        if note:
            text.append(f"\n{printable(note)}", style)
    return text


def empty(language: str, asked: Query) -> Text:
    _ = translations(language).gettext
    title, hint = {
        "pending": (
            _("Nothing needs you"),
            _("A session appears here when it asks for something, finishes or fails."),
        ),
        "running": (_("Nothing is running"), _("A session is listed here while its turn is under way.")),
        "all": (
            _("No sessions yet"),
            _("Start an agent in any terminal, and it appears here. If it does not, run `aan doctor`."),
        ),
    }[asked.view]
    if asked.search or asked.source or asked.host:
        title, hint = _("Nothing matches"), _("Search looks at the title, project, agent, host and id.")
    return Text.assemble((title, "bold"), "\n", (hint, "dim"))


def hints(language: str, selected: int, width: int) -> Text:
    """As many as fit on one line, the most needed first."""
    _ = translations(language).gettext
    keys = {"?": _("Keys"), "Enter": _("Go to session"), "e": _("Mark as read")}
    keys |= {"s": _("Snooze"), "/": _("Search"), "n": _("New session"), "q": _("Quit")}
    text = Text()
    if selected:
        keys = {"e": _("Mark as read"), "Esc": _("Close or clear")}
        text.append(_("{n} selected").format(n=f"{selected:,}") + "   ", f"bold {BLUE}")
    for key, meaning in keys.items():
        hint = Text.assemble((key, "bold"), " ", (meaning, "dim"))
        if text.cell_len + hint.cell_len <= width:
            text.append(hint).append("   ")
    return text

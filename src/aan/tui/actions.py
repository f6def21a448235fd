"""What the keys do beyond moving: each asks what it must, and calls one operation of the inbox."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from rich.table import Table
from rich.text import Text

from aan.core.observations import Origin
from aan.core.redact import printable
from aan.delivery import muting, why
from aan.inbox import jump, labels, launch, listing, marks
from aan.inbox.listing import Row
from aan.system import language, words
from aan.tui.dialogs import Ask, Choose, Read
from aan.tui.rows import BLUE
lazy from aan.tui.app import Inbox

_RECENT_FOLDERS = 8


def go(app: Inbox, row: Row) -> None:
    app.attempt(lambda: jump.open_session(app.ctx, listing.find(app.ctx, row.id)[0], row.revision))


def mark_read(app: Inbox, row: Row) -> None:
    seen, app.sessions.selected = app.sessions.selected or {row.id: row.revision}, {}
    ngettext = language.translations(app.language).ngettext

    def acknowledge() -> str | None:
        left = sum(session.unread for session in marks.acknowledge(app.ctx, seen.items()))
        told = ngettext(
            "{n} session has news since you looked, and stays unread.",
            "{n} sessions have news since you looked, and stay unread.",
            left,
        )
        return told.format(n=left) if left else None

    app.attempt(acknowledge)


def snooze(app: Inbox, row: Row) -> None:
    _ = app.translate
    lengths = words.lengths(app.language) | ({_("End the snooze"): 0} if row.snoozed_until else {})
    _offer(
        app, _("Snooze"), {label: partial(marks.snooze, app.ctx, row.id, n) for label, n in lengths.items()}
    )


def origin(app: Inbox, row: Row, folder: bool = False) -> None:
    _ = app.translate
    origins: dict[str, Origin | None] = {
        _("Me"): "user",
        _("An agent"): "agent",
        _("Decide from the evidence"): None,
    }
    heading = (
        _("Sessions in {folder} are started by").format(folder=row.project)
        if folder
        else _("This session was started by")
    )
    override = partial(marks.set_origin, app.ctx, row.id, folder=folder)
    _offer(app, heading, {label: partial(override, chosen) for label, chosen in origins.items()})


def explain(app: Inbox, row: Row) -> None:
    _ = app.translate

    def read() -> None:
        told = why.explain(app.ctx, listing.find(app.ctx, row.id)[0])
        about = [labels.agent(app.language, row.source), row.project, row.id]
        parts: list[Text | Table] = [Text(printable(" · ".join(filter(None, about))), "dim")]
        logs = {_("Evidence"): told.evidence, _("Alerts"): told.decisions, _("Deliveries"): told.deliveries}
        for heading, entries in logs.items():
            if entries:
                parts += [Text(f"\n{heading}", "bold"), _columns((_moment(e.at), e.text) for e in entries)]
        started = _("Started by you: {reason}.")
        started = _("Started by an agent: {reason}.") if told.origin == "agent" else started
        notes = ["", *told.notes, started.format(reason=told.origin_reason)]
        parts += [Text(printable(note)) for note in notes]
        app.call_later(lambda: app.push_screen(Read(labels.title(row), parts)))

    app.attempt(read)


def new_session(app: Inbox) -> None:
    _, ctx = app.translate, app.ctx

    def start(agent: str, folder: str | None) -> None:
        if folder:
            app.attempt(partial(launch.new_session, ctx, agent, folder))

    def choose_folder(folders: list[str], agent: str) -> None:
        other = partial(app.push_screen, Ask(_("Folder"), f"~{os.sep}"), partial(start, agent))
        choices = {labels.path(folder, ctx.paths.home): partial(start, agent, folder) for folder in folders}
        _choose(app, _("Start new sessions in"), {**choices, _("Another folder…"): other})

    def read() -> str | None:
        if not (names := launch.installed(ctx)):
            return _("No agent is installed")
        folders = [os.getcwd(), *listing.recent_folders(ctx, _RECENT_FOLDERS)]
        choices = {labels.agent(app.language, name): partial(choose_folder, folders, name) for name in names}
        app.call_later(_choose, app, _("New session"), choices)
        return None

    app.attempt(read)


def choose_filter(app: Inbox) -> None:
    _ = app.translate

    def read() -> None:
        sources, hosts = listing.facets(app.ctx)
        choices = {_("All agents"): partial(app.ask, source="")}
        choices |= {labels.agent(app.language, name): partial(app.ask, source=name) for name in sources}
        if len(hosts) > 1:
            choices[_("All hosts")] = partial(app.ask, host="")
            choices |= {f"@{host}": partial(app.ask, host=host) for host in hosts}
        app.call_later(_choose, app, _("Filter"), choices)

    app.attempt(read)


def toggle_pause(app: Inbox) -> None:
    _ = app.translate
    if app.shown and app.shown.paused:
        app.attempt(partial(muting.resume, app.ctx))
    else:
        lengths = {**words.lengths(app.language), _("Until I resume them"): None}
        _offer(
            app, _("Pause alerts"), {label: partial(muting.pause, app.ctx, n) for label, n in lengths.items()}
        )


def show_keys(app: Inbox) -> None:
    _ = app.translate
    on_a_row = {
        "j k": _("Next, previous"),
        "g G": _("First, last"),
        "Enter": _("Go to session"),
        "e": _("Mark as read"),
        "x a": f"{_('Select')} / {_('Select all')}",
        "s": _("Snooze"),
        "w": _("Why this state?"),
        "o": _("Origin of this session…"),
        "O": _("Origin for its folder…"),
    }
    anywhere = {
        "1 2 3": _("Pending, In progress, All"),
        "Tab": _("Next view"),
        "/": _("Search"),
        "f": _("Filter"),
        "A": _("Show agent-started sessions"),
        "n": _("New session"),
        "p": _("Pause alerts"),
        "Esc": _("Close or clear"),
        "q": _("Quit"),
    }
    keys = [*on_a_row.items(), *anywhere.items()]
    if app.size.width >= 76:
        table = _columns(
            (*left, *right) for left, right in zip(on_a_row.items(), anywhere.items(), strict=True)
        )
    else:
        table = _columns(keys)
    app.push_screen(Read(_("Keyboard shortcuts"), [table]))


def _columns(lines: Iterable[tuple[str, ...]]) -> Table:
    """Labels and their texts by turns. A long text wraps within its own column."""
    table = Table.grid(padding=(0, 2))
    for line in lines:
        table.add_row(*(Text(printable(cell), "" if n % 2 else BLUE) for n, cell in enumerate(line)))
    return table


def _moment(at: float) -> str:
    today = time.localtime(at)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if today else "%m-%d %H:%M", time.localtime(at))


def _choose(app: Inbox, heading: str, choices: Mapping[str, Callable[[], object]]) -> None:
    def chosen(label: str | None) -> None:
        if label is not None:
            choices[label]()

    app.push_screen(Choose(heading, list(choices)), chosen)


def _offer(app: Inbox, heading: str, operations: Mapping[str, Callable[[], object]]) -> None:
    _choose(app, heading, {label: partial(app.attempt, work) for label, work in operations.items()})

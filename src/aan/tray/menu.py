"""The icon's menu: pending sessions, new sessions, and the inbox."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu, QSystemTrayIcon

from aan import agents
from aan.context import Context
from aan.core.jumps import Jump
from aan.core.redact import clip, printable
from aan.delivery import muting
from aan.inbox import following, jump, labels, launch, listing, marks
from aan.inbox.listing import Query, Row
from aan.store import health
from aan.system import language, words
from aan.tray import icon

LISTED = 12
_RECENT_FOLDERS = 6


class Snapshot(Struct, frozen=True):
    count: int
    rows: list[Row]
    agents: list[str]
    folders: list[str]
    paused: bool
    problems: int


class Tray(QObject):
    """Its signals carry what threads find to Qt's own thread."""

    _changed = Signal(object)
    _failed = Signal(str)

    def __init__(self, ctx: Context, open_inbox: Callable[[], None]) -> None:
        super().__init__()
        self.ctx, self.open_inbox, self._here = ctx, open_inbox, ctx.host
        self.language = language.choose(ctx.settings.language, ctx.env)
        self.translate = language.translations(self.language).gettext
        self.menu, self.icon = QMenu(), QSystemTrayIcon(icon.draw(0, False))
        self._latest = Snapshot(0, [], [], [], False, 0)
        self._drawn: object = None
        self._errors: set[str] = set()
        self._reading = threading.Lock()
        self._changed.connect(self._show, Qt.ConnectionType.QueuedConnection)
        self._failed.connect(self._warn)
        self.menu.setPalette(icon.with_legible_headings(self.menu.palette()))
        self.menu.aboutToShow.connect(self._fill)
        self._fill()
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._activated)
        self.icon.show()

    def read(self) -> None:
        ctx = self.ctx
        with self._reading:  # or an older reading could be shown after a newer one
            self._changed.emit(
                Snapshot(
                    listing.count(ctx),
                    listing.page(ctx, Query(limit=LISTED)).sessions,
                    launch.installed(ctx),
                    listing.recent_folders(ctx, _RECENT_FOLDERS),
                    muting.paused_until(ctx) is not None,
                    len(health.problems(ctx.db)),
                )
            )

    def fail(self, message: str) -> None:
        """For what is tried again and again, so each cause is told once."""
        if message not in self._errors:
            self._errors.add(message)
            print(f"aan: {message}", file=sys.stderr, flush=True)
            self._failed.emit(message)

    def _warn(self, message: str) -> None:
        # Some notification servers read the text as markup, and Qt passes it on as it is.
        self.icon.showMessage(
            "aan", printable(message).replace("<", "‹"), QSystemTrayIcon.MessageIcon.Warning
        )

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self._attempt(self.open_inbox)  # on macOS, that click shows the menu

    def _show(self, snapshot: Snapshot) -> None:
        _ = self.translate
        waiting = any(row.state in ("waiting", "blocked") for row in snapshot.rows)
        look = (snapshot.count, waiting, snapshot.paused)
        if look != self._drawn:
            self._drawn = look
            self.icon.setIcon(icon.draw(*look))
        paused = f" · {_('Alerts are paused')}" * snapshot.paused
        self.icon.setToolTip(f"aan · {_('Pending')} {snapshot.count}{paused}")
        if snapshot != self._latest:
            self._latest = snapshot
            if not self.menu.isVisible():  # an open menu must not change under the pointer
                self._fill()

    def _fill(self) -> None:
        _, ctx, menu, shown = self.translate, self.ctx, self.menu, self._latest
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        self._add_sessions(shown)
        menu.addSeparator()
        self._add(menu, _("Open inbox"), self.open_inbox)
        if shown.problems:
            ngettext = language.translations(self.language).ngettext
            label = ngettext("{n} thing needs a look", "{n} things need a look", shown.problems)
            self._add(menu, label.format(n=shown.problems), self.open_inbox).setIcon(icon.dot("failed"))
        new = menu.addMenu(_("New session"))
        if not shown.agents:
            new.addAction(_("No agent is installed")).setEnabled(False)
        for name in shown.agents:
            folders = new.addMenu(agents.LABELS[name])
            for folder in shown.folders:
                start = partial(launch.new_session, ctx, name, folder)
                self._add(folders, labels.path(folder, ctx.paths.home), start)
            folders.addAction(_("Another folder…"), partial(self._pick_folder, name))
        if shown.paused:
            self._add(menu, _("Resume alerts"), partial(muting.resume, ctx))
        else:
            pause = menu.addMenu(_("Pause alerts"))
            for label, seconds in {**words.lengths(self.language), _("Until I resume them"): None}.items():
                self._add(pause, label, partial(muting.pause, ctx, seconds))
        menu.addSeparator()
        menu.addAction(_("Quit"), QCoreApplication.quit)

    def _add_sessions(self, shown: Snapshot) -> None:
        """Under headings that are disabled entries, because most desktops drop the text of a section."""
        _, menu = self.translate, self.menu
        if not shown.rows:
            menu.addAction(_("Nothing needs you")).setEnabled(False)
            return
        groups: dict[str, list[Row]] = defaultdict(list)
        for row in shown.rows:
            groups[words.status(self.language, row.state, row.need)].append(row)
        for status, rows in groups.items():
            menu.addAction(status).setEnabled(False)
            for row in rows:
                self._add(menu, self._label(row), partial(self._go, row)).setIcon(icon.dot(row.state))
        menu.addSeparator()
        if (more := shown.count - len(shown.rows)) > 0:
            self._add(menu, _("Show {n} more").format(n=more), self.open_inbox)
        seen = [(row.id, row.revision) for row in shown.rows]
        self._add(menu, _("Mark these as read"), partial(marks.acknowledge, self.ctx, seen))

    def _label(self, row: Row) -> str:
        about = (
            labels.agent(self.language, row.source),
            clip(labels.place(row, self._here), 28),
            labels.age(self.language, row, self.ctx.clock()),
            *labels.tags(self.language, row),
        )
        return f"{clip(labels.title(row), 40)} — {' · '.join(filter(None, about))}"

    def _add(self, menu: QMenu, label: str, operation: Callable[[], object]) -> QAction:
        action = menu.addAction(printable(label).replace("&", "&&"))  # a single & marks a key
        action.setMenuRole(QAction.MenuRole.NoRole)  # macOS moves an entry that starts with "About" or "Quit"
        action.triggered.connect(lambda: self._attempt(operation))
        return action

    def _go(self, row: Row) -> Jump:
        return jump.open_session(self.ctx, listing.find(self.ctx, row.id)[0], row.revision)

    def _pick_folder(self, agent: str) -> None:
        if folder := QFileDialog.getExistingDirectory(None, self.translate("Folder"), self.ctx.paths.home):
            self._attempt(partial(launch.new_session, self.ctx, agent, folder))

    def _attempt(self, operation: Callable[[], object]) -> None:
        def work() -> None:
            done = operation()
            if isinstance(done, Jump) and done.outcome == "refused":
                self._failed.emit(f"{done.message} {done.command}".strip())
            self.read()

        following.attempt(self.ctx, work, self._failed.emit)

"""Runs the tray, and the service whenever nothing else does."""

import importlib
import os
import signal
import sys
import threading
import webbrowser
from functools import partial

from PySide6.QtCore import QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from aan.context import Context
from aan.errors import AanError
from aan.inbox import following
from aan.service import main as service
from aan.store import faults
from aan.tray.menu import Tray
from aan.web import access

_ACCESSORY = 1
"""NSApplicationActivationPolicyAccessory: a program with no icon in the Dock."""


def run(ctx: Context, port: int | None) -> None:
    application = _start_qt()
    tray, stop = Tray(ctx, partial(_open_inbox, ctx)), threading.Event()
    if QSystemTrayIcon.isSystemTrayAvailable():
        print("The icon is in the menu bar or tray. Quit from its menu, or with Ctrl-C.", flush=True)
    else:
        print("aan: this desktop has no tray yet. GNOME needs its AppIndicator extension.", file=sys.stderr)
    threads = [
        threading.Thread(target=following.follow, args=(ctx, stop, tray.read, tray.fail), daemon=True),
        threading.Thread(target=_stand_by, args=(ctx, port, stop, tray), daemon=True),
    ]
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, application.quit))
    for thread in threads:
        thread.start()
    heartbeat = QTimer(interval=500)  # Python handles a signal only when Python code runs
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    try:
        application.exec()
    finally:
        stop.set()
        for thread in threads:
            thread.join(10)


def _start_qt() -> QApplication:
    def tell(kind: QtMsgType, _where: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt would abort, with advice to reinstall
            fix = "Check DISPLAY. On X11, Qt needs the system's libxcb-cursor0 or xcb-util-cursor."
            print(f"aan: Qt could not open the desktop. {fix}", file=sys.stderr, flush=True)
            os._exit(1)
        print(f"Qt: {message}", file=sys.stderr)

    qInstallMessageHandler(tell)
    application = QApplication(["aan"])
    qInstallMessageHandler(None)
    application.setQuitOnLastWindowClosed(False)
    if sys.platform == "darwin":
        importlib.import_module("AppKit").NSApplication.sharedApplication().setActivationPolicy_(_ACCESSORY)
    return application


def _stand_by(ctx: Context, port: int | None, stop: threading.Event, tray: Tray) -> None:
    while not stop.is_set():
        try:
            if not service.running_port(ctx):
                service.serve(ctx, port, stop, say=tray.fail)
        except faults.FORESEEN as error:
            if getattr(error, "code", "") != "already_running":
                tray.fail(str(error))
        stop.wait(2)


def _open_inbox(ctx: Context) -> None:
    if not (port := service.running_port(ctx)):
        raise AanError("The service is not running. Run `aan doctor`.")
    opener = threading.Thread(target=webbrowser.open, args=(access.login_url(ctx, port),), daemon=True)
    opener.start()  # some browsers' commands do not return until the browser closes

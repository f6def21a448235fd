"""Chooses an entry of a real tray's menu, and prints what the tray then shows. Qt needs its own process."""

import json
import sys
import threading

from PySide6.QtWidgets import QApplication

from aan.context import Context
from aan.tray import icon
from aan.tray.menu import Tray


def main(labels):
    application, warnings = QApplication([]), []
    tray = Tray(Context(), print)
    tray.icon.showMessage = lambda _title, text, _icon: warnings.append(text)
    tray.read()
    application.processEvents()
    menu = tray.menu
    for label in labels:
        action = {action.text(): action for action in menu.actions()}[label]
        if not (menu := action.menu()):
            action.trigger()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    application.processEvents()
    picture = tray.icon.icon().pixmap(64).toImage()
    shown = {
        "counts": [n for n in range(9) if icon.draw(n, True).pixmap(64).toImage() == picture],
        "tip": tray.icon.toolTip(),
        "entries": [action.text() for action in tray.menu.actions()],
        "warnings": warnings,
    }
    print(json.dumps(shown))


if __name__ == "__main__":
    main(sys.argv[1:])

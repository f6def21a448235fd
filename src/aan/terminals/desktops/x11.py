"""Any X11 window manager that follows EWMH, through xdotool."""

from collections.abc import Collection

from aan.errors import AanError
from aan.terminals import commands
from aan.terminals.protocol import Desktop, Env, Window


def _ask(env: Env, *words: str) -> list[str]:
    """xdotool fails when it finds nothing."""
    try:
        return commands.run(env, "xdotool", *words).splitlines()
    except AanError as error:
        if error.code != "terminal_failed" or "open display" in str(error):
            raise
        return []


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    found = []
    for pid in pids:
        for window in _ask(env, "search", "--pid", str(pid)):
            # Toolkits make hidden windows too. Only one that the window manager has is on a desktop.
            said = _ask(env, "get_desktop_for_window", window, "getwindowname", window)
            found += [Window(window, pid, "\n".join(said[1:]))] if said else []
    return found


def active(env: Env) -> Window | None:
    said = _ask(env, "getactivewindow", "getwindowpid", "getactivewindow")
    return Window(said[1], int(said[0])) if len(said) == 2 and said[0].isdecimal() else None


def focus(env: Env, window: Window) -> None:
    commands.run(env, "xdotool", "windowactivate", window.id)


DESKTOP = Desktop("X11", "run for real in CI", windows, active, focus, "xdotool", "Install xdotool.")

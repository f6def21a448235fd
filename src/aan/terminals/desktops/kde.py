"""KDE Plasma on Wayland, through kdotool."""

from collections.abc import Collection

from aan.terminals import commands
from aan.terminals.protocol import Desktop, Env, Window


def _describe(env: Env, window: str) -> Window:
    pid, _, title = commands.run(env, "kdotool", "getwindowpid", window, "getwindowname", window).partition(
        "\n"
    )
    return Window(window, int(pid) if pid.isdecimal() else 0, title.rstrip("\n"))


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    # Some versions need a pattern beside --pid, and without --all a match of either is enough.
    listed = [commands.run(env, "kdotool", "search", "--all", "--pid", str(pid), "") for pid in pids]
    found = [_describe(env, window) for window in sorted(set(" ".join(listed).split()))]
    return [window for window in found if window.pid in pids]


def active(env: Env) -> Window | None:
    window = commands.run(env, "kdotool", "getactivewindow").strip()
    return _describe(env, window) if window else None


def focus(env: Env, window: Window) -> None:
    commands.run(env, "kdotool", "windowactivate", window.id)


DESKTOP = Desktop(
    "KDE Plasma", "built from documentation, not run", windows, active, focus, "kdotool", "Install kdotool."
)

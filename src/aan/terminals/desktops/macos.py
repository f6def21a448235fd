"""macOS. With no grant, a program can bring an app to the front, but not one of its windows."""

import re
from collections.abc import Collection

from aan.terminals import applescript, commands, seats
from aan.terminals.protocol import Desktop, Env, Window


def _app(pid: int) -> Window | None:
    """A helper lives in a bundle inside its app's bundle, and has no windows."""
    seat = seats.of(pid)
    found = re.fullmatch(r"(/.*?\.app)/Contents/MacOS/[^/]+", seat.job.name) if seat else None
    return Window(found[1], pid) if found and ".app/" not in found[1] else None


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    return [app for pid in pids if (app := _app(pid))]


def active(env: Env) -> Window | None:
    return _app(applescript.front_app(env)[1])


def focus(env: Env, window: Window) -> None:
    commands.run(env, "open", "-a", window.id)


DESKTOP = Desktop("macOS", "built from documentation, not run", windows, active, focus, "open", reach="app")

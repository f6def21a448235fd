"""GNOME on Wayland. It lets no program raise another's window, except through a Shell extension."""

import ast
from collections.abc import Collection

from msgspec import Struct

from aan.errors import AanError
from aan.terminals import commands
from aan.terminals.protocol import Desktop, Env, Window

_TARGET = ("--session", "--dest=org.gnome.Shell", "--object-path=/org/gnome/Shell/Extensions/Windows")


class _Entry(Struct):
    id: int
    pid: int = 0
    title: str | None = None
    focus: bool = False


def _call(env: Env, method: str, *arguments: str) -> str:
    name = f"--method=org.gnome.Shell.Extensions.Windows.{method}"
    return commands.run(env, "gdbus", "call", *_TARGET, name, *arguments)


def _listed(env: Env) -> list[tuple[Window, bool]]:
    try:
        (text,) = ast.literal_eval(_call(env, "List"))  # gdbus writes a tuple of one string as Python does
    except ValueError, SyntaxError, TypeError:
        raise AanError("GNOME gave a list of windows that aan cannot read.", "terminal_failed") from None
    entries = commands.parse(text, list[_Entry], "GNOME")
    return [(Window(str(entry.id), entry.pid, entry.title or ""), entry.focus) for entry in entries]


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    return [window for window, _ in _listed(env) if window.pid in pids]


def active(env: Env) -> Window | None:
    return next((window for window, focused in _listed(env) if focused), None)


def focus(env: Env, window: Window) -> None:
    _call(env, "Activate", window.id)


DESKTOP = Desktop(
    "GNOME",
    "built from documentation, not run",
    windows,
    active,
    focus,
    "gdbus",
    "Install the GNOME Shell extension Window Calls.",
)

"""Windows, through user32."""

import ctypes
from collections.abc import Collection
from typing import Any

from aan.terminals import seats
from aan.terminals.protocol import Desktop, Env, Window

_GW_OWNER = 4
_SW_RESTORE = 9


def user32() -> Any:
    """A handle has 32 significant bits on every Windows, so the default `int` holds it."""
    return getattr(ctypes, "WinDLL")("user32")  # noqa: B009 - only Windows has it


def _describe(user: Any, handle: int) -> Window:
    pid, title = ctypes.c_ulong(), ctypes.create_unicode_buffer(512)
    user.GetWindowThreadProcessId(handle, ctypes.pointer(pid))
    user.GetWindowTextW(handle, title, len(title))
    return Window(str(handle), pid.value, title.value)


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    # Explorer starts whatever the person clicks, and its windows hold none of them.
    owners = {pid for pid in pids if (job := seats.from_psutil(pid)) and job.name.lower() != "explorer.exe"}
    user, found, handle = user32(), [], None
    while handle := user.FindWindowExW(None, handle, None, None):
        if user.IsWindowVisible(handle) and not user.GetWindow(handle, _GW_OWNER):
            found.append(_describe(user, handle))
    return [window for window in found if window.pid in owners and window.title]


def active(env: Env) -> Window | None:
    user = user32()
    return _describe(user, handle) if (handle := user.GetForegroundWindow()) else None


def focus(env: Env, window: Window) -> None:
    user, handle = user32(), int(window.id)
    if user.IsIconic(handle):
        user.ShowWindow(handle, _SW_RESTORE)
    if not user.SetForegroundWindow(handle):  # refused to a process that did not get the last input
        user.SwitchToThisWindow(handle, True)


DESKTOP = Desktop("Windows", "built from documentation, not run", windows, active, focus)

"""Presence on Linux and the BSDs: X11, GNOME, logind and Hyprland."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress

from aan.system.presence import TIMEOUT, Reading, ask
lazy from aan.system.bus import Bus

_MUTTER = (
    "org.gnome.Mutter.IdleMonitor",
    "/org/gnome/Mutter/IdleMonitor/Core",
    "org.gnome.Mutter.IdleMonitor",
)
# For a desktop without xprintidle. In a process of its own, because Xlib exits when its server goes.
_X11_IDLE = """\
from ctypes import *
x, saver = CDLL("libX11.so.6"), CDLL("libXss.so.1")
x.XOpenDisplay.restype, x.XDefaultRootWindow.restype = c_void_p, c_ulong
class Info(Structure):
    _fields_ = [("window", c_ulong), ("state", c_int * 2), ("since", c_ulong),
                ("idle", c_ulong), ("mask", c_ulong)]
display, info = c_void_p(x.XOpenDisplay(None)), Info()
if display and saver.XScreenSaverQueryInfo(display, c_ulong(x.XDefaultRootWindow(display)), byref(info)):
    print(info.idle)
"""


def readings(env: Mapping[str, str], now: float) -> Iterator[Reading]:
    wayland = env.get("WAYLAND_DISPLAY") or env.get("XDG_SESSION_TYPE") == "wayland"
    if env.get("DISPLAY") and not wayland:  # XWayland does not see input to native windows
        idle = ask(env, "xprintidle") or ask(env, sys.executable, "-I", "-S", "-c", _X11_IDLE)
        if idle.strip().isdecimal():
            yield Reading("X11", int(idle) / 1000)
    elif wayland or "GNOME" in env.get("XDG_CURRENT_DESKTOP", ""):
        yield from _gnome(env)
    if env.get("HYPRLAND_INSTANCE_SIGNATURE") and ask(env, "hyprctl", "locked").strip() == "true":
        yield Reading("Hyprland", locked=True)
    yield from _logind(env, now)


def _gnome(env: Mapping[str, str]) -> Iterator[Reading]:
    with suppress(OSError), closing(Bus(env, TIMEOUT)) as session:
        yield Reading("GNOME", session.call(_MUTTER, "GetIdletime")[0] / 1000)


def _logind(env: Mapping[str, str], now: float) -> Iterator[Reading]:
    """`auto` is the caller's session or, for a login service, the person's graphical one."""
    names = ("--property=IdleHint", "--property=IdleSinceHint", "--property=LockedHint")
    shown = ask(env, "loginctl", "show-session", env.get("XDG_SESSION_ID") or "auto", *names)
    hints = {name: value for name, _, value in (line.partition("=") for line in shown.splitlines())}
    since = hints.get("IdleSinceHint", "")
    # Some desktops never set the hint, so "no" does not prove that anyone is there.
    is_idle = hints.get("IdleHint") == "yes" and since.isdecimal() and int(since) > 0
    if hints:
        yield Reading(
            "logind", max(0.0, now - int(since) / 1e6) if is_idle else None, hints.get("LockedHint") == "yes"
        )

"""Ghostty: AppleScript on macOS, and an action on the session bus for the GTK build."""

import re
import shlex
import sys
from functools import partial

from aan.errors import AanError
from aan.system import processes
from aan.terminals import applescript, commands, seats, windows
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

BUNDLE = "com.mitchellh.ghostty"

_FIND = """
repeat with t in terminals
if (tty of t) is (item 1 of argv) then return (id of t) & linefeed & (name of t)
end repeat
return ""
"""
_FOCUS = """
repeat with t in terminals
if (id of t) is (item 1 of argv) then
focus t
activate
return "ok"
end if
end repeat
"""
_CURRENT = "if frontmost then return id of focused terminal of selected tab of front window"
_OPEN = """
set settings to new surface configuration
set command of settings to item 1 of argv
if (count of windows) is 0 then
new window with configuration settings
else
new tab in front window with configuration settings
end if
activate
"""


def _is_mac() -> bool:
    return sys.platform == "darwin"


def find(env: Env, seat: Seat) -> Pane | None:
    return _find_on_mac(env, seat) if _is_mac() else _find_on_gtk(env, seat)


def _find_on_mac(env: Env, seat: Seat) -> Pane | None:
    """A build that does not tell a terminal's tty fails here, and is then raised as an app."""
    tell = partial(applescript.tell, env, BUNDLE)
    surface, _, title = tell(_FIND, seat.tty).partition("\n")
    if not surface:
        return None
    return Pane(
        "its Ghostty terminal",
        lambda: applescript.must(tell(_FOCUS, surface), "Ghostty"),
        lambda: tell(_CURRENT) == surface,
        lambda: title,
    )


def _find_on_gtk(env: Env, seat: Seat) -> Pane | None:
    # There is no query. The id counts if Ghostty provides the tty, and gave that id to the tty's process.
    surface = processes.variables(seat.jobs[-1].pid, ("GHOSTTY_SURFACE_ID",)).get("GHOSTTY_SURFACE_ID", "")
    if not (
        seat.hosts and "ghostty" in seat.hosts[0].name and re.fullmatch("(0x)?[0-9a-fA-F]{1,16}", surface)
    ):
        return None
    call = partial(commands.run, env, "gdbus", "call", "--session")
    bus = ("--dest=org.freedesktop.DBus", "--object-path=/org/freedesktop/DBus")
    owner = call(*bus, "--method=org.freedesktop.DBus.GetConnectionUnixProcessID", BUNDLE)
    if f"uint32 {seat.hosts[0].pid}," not in owner:  # another instance has the name, and would ignore the id
        return None
    target = (f"--dest={BUNDLE}", "--object-path=/com/mitchellh/ghostty", "--method=org.gtk.Actions.Activate")
    return Pane(
        "its Ghostty terminal",
        partial(call, *target, "present-surface", f"[<uint64 {int(surface, 16)}>]", "{}"),
        lambda: seats.ttys_under(seat.hosts[0].pid) == {seat.tty} and windows.may_be_focused(env, seat),
    )


def opener(env: Env, hints: Env) -> Opener:
    if _is_mac():
        return lambda command: applescript.tell(env, BUNDLE, _OPEN, shlex.join(command), start=True)
    ghostty = partial(commands.run, windows.display(env, hints), commands.locate(env, "ghostty"))

    def open_tab(command: list[str]) -> None:
        try:
            ghostty("+new-tab", "-e", *command)
        except AanError:  # before 1.4
            ghostty("+new-window", "-e", *command)

    return open_tab


def may_be_focused(env: Env, seat: Seat) -> bool:
    return applescript.is_front(BUNDLE, env, seat) if _is_mac() else windows.may_be_focused(env, seat)


TERMINAL = Terminal("Ghostty", "built from documentation, not run", find, opener, may_be_focused)

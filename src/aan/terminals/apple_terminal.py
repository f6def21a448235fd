"""Terminal.app, through AppleScript. It knows a tab only by its tty."""

import shlex
from functools import partial

from aan.terminals import applescript, commands
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

BUNDLE = "com.apple.Terminal"

# A tab whose shell has ended keeps the name of its tty, which another tab may have by now. The settings
# window has no tabs, and asking for them is an error.
_WITH_TAB = """
repeat with w in windows
set candidates to {{}}
try
set candidates to tabs of w
end try
repeat with t in candidates
if (tty of t) is (item 1 of argv) and (count of (get processes of t)) > 0 then
{}
end if
end repeat
end repeat
return ""
"""
_FIND = _WITH_TAB.format('return "ok" & (custom title of t)')
_FOCUS = _WITH_TAB.format("""set miniaturized of w to false
set selected of t to true
set frontmost of w to true
activate
return "ok\"""")
_CURRENT = "if frontmost and (count of windows) > 0 then return tty of selected tab of front window"
# With no `in`, this opens a window. A tab would need keystrokes, and they could reach an agent.
_OPEN = "do script (item 1 of argv)\nactivate"


def find(env: Env, seat: Seat) -> Pane | None:
    tell = partial(applescript.tell, env, BUNDLE)
    if not (said := tell(_FIND, seat.tty)).startswith("ok"):
        return None
    return Pane(
        "its Terminal tab",
        lambda: applescript.must(tell(_FOCUS, seat.tty), "Terminal"),
        lambda: tell(_CURRENT) == seat.tty,
        lambda: said.removeprefix("ok"),
    )


def opener(env: Env, hints: Env) -> Opener:
    commands.locate(env, "osascript")
    return lambda command: applescript.tell(env, BUNDLE, _OPEN, f"exec {shlex.join(command)}", start=True)


TERMINAL = Terminal(
    "Terminal.app",
    "built from documentation, not run",
    find,
    opener,
    partial(applescript.is_front, BUNDLE),
    reach="tab",
)

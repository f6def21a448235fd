"""iTerm2, through AppleScript."""

import shlex
from functools import partial

from aan.terminals import applescript, commands
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

BUNDLE = "com.googlecode.iterm2"

_EACH_SESSION = """
repeat with w in windows
repeat with t in tabs of w
repeat with s in sessions of t
{}
end repeat
end repeat
end repeat
"""
_MATCH = "if {} then set found to found & (unique id of s) & linefeed & (name of s) & linefeed"
_BY_TTY = "(tty of s) is (item 1 of argv)"
_BY_TMUX_PANE = '((variable s named "session.tmuxWindowPane") as text) is (item 1 of argv)'
_FOCUS = _EACH_SESSION.format("""if (unique id of s) is (item 1 of argv) then
if miniaturized of w then set miniaturized of w to false
tell t to select
tell s to select
tell w to select
activate
return "ok"
end if""")
_CURRENT = (
    "if frontmost and (count of windows) > 0 then return unique id of current session of current window"
)
_OPEN = """
if (count of windows) is 0 then
create window with default profile command (item 1 of argv)
else
tell current window to create tab with default profile command (item 1 of argv)
end if
activate
"""


def find(env: Env, seat: Seat) -> Pane | None:
    tell = partial(applescript.tell, env, BUNDLE)
    # Under `tmux -CC`, the client's own tab is a gateway, and each tmux pane is drawn in another.
    mirrored = seat.hints.get("MIRRORED_PANE", "").removeprefix("%")
    search = _EACH_SESSION.format(_MATCH.format(_BY_TMUX_PANE if mirrored else _BY_TTY))
    lines = tell(f'set found to ""{search}return found', mirrored or seat.tty).split("\n")[:-1]
    if len(lines) != 2:
        return None
    session, title = lines
    return Pane(
        "its iTerm2 tab",
        lambda: applescript.must(tell(_FOCUS, session), "iTerm2"),
        lambda: tell(_CURRENT) == session,
        lambda: title,
    )


def opener(env: Env, hints: Env) -> Opener:
    commands.locate(env, "osascript")
    return lambda command: applescript.tell(env, BUNDLE, _OPEN, shlex.join(command), start=True)


TERMINAL = Terminal(
    "iTerm2", "built from documentation, not run", find, opener, partial(applescript.is_front, BUNDLE)
)

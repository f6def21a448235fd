"""What macOS must allow, and where."""

import os
import re
import sys

from msgspec import Struct
from msgspec.structs import replace

from aan.terminals import commands, seats
from aan.terminals.protocol import Env


class Grant(Struct, frozen=True):
    pane: str
    needed_for: str
    how: str
    link: str


_PRIVACY = "x-apple.systempreferences:com.apple.preference.security?Privacy_"
GRANTS = {
    "automation": Grant(
        "Privacy & Security > Automation",
        "going to a tab in iTerm2, Terminal or Ghostty",
        "Under {who}, switch on your terminal. It is listed once a jump has asked for it.",
        f"{_PRIVACY}Automation",
    ),
    "accessibility": Grant(
        "Privacy & Security > Accessibility",
        "searching for a task in ZCode",
        "Add {who} with the + button, and switch it on.",
        f"{_PRIVACY}Accessibility",
    ),
    "notifications": Grant(
        "Notifications",
        "desktop notices",
        "Allow notifications from the app that `aan doctor` names for desktop notices.",
        "x-apple.systempreferences:com.apple.preference.notifications",
    ),
}


def needed(env: Env, name: str | None = None) -> list[Grant]:
    who = _grantee(env)
    return [replace(GRANTS[key], how=GRANTS[key].how.format(who=who)) for key in ([name] if name else GRANTS)]


def _grantee(env: Env) -> str:
    """macOS gives a grant to the app that started a process, or to the program itself if launchd did."""
    seat = seats.of(os.getpid())
    apps = (re.search(r"([^/]+)\.app/", host.name) for host in (seat.hosts if seat else ()))
    app = next((found[1] for found in apps if found), env.get("TERM_PROGRAM", "your terminal"))
    return f"{app} (for aan in a terminal) or {os.path.realpath(sys.executable)} (for the login service)"


def show(env: Env, grant: Grant) -> None:
    commands.run(env, "open", grant.link)

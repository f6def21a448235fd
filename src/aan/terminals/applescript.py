"""Talks to macOS apps. A script is fixed text, and values reach it only as its arguments."""

import re

from aan.errors import AanError
from aan.terminals import commands
from aan.terminals.protocol import Env
from aan.terminals.seats import Seat

CONSENT_WAIT = 30.0
"""The first script for an app waits while macOS asks the person."""


def tell(env: Env, bundle: str, body: str, *arguments: str, start: bool = False) -> str:
    """Run `body` in the app, where `argv` holds the arguments. An app that is not running says nothing."""
    app = f'application id "{bundle}"'
    guard = "" if start else f'if {app} is not running then return ""\n'
    script = f"on run argv\n{guard}tell {app}\n{body.strip()}\nend tell\nend run"
    try:
        said = commands.run(env, "osascript", "-e", script, "--", *arguments, seconds=CONSENT_WAIT)
    except AanError as error:
        if "(-1743)" in str(error):
            message = "macOS does not let aan control this terminal. Run `aan permissions automation`."
            raise AanError(message, "not_permitted") from None
        raise
    return said.removesuffix("\n")


def must(said: str, app: str) -> None:
    if said != "ok":
        raise AanError(f"The {app} tab has just closed.", "stale_pane")


def front_app(env: Env) -> tuple[str, int]:
    """Its bundle id and pid. Launch Services needs no consent, and answers ten times sooner than a script."""
    front = commands.run(env, "lsappinfo", "front").strip()
    info = commands.run(env, "lsappinfo", "info", "-only", "bundleid", "-only", "pid", front)
    bundle = re.search(r'(?:"CFBundleIdentifier"|bundleID)\s*=\s*"([^"]*)"', info)
    pid = re.search(r'pid"?\s*=\s*(\d+)', info)
    return bundle[1] if bundle else "", int(pid[1]) if pid else 0


def is_front(bundle: str, env: Env, seat: Seat) -> bool:
    return front_app(env)[0] == bundle

"""Opens a session in a desktop app, and a task's page in the browser. A link is checked before it is used."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from aan.errors import AanError
from aan.system import programs
from aan.terminals import commands
from aan.terminals.protocol import Env

ZCODE_SEARCH = "zcode://search"
"""Not a real link: no link opens a ZCode task, so its title is searched for."""
_ID = "[0-9A-Za-z][0-9A-Za-z_-]{0,127}"
_APPS = {
    rf"claude://code/continue\?session=local_{_ID}": "Claude Desktop",
    rf"codex://threads/{_ID}": "Codex Desktop",
    rf"vscode://anthropic\.claude-code/open\?session={_ID}": "VS Code",
    rf"vscode://openai\.chatgpt/local/{_ID}": "VS Code",
}


def app_of(link: str) -> str:
    """Only these exact forms are opened. The same schemes have links that import, sign in or install."""
    if app := next((name for pattern, name in _APPS.items() if re.fullmatch(pattern, link)), None):
        return app
    raise AanError(f"{link[:200]!r} is not a link that aan opens.", "invalid_link")


def site_of(link: str) -> str:
    try:
        host = urlsplit(link).hostname if re.fullmatch(r'https://[^\s"<>\\^`|\x00-\x1f\x7f]+', link) else None
    except ValueError:
        host = None
    if not host:
        raise AanError(f"{link[:200]!r} is not an https link.", "invalid_link")
    return host


def opener(env: Env, link: str) -> Callable[[], object]:
    """Raises if nothing on this machine would take the link."""
    scheme = link.partition(":")[0]
    if sys.platform == "win32":
        return partial(_start_file, link)
    if sys.platform == "darwin":
        return partial(commands.run, env, "open", link)
    if "WSL_DISTRO_NAME" in env and (rundll := programs.find("rundll32.exe", env)):
        return partial(commands.run, env, rundll, "url.dll,FileProtocolHandler", link)
    if not (env.get("DISPLAY") or env.get("WAYLAND_DISPLAY")):
        raise AanError("There is no desktop here to open its link on.", "no_desktop")
    commands.locate(env, "xdg-open")
    # xdg-open hands a scheme that no app has to the browser, and reports success.
    if (
        scheme != "https"
        and not commands.run(env, "xdg-mime", "query", "default", f"x-scheme-handler/{scheme}").strip()
    ):
        raise AanError(f"No app on this machine opens {scheme}:// links.", "no_app")
    return partial(commands.start, env, "xdg-open", link, patience=1.0)


def _start_file(link: str) -> None:
    try:
        getattr(os, "startfile")(link)  # noqa: B009 - only Windows has it
    except OSError as error:
        raise AanError(f"Windows could not open the link: {error}.", "no_app") from None

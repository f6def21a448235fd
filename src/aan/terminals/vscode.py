"""VS Code and its forks. Without an extension, only the window of a workspace can be raised."""

import os
import sys
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Struct
lazy import psutil

from aan.terminals import commands
from aan.terminals.protocol import Env, Pane, Terminal
from aan.terminals.seats import Seat

_EDITORS = (
    ("cursor", "Cursor", "Cursor"),
    ("windsurf", "Windsurf", "Windsurf"),
    ("codium", "VSCodium", "VSCodium"),
    ("code-insiders", "VS Code Insiders", "Code - Insiders"),
    ("code", "VS Code", "Code"),
)
"""The program, the name, and the folder of settings. They all say `TERM_PROGRAM=vscode`."""


class _Folder(Struct, rename="camel"):
    folder_uri: str


class _Open(Struct):
    folders: list[_Folder] = []


class _Storage(Struct, rename="camel"):
    backup_workspaces: _Open | None = None


def find(env: Env, seat: Seat) -> Pane | None:
    # On Windows no tty marks where the terminal starts, so any ancestor may be the editor.
    hosts = [host.name for host in (seat.hosts[:1] if seat.tty else seat.hosts)]
    names = [name.rpartition("/")[2].lower().replace(" - ", "-").removeprefix("vs") for name in hosts]
    editor = next((one for name in names for one in _EDITORS if name.startswith(one[0])), None)
    if not editor:
        return None
    program, label, settings = editor
    try:
        here = Path(psutil.Process(seat.job.pid).cwd())
    except psutil.Error:
        return None
    # Given a folder that no window has open, the editor would open a new window instead.
    holding = [folder for folder in _open_folders(env, settings) if here.is_relative_to(folder.resolve())]
    if not holding:
        return None
    folder = max(holding, key=lambda path: len(path.parts))
    if bundle := next((name.partition(".app/")[0] + ".app" for name in hosts if ".app/" in name), ""):
        focus = partial(commands.run, env, "open", "-a", bundle, str(folder))
    else:
        words = commands.batch_safe(commands.locate(env, program), [str(folder)])
        focus = partial(commands.run, env, *words, seconds=20)
    return Pane(f"the {label} window of {folder.name}", focus, exact=False)


def _open_folders(env: Env, settings: str) -> list[Path]:
    """The editor lists the folder of each open window, to restore them after a crash."""
    home = env.get("HOME", "")
    roots = {"darwin": f"{home}/Library/Application Support", "win32": env.get("APPDATA", "")}
    root = roots.get(sys.platform) or env.get("XDG_CONFIG_HOME") or f"{home}/.config"
    try:
        data = Path(root, settings, "User", "globalStorage", "storage.json").read_bytes()
        opened = msgspec.json.decode(data, type=_Storage).backup_workspaces or _Open()
        urls = [urlsplit(folder.folder_uri) for folder in opened.folders]
    except OSError, ValueError:
        return []
    paths = [unquote(url.path) for url in urls if url.scheme == "file"]
    return [Path(path.lstrip("/") if os.name == "nt" else path) for path in paths]


TERMINAL = Terminal("VS Code, Cursor", "built from documentation, not run", find, reach="window")

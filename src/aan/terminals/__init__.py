"""Terminals, multiplexers and desktops. Every ingest imports this, so each back end is imported on use."""

import importlib
import os
from collections.abc import Mapping

from aan.core.observations import Place
from aan.errors import AanError
lazy from aan.terminals.protocol import Desktop, Terminal
lazy from aan.terminals.route import innermost

TERMINALS = {
    "tmux": ("TMUX_PANE",),  # people unset TMUX, to attach from inside tmux
    "zellij": ("ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID"),
    "iterm": ("TERM_PROGRAM=iTerm.app",),
    "apple_terminal": ("TERM_PROGRAM=Apple_Terminal",),
    "ghostty": ("TERM_PROGRAM=ghostty",),
    "wezterm": ("TERM_PROGRAM=WezTerm", "WEZTERM_PANE"),
    "vscode": ("TERM_PROGRAM=vscode",),
    "kitty": ("KITTY_WINDOW_ID", "KITTY_LISTEN_ON"),
    "windows_terminal": ("WT_SESSION",),
}
"""Each module, with the variables that suggest it. `NAME=value` asks for that value."""
DESKTOPS = {
    "sway": ("SWAYSOCK",),
    "hyprland": ("HYPRLAND_INSTANCE_SIGNATURE",),
    "kde": ("XDG_CURRENT_DESKTOP=KDE", "WAYLAND_DISPLAY"),
    "gnome": ("XDG_CURRENT_DESKTOP=GNOME", "WAYLAND_DISPLAY"),
    "macos": ("PLATFORM=darwin",),
    "win32": ("PLATFORM=win32",),
    "x11": ("DISPLAY",),
}
"""The same for what owns the windows. `sys.platform` counts as the variable `PLATFORM`."""
DISPLAY_HINTS = (
    "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "SWAYSOCK", "HYPRLAND_INSTANCE_SIGNATURE",
    "XDG_CURRENT_DESKTOP",
)  # fmt: skip
HINTS: tuple[str, ...] = (
    "TMUX", "TMUX_PANE", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "ZELLIJ_SOCKET_DIR", "KITTY_WINDOW_ID",
    "KITTY_LISTEN_ON", "WEZTERM_PANE", "WEZTERM_UNIX_SOCKET", "ITERM_SESSION_ID", "GHOSTTY_SURFACE_ID",
    "WT_SESSION", "TERM_PROGRAM", "VTE_VERSION", "WINDOWID", "SSH_TTY", *DISPLAY_HINTS,
)  # fmt: skip
"""The variables that say which terminal a process is in. Nothing else of its environment is kept."""


def terminal(name: str) -> Terminal:
    found: Terminal = importlib.import_module(f"aan.terminals.{name}").TERMINAL
    return found


def desktop(name: str) -> Desktop:
    found: Desktop = importlib.import_module(f"aan.terminals.desktops.{name}").DESKTOP
    return found


def suggested(table: Mapping[str, tuple[str, ...]], hints: Mapping[str, str]) -> list[str]:
    """The entries whose variables are all there. Variables leak into nested programs: it proves nothing."""

    def holds(sign: str) -> bool:
        name, _, value = sign.partition("=")
        return value in hints.get(name, "").split(":") if value else bool(hints.get(name))

    return [name for name, signs in table.items() if all(map(holds, signs))]


def title(place: Place, env: Mapping[str, str] | None = None) -> str | None:
    """The title of the pane that the process is in. None if it cannot be read."""
    try:
        return innermost(os.environ if env is None else env, place).title()
    except AanError:
        return None

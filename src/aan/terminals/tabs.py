"""Runs a command in a new tab of the person's terminal, or else in a new window."""

import json
import os
import secrets
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
lazy import psutil

from aan import terminals
from aan.errors import AanError
from aan.system import files, processes, programs
from aan.terminals import commands, route, seats, starter, windows
from aan.terminals.protocol import Env, Opener

START_WAIT = 20.0
"""Seconds for a terminal to open and for the shell's start-up files to run."""
_EMULATORS = {
    "xdg-terminal-exec": (),
    "x-terminal-emulator": ("-e",),
    "ptyxis": ("--",),
    "gnome-terminal": ("--",),
    "konsole": ("-e",),
    "xfce4-terminal": ("-x",),
    "ghostty": ("-e",),
    "kitty": (),
    "wezterm": ("start", "--"),
    "alacritty": ("-e",),
    "foot": (),
    "xterm": ("-e",),
}
"""What comes between each program and a command."""


class Order(Struct, frozen=True):
    command: list[str]
    folder: str
    variables: dict[str, str] = {}
    """An empty one is taken away."""
    path: str = ""
    """Folders to put at the end of the PATH."""


class Tab(Struct, frozen=True):
    name: str
    opener: Opener


def choose(env: Env, near: Sequence[Env]) -> Tab:
    """The first terminal that can open one. `near` holds the hints of those that the person uses."""
    if tab := next(_candidates(env, near), None):
        return tab
    raise AanError("There is no terminal in which aan can open a tab.", "no_terminal_to_open")


def start(env: Env, tab: Tab, order: Order, tickets: Path) -> None:
    """Wait until the command is running, and bring its tab to the front."""
    for old in tickets.glob("*"):
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - 3600:
                old.unlink()
    ticket = tickets / secrets.token_hex(8)
    # Unlike msgspec, this can write a folder's name that is not valid UTF-8.
    files.write_text(ticket, json.dumps({name: getattr(order, name) for name in order.__struct_fields__}))
    try:
        tab.opener([_console_python(), "-I", "-S", starter.__file__, str(ticket)])
        commands.soon(lambda: not ticket.exists(), START_WAIT)
    finally:
        ticket.unlink(missing_ok=True)
    if not (claim := next(tickets.glob(f"{ticket.name}.*"), None)):
        message = f"Nothing had started in {tab.name} after {START_WAIT:.0f} seconds."
        raise AanError(f"{message} Does your shell start another program, such as tmux?", "tab_not_started")
    claim.unlink()
    pid = int(claim.suffix[1:])
    commands.soon(partial(_has_handed_over, pid), 2)
    if seat := seats.of(pid, route.place_of(pid).hints):
        with suppress(AanError):  # it is running either way
            route.follow(route.plan_from(env, seat))


def _has_handed_over(pid: int) -> bool:
    """From then on, a second click finds the command among the processes."""
    try:
        return bool(psutil.Process(pid).children()) or not processes.start_of(pid)
    except psutil.Error:
        return True


def python() -> list[str]:
    """Runs a module of aan. -P keeps a project's own files from being imported in its place."""
    return [_console_python(), "-P", "-m"]


def _console_python() -> str:
    """A login service on Windows runs under the Python that has no console."""
    return sys.executable.replace("pythonw.exe", "python.exe")


def _candidates(env: Env, near: Sequence[Env]) -> Iterator[Tab]:
    shown = next((hints for hints in near if hints.get("DISPLAY") or hints.get("WAYLAND_DISPLAY")), {})
    # A new window must not take itself for part of this terminal, or inherit the service's secrets.
    outside = {
        name: value
        for name, value in windows.display(env, shown).items()
        if name in terminals.DISPLAY_HINTS
        or not (name in terminals.HINTS or name.startswith(("AAN_", "ZELLIJ")))
    }
    if chosen := env.get("AAN_TERMINAL", "").strip():
        try:
            program, *words = shlex.split(chosen, posix=sys.platform != "win32")
        except ValueError as error:
            raise AanError(f"AAN_TERMINAL is not a command: {error}.", "invalid_settings") from None
        yield _window(outside, commands.locate(env, program.strip('"')), words or None)
    named = [(name, hints) for hints in near for name in terminals.suggested(terminals.TERMINALS, hints)]
    system = {"darwin": "apple_terminal", "win32": "windows_terminal"}.get(sys.platform)
    for name, hints in [*named, ("tmux", {}), *([(system, {})] if system else [])]:
        terminal = terminals.terminal(name)
        with suppress(AanError):
            if terminal.opener:
                yield Tab(f"a new {terminal.label} tab", terminal.opener(env, hints))
    if sys.platform == "win32":
        yield _window(outside, commands.locate(env, "conhost"), [])
    if outside.get("DISPLAY") or outside.get("WAYLAND_DISPLAY"):
        for name in filter(None, (env.get("TERMINAL"), *_EMULATORS)):
            if (path := programs.find(name, env)) and (name != "foot" or "WAYLAND_DISPLAY" in outside):
                yield _window(outside, path, None)


def _window(env: Env, program: str, words: Sequence[str] | None) -> Tab:
    name = os.path.basename(program)
    start = partial(
        commands.start, env, program, *(_EMULATORS.get(name, ("-e",)) if words is None else words)
    )
    return Tab("a new terminal window", lambda command: start(*command, patience=0.3))

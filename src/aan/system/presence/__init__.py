"""Asks the system how long ago the person last gave input, and whether the screen is locked."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import Struct

from aan.system import programs

TIMEOUT = 2.0


class Reading(Struct, frozen=True):
    source: str
    idle: float | None = None
    """Seconds. None if this source does not know."""
    locked: bool = False


def read(
    env: Mapping[str, str], terminals: Sequence[Mapping[str, str]], now: float, platform: str = sys.platform
) -> list[Reading]:
    """One for each source that answers. `terminals` are the agents' variables; `now` is the system's time."""
    if platform == "darwin":
        from aan.system.presence.macos import readings
    elif platform == "win32":
        from aan.system.presence.windows import readings
    else:
        from aan.system.presence.linux import readings
    return [*readings(env, now), *_terminals(env, [env, *terminals], now)]


def tty_idle(tty: str, now: float) -> float | None:
    """A terminal's access time moves when its input is read. Linux moves it in steps of 8 s."""
    with suppress(OSError):
        return max(0.0, now - os.stat(tty).st_atime)
    return None


def ask(env: Mapping[str, str], program: str, *words: str) -> str:
    """What a program prints. Empty if it is missing, fails or hangs: presence is then unknown."""
    if path := programs.find(program, env):
        with suppress(OSError, subprocess.SubprocessError):
            command = [path, *words]
            done = subprocess.run(
                command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=True
            )
            return done.stdout.decode("utf-8", "replace")
    return ""


def _terminals(
    env: Mapping[str, str], terminals: Sequence[Mapping[str, str]], now: float
) -> Iterator[Reading]:
    """With no client attached, tmux says nothing: the person may be in any other terminal."""
    for socket in {found["TMUX"].rsplit(",", 2)[0] for found in terminals if found.get("TMUX")}:
        listed = ask(env, "tmux", "-S", socket, "list-clients", "-F", "#{client_activity}")
        if times := [int(word) for word in listed.split() if word.isdecimal()]:
            yield Reading("tmux", max(0.0, now - max(times)))
    # Inside tmux the variable is that of a login that may be long gone.
    for tty in {found["SSH_TTY"] for found in terminals if found.get("SSH_TTY") and not found.get("TMUX")}:
        if (idle := tty_idle(tty, now)) is not None:
            yield Reading("ssh", idle)

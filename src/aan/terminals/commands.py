"""Runs the programs that control terminals and windows. No shell is involved."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping

import msgspec

from aan.errors import AanError
from aan.system import programs

TIMEOUT = 5.0
_NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""On Windows, a program that the login service runs would flash a console."""


def locate(env: Mapping[str, str], program: str) -> str:
    if path := programs.find(program, env):
        return path
    raise AanError(f"{program} is not installed, or is not on the PATH.", "program_missing")


def run(env: Mapping[str, str], program: str, *words: str, seconds: float = TIMEOUT) -> str:
    """What it prints."""
    command = [locate(env, program), *words]
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            creationflags=_NO_CONSOLE,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise AanError(f"{program} gave no answer in {seconds:.0f} seconds.", "terminal_silent") from None
    except (OSError, ValueError) as error:
        raise AanError(f"{program} could not be run: {error}.", "terminal_failed") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).decode("utf-8", "replace").split())[:300].rstrip(".")
        raise AanError(f"{program} failed: {said or f'exit status {done.returncode}'}.", "terminal_failed")
    return done.stdout.decode("utf-8", "replace")


def start(env: Mapping[str, str], program: str, *words: str, patience: float = 0.0) -> None:
    """For a program that may live on as a window. It fails only if it gives up within `patience` seconds."""
    quiet = subprocess.DEVNULL
    try:
        child = subprocess.Popen(
            [locate(env, program), *words],
            env=env,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=sys.platform != "win32",
        )
    except (OSError, ValueError) as error:
        raise AanError(f"{program} could not be run: {error}.", "terminal_failed") from None
    reaper = threading.Thread(target=child.wait, daemon=True)
    reaper.start()
    reaper.join(patience)
    if child.returncode:
        raise AanError(f"{program} failed: exit status {child.returncode}.", "terminal_failed")


def parse[T](text: str | bytes, shape: type[T], program: str) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise AanError(
            f"{program} gave an answer that aan cannot read: {error}.", "terminal_failed"
        ) from None


def soon(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def batch_safe(program: str, words: list[str]) -> list[str]:
    """The whole command, unless cmd.exe would read part of it as its own syntax. No quoting prevents that."""
    if program.lower().endswith((".cmd", ".bat", "cmd.exe")):
        for word in words:
            if set(word) & set('"%!^&|<>\r\n'):
                raise AanError(f"{word!r} cannot be passed safely through cmd.exe.", "unsafe_argument")
    return [program, *words]

"""What a system's service manager provides, and the one way that its program is run."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from aan.context import Context
from aan.core.checks import Proof
from aan.errors import AanError
from aan.system import programs

MARK = "Written by `aan service install`"
"""In every file that aan writes, so that it never replaces or removes someone else's."""


class Job(Struct, frozen=True):
    """What to start."""

    arguments: list[str]
    """Of `aan`."""
    variables: dict[str, str]
    """Those that say where the settings are. The settings hold the rest."""
    log: str

    def logged_command(self, python: str = sys.executable) -> list[str]:
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        return [python, "-P", "-m", "aan.service.login.entry", self.log, *variables, "--", *self.arguments]


class Manager(Protocol):
    NAME: str
    PROOF: Proof

    def path(self, ctx: Context) -> Path: ...

    def definition(self, ctx: Context, job: Job) -> bytes: ...

    def start(self, ctx: Context) -> None:
        """Register the file, and start the service anew."""

    def stop(self, ctx: Context) -> None:
        """Stop the service and take it off the register, if it is there."""

    def log_hint(self, ctx: Context) -> str: ...


def log_path(ctx: Context) -> str:
    return os.path.join(ctx.paths.state, "service.log")


def call(env: Mapping[str, str], program: str, *arguments: str, check: bool = True) -> bool:
    """Whether it succeeded. With `check`, a failure raises."""
    instead = "Have your own supervisor run `aan serve` instead."
    if not (found := programs.find(program, env)):
        raise AanError(f"There is no {program} here. {instead}", "no_service_manager")
    shown = " ".join([program, *arguments])
    try:
        done = subprocess.run(
            [found, *arguments],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        raise AanError(f"`{shown}` did not finish in a minute.", "service_manager_failed") from None
    if check and done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[:300].rstrip(".") or f"exit {done.returncode}"
        fix = f"Try it from a login session, without sudo. Or: {instead.lower()}"
        raise AanError(f"`{shown}` failed: {said}. {fix}", "service_manager_failed")
    return not done.returncode

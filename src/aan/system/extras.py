"""Optional libraries. aan is on no package index, so a hint adds them to the installation that is running."""

import importlib.util
import sys
from pathlib import Path

from aan.errors import AanError
from aan.system.shell import command_line

_EXTRAS = {"desktop": ("PySide6", "PySide6-Essentials"), "nats": ("nats", "nats-py[nkeys]")}
"""The module that each provides, and its package."""


def require(extra: str, needed_by: str) -> None:
    module, package = _EXTRAS[extra]
    if not importlib.util.find_spec(module):
        message = f"{needed_by} needs the `{extra}` extra. Add it with:\n  {command_line(_adding(package))}"
        raise AanError(message, "extra_missing")


def _adding(package: str) -> list[str]:
    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").exists():
        return ["pipx", "inject", environment.name, package]
    settings = environment / "pyvenv.cfg"
    if settings.exists() and b"\nuv = " in settings.read_bytes():  # uv puts no pip in its environments
        return ["uv", "pip", "install", "--python", sys.executable, package]
    return [sys.executable, "-m", "pip", "install", package]

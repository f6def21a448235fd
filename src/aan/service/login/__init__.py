"""Starts the service at login, through the system's own manager. Only `aan service install` does it."""

import importlib
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
from aan.service.login.protocol import MARK, Job, Manager, log_path
lazy from aan.service.main import running_port

MANAGERS = {"linux": "systemd", "darwin": "launchd", "win32": "windows"}
START_SECONDS = 10.0
_LOG_BYTES = 1024 * 1024


def manager(platform: str = sys.platform) -> Manager:
    if platform not in MANAGERS:
        message = f"aan knows no service manager on {platform}. Have your own supervisor run `aan serve`."
        raise AanError(message, "no_service_manager")
    found: Manager = importlib.import_module(f"aan.service.login.{MANAGERS[platform]}")
    return found


def definition(ctx: Context, system: Manager) -> bytes:
    moved = ["--db", ctx.paths.database] if ctx.paths.state != ctx.paths.shared_state else []
    folders = {n: ctx.variables[n] for n in ("XDG_CONFIG_HOME", "XDG_STATE_HOME") if ctx.variables.get(n)}
    return system.definition(ctx, Job([*moved, "serve"], folders, log_path(ctx)))


def install(ctx: Context, system: Manager) -> Path:
    """Doing it again restarts the service. If the manager refuses, the file is as it was before."""
    if {"archive-v0", "environments-v2"} & set(Path(sys.prefix).parts) or "pipx/.cache" in sys.prefix:
        raise AanError(
            "This aan runs from a cache that may be emptied. Install it with `uv tool install` or"
            " `pipx install` first.",
            "temporary_installation",
        )
    path = system.path(ctx)
    before, text = _ours(path), definition(ctx, system)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text)
    path.chmod(0o644)  # launchd refuses a file that its group can write
    try:
        system.start(ctx)
    except AanError:
        if before:
            path.write_bytes(before)
        else:
            with suppress(AanError):
                system.stop(ctx)
            path.unlink(missing_ok=True)
        raise
    return path


def uninstall(ctx: Context, system: Manager) -> bool:
    """False if it was not installed. Settings and history stay."""
    path = system.path(ctx)
    if not _ours(path):
        return False
    system.stop(ctx)
    path.unlink(missing_ok=True)
    return True


def wait_for_start(ctx: Context) -> int | None:
    """The service's port, or None if it has not come up in time."""
    deadline = time.monotonic() + START_SECONDS
    while not (port := running_port(ctx)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return port


def checks(ctx: Context) -> list[Check]:
    try:
        system = manager()
        if not _ours(system.path(ctx)):
            return []
    except AanError:
        return []
    if running_port(ctx):
        return [Check("Login service", "ok", f"Installed for {system.NAME}.")]
    fix = f"Run `aan service install` again. Its log: {system.log_hint(ctx)}"
    return [Check("Login service", "warning", f"Installed for {system.NAME}, but not running.", fix)]


def prune(ctx: Context) -> None:
    """In place, because the service holds its log open."""
    with suppress(FileNotFoundError), open(log_path(ctx), "r+b") as log:
        if log.seek(0, os.SEEK_END) > _LOG_BYTES:
            log.seek(-_LOG_BYTES // 4, os.SEEK_END)
            newest = log.read().partition(b"\n")[2]
            log.seek(0)
            log.write(newest)
            log.truncate()


def _ours(path: Path) -> bytes | None:
    """The file's content, or None if there is none. Raises if aan did not write it."""
    if not path.exists():
        return None
    data = path.read_bytes()
    if MARK.encode() not in data.replace(b"\0", b""):  # Task Scheduler's file is UTF-16
        raise AanError(f"aan did not write {path}, so it was left alone. Move it away first.", "foreign_file")
    return data

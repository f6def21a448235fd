"""A launchd agent."""

import os
import plistlib
import sys
import time
from pathlib import Path

from aan.context import Context
from aan.core.checks import Proof
from aan.service.login.protocol import MARK, Job, call, log_path

NAME = "launchd"
PROOF: Proof = "built from documentation, not run"
LABEL = "local.aan"
_EXIT_SECONDS = 10


def path(ctx: Context) -> Path:
    return Path(ctx.paths.home, "Library", "LaunchAgents", f"{LABEL}.plist")


def definition(ctx: Context, job: Job) -> bytes:
    agent = {
        "Label": LABEL,
        "ProgramArguments": job.logged_command(),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": _EXIT_SECONDS,
        "ProcessType": "Interactive",  # anything else is throttled, and notices come late
        "LimitLoadToSessionType": "Aqua",
        "AbandonProcessGroup": True,  # terminals that were opened from the inbox outlive the service
    }
    return plistlib.dumps(agent).replace(b"<plist", f"<!-- {MARK}. -->\n<plist".encode(), 1)


def start(ctx: Context) -> None:
    stop(ctx)
    call(ctx.env, "launchctl", "enable", f"{_domain()}/{LABEL}")  # a disabled label cannot be loaded
    call(ctx.env, "launchctl", "bootstrap", _domain(), str(path(ctx)))


def stop(ctx: Context) -> None:
    """`bootout` returns before the job is gone, and until then `bootstrap` fails with error 5."""
    service = f"{_domain()}/{LABEL}"
    call(ctx.env, "launchctl", "bootout", service, check=False)
    deadline = time.monotonic() + _EXIT_SECONDS + 2
    while call(ctx.env, "launchctl", "print", service, check=False):
        if time.monotonic() > deadline:
            call(ctx.env, "launchctl", "bootout", service)
            return
        time.sleep(0.1)


def log_hint(ctx: Context) -> str:
    return log_path(ctx)


def _domain() -> str:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no user ids")
    return f"gui/{os.getuid()}"

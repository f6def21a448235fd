"""A systemd user unit."""

import re
import sys
from pathlib import Path

from aan.context import Context
from aan.core.checks import Proof
from aan.service.login.protocol import MARK, Job, call

NAME = "systemd"
PROOF: Proof = "built from documentation, not run"
UNIT = "aan.service"
_DESKTOP = "graphical-session.target"


def path(ctx: Context) -> Path:
    return Path(ctx.paths.config_folder).parent / "systemd" / "user" / UNIT


def definition(ctx: Context, job: Job) -> bytes:
    # A unit sees the screen only if it starts after the desktop has given systemd its variables.
    # Plain window managers never do, so there the unit carries them itself.
    with_desktop = _systemctl(ctx, "is-active", "--quiet", _DESKTOP, check=False)
    variables = dict(job.variables)
    if not with_desktop and "SSH_CONNECTION" not in ctx.variables:
        screen = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")
        variables |= {name: ctx.variables[name] for name in screen if ctx.variables.get(name)}
    command = [sys.executable, "-P", "-m", "aan", *job.arguments]
    if re.search(r"""["'\\]""", command[0]):  # systemd refuses these in a program's path
        command.insert(0, "/usr/bin/env")
    command[0] = f":{command[0]}"  # no $VARIABLE is expanded
    lines = [
        f"# {MARK}.",
        "[Unit]",
        "Description=Agent Attention Notifier",
        *([f"After={_DESKTOP}", f"PartOf={_DESKTOP}"] if with_desktop else []),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(_quote, command))}",
        *(f"Environment={_quote(f'{name}={value}')}" for name, value in variables.items()),
        "SyslogIdentifier=aan",
        "Restart=on-failure",
        "RestartSec=10",
        "# Terminals and agents that were opened from the inbox outlive the service.",
        "KillMode=process",
        "",
        "[Install]",
        f"WantedBy={_DESKTOP if with_desktop else 'default.target'}",
    ]
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")


def start(ctx: Context) -> None:
    _systemctl(ctx, "daemon-reload")
    _systemctl(ctx, "disable", UNIT, check=False)  # an earlier install may have chosen the other target
    _systemctl(ctx, "enable", str(path(ctx)))  # by path: systemd may not share this XDG_CONFIG_HOME
    _systemctl(ctx, "restart", UNIT)


def stop(ctx: Context) -> None:
    if not _systemctl(ctx, "disable", "--now", UNIT, check=False):
        _systemctl(ctx, "daemon-reload")  # it raises if systemd cannot be reached at all


def log_hint(ctx: Context) -> str:
    return f"journalctl --user -u {UNIT}"


def _systemctl(ctx: Context, *arguments: str, check: bool = True) -> bool:
    return call(ctx.env, "systemctl", "--user", *arguments, check=check)


def _quote(word: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'

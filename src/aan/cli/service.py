"""aan service"""

import sys
from contextlib import redirect_stdout

import click

from aan.cli import output
from aan.context import Context
from aan.core.checks import Check
lazy from aan.cli.up import choose_desktop
lazy from aan.inbox import setup
lazy from aan.reach import enrolment
lazy from aan.service import login
lazy from aan.system import config


@click.group("service")
def command() -> None:
    """Start the service at login, or stop doing so."""


@command.command("install")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="Save this port in the settings.")
@click.option("--dry-run", is_flag=True, help="Print the file that would be installed.")
@output.json_option
@click.pass_obj
def install(ctx: Context, port: int | None, dry_run: bool, as_json: bool) -> None:
    """Start it now and at every login: launchd, systemd or Task Scheduler."""
    system = login.manager()
    if dry_run:
        text = login.definition(ctx, system).decode(
            "utf-16" if sys.platform == "win32" else "utf-8", "replace"
        )
        if as_json:
            output.json({"manager": system.NAME, "path": str(system.path(ctx)), "text": text})
        else:
            output.line(f"{system.path(ctx)}\n\n{text}")
        return
    setup.save_environment(ctx)
    found = enrolment.keep_environment(ctx)
    if port is not None:
        config.update(ctx.paths.config, {("port",): port})
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        choose_desktop(ctx)
    path = login.install(ctx, system)
    running = login.wait_for_start(ctx)
    shown = output.home_relative(str(path), ctx.paths.home)
    found.append(Check("Login service", "ok", f"Installed for {system.NAME}: {shown}"))
    if running:
        found.append(Check("Service", "ok", f"Running on 127.0.0.1:{running}. `aan up` opens the inbox."))
    else:
        found.append(
            Check("Service", "warning", "It has not started yet.", f"Its log: {system.log_hint(ctx)}")
        )
    if system.NAME == "systemd" and "SSH_CONNECTION" in ctx.variables:
        fix = "`loginctl enable-linger` keeps it running."
        found.append(Check("Logout", "note", "systemd stops it when your last session ends.", fix))
    if as_json:
        output.json({"manager": system.NAME, "path": str(path), "port": running, "checks": found})
    else:
        output.checks(found)


@command.command("uninstall")
@output.json_option
@click.pass_obj
def uninstall(ctx: Context, as_json: bool) -> None:
    """Stop it, and no longer start it at login. Settings and history stay."""
    removed = login.uninstall(ctx, login.manager())
    if as_json:
        output.json({"removed": removed})
    else:
        output.line(
            "The login service is stopped and removed." if removed else "No login service is installed."
        )

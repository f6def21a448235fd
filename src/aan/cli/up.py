"""aan up"""

import sys
import threading
lazy import webbrowser

import click

from aan.cli import output
from aan.cli.serve import port_option, serve
from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
lazy from aan.channels import desktop
lazy from aan.cli.setup import show_plan, show_result
lazy from aan.delivery import sending
lazy from aan.inbox import setup
lazy from aan.service.main import running_port
lazy from aan.system import config
lazy from aan.web import access


@click.command("up")
@click.option("--yes", "-y", is_flag=True, help="Set up without asking.")
@click.option("--no-open", is_flag=True, help="Do not open the inbox in a browser.")
@port_option
@click.pass_obj
def command(ctx: Context, yes: bool, no_open: bool, port: int | None) -> None:
    """Set up your agents, run the service, and open the inbox."""
    _set_up(ctx, yes)
    choose_desktop(ctx)
    if running := running_port(ctx):
        output.line("The service is running already.")
        show_page(ctx, running, no_open)
        return

    def ready(port: int) -> None:
        show_page(ctx, port, no_open)
        output.line("Watching your agents. Ctrl-C stops it; `aan service install` starts it at login.")

    serve(ctx, port, ready)


def choose_desktop(ctx: Context) -> None:
    """Where no channel is chosen yet and there is a desktop, use it, and prove it with a test notice."""
    if ctx.settings.channels or ctx.env.get("AAN_CHANNELS"):
        return
    if not desktop.available(ctx.env):
        fix = "`aan channel add` sends them to your phone or email."
        output.checks([Check("Notices", "note", "There is no desktop here, so they are printed.", fix)])
        return
    try:
        sending.send_test(ctx, "desktop")
    except AanError as error:
        output.checks(
            [Check("Notices", "warning", f"The desktop refused a test, so they are printed. {error}")]
        )
        return
    config.update(ctx.paths.config, {("channels",): ["desktop"]})
    output.checks([Check("Notices", "ok", "They go to your desktop. A test notice is on its way.")])


def show_page(ctx: Context, port: int, no_open: bool) -> None:
    output.line(f"Inbox: {access.login_url(ctx, port)}")
    # With no screen, `webbrowser` would start a text browser on top of this terminal.
    screen = sys.platform != "linux" or any(map(ctx.env.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if screen and not no_open:
        opener = threading.Thread(target=webbrowser.open, args=(access.login_url(ctx, port),), daemon=True)
        opener.start()  # some browsers' commands do not return until the browser closes
        opener.join(3)


def _set_up(ctx: Context, yes: bool) -> None:
    steps = setup.plan_start(ctx)
    if any(step.edits for step in steps) and not yes:
        show_plan(ctx, steps)
        output.line(
            "The observers only watch. `aan setup --dry-run` shows every line, and `--remove` undoes it."
        )
        try:
            agreed = click.confirm("Make these changes?", default=True)
        except click.Abort:
            raise AanError(
                "Nothing was changed. To set up without a question, add --yes.", "not_confirmed"
            ) from None
        if not agreed:
            output.line("Nothing was changed. aan will see only what the agents' own files show.")
            return
    steps = setup.apply(ctx, steps)
    if steps or not setup.found(ctx):
        show_result(ctx, steps)
    for step in steps:
        if step.error:
            output.line(f"aan: {step.error}", err=True)

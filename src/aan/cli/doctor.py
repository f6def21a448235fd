"""aan doctor"""

import click

from aan.cli import output
from aan.context import Context
lazy from aan.diagnosis.examine import examine


@click.command("doctor")
@output.json_option
@click.pass_obj
def command(ctx: Context, as_json: bool) -> None:
    """Check every part, and name the fix for each fault.

    It runs the installed hooks for real, and exits 1 if it finds an error. A warning leaves it at 0.
    """
    checks = examine(ctx)
    errors = [check for check in checks if check.level == "error"]
    if as_json:
        output.json({"ok": not errors, "checks": checks})
    else:
        output.checks(checks)
        if errors:
            output.line(f"aan: to fix: {', '.join(dict.fromkeys(check.name for check in errors))}.", err=True)
    raise SystemExit(1 if errors else 0)

"""aan report"""

import gc
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from aan.cli import output
from aan.context import Context
from aan.errors import AanError
lazy from aan.cli.report_view import View
lazy from aan.usage import days, documents, ledger, report
lazy from aan.usage.documents import Split
lazy from aan.usage.records import By, Report


@click.command("report")
@click.option("--by", type=click.Choice(["day", "week", "month"]), help="A table with a row for each.")
@click.option("--split", type=click.Choice(["agent", "model", "project"]), help="Break each row down.")
@click.option("--date", "on", metavar="DAY", help="One day's sessions, with a timeline.")
@click.option("--since", metavar="DAY", help="The first day. By default, the report covers 182.")
@click.option("--until", metavar="DAY", help="The last day. By default, today.")
@click.option("--tz", default="", metavar="ZONE", help="Such as Asia/Shanghai, UTC or +05:45.")
@click.option("--host", "hosts", multiple=True, metavar="NAME", help="Only this host. May be repeated.")
@click.option("--include-agents", is_flag=True, help="Also count sessions that agents started.")
@output.json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown.")
@click.pass_obj
def command(
    ctx: Context,
    by: By | None,
    split: Split | None,
    on: str | None,
    since: str | None,
    until: str | None,
    tz: str,
    hosts: tuple[str, ...],
    include_agents: bool,
    as_json: bool,
    as_csv: bool,
    as_markdown: bool,
) -> None:
    """Show tokens, cost, and how long agents waited for you.

    A DAY is 2026-12-20, today, yesterday, or so long ago: 7d, 4w.
    """
    if as_json + as_csv + as_markdown > 1:
        raise click.UsageError("Choose one of --json, --csv and --markdown.")
    if on is not None and (since or until or by not in (None, "day")):
        raise click.UsageError("--date is one day, so it goes with neither --since, --until nor --by.")
    try:
        today = days.today(ctx.clock(), days.zone(tz))
        day, first, last = (None if text is None else days.parse(text, today) for text in (on, since, until))
    except AanError as error:
        raise click.UsageError(str(error)) from None
    gc.disable()  # an import makes millions of objects and next to no cycles
    gc.freeze()
    with _progress_bar(ledger.LONG_IMPORT) as progress:
        ledger.catch_up(ctx, progress, titles=day is not None)
    if day:
        found: Report = report.day(ctx, day, tz, include_agents, hosts)
    else:
        found = report.build(ctx, by or "day", first, last, tz, include_agents, hosts)
    if as_json:
        output.json(found)
    elif as_csv or as_markdown:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(
                encoding="utf-8", errors="replace"
            )  # Windows would use its legacy code page
        print((documents.csv if as_csv else documents.markdown)(found, split), end="")
    else:
        View(found, ctx.paths.home, days.zone(tz)).show(split, overview=not (by or split or since or until))


@contextmanager
def _progress_bar(least: int) -> Iterator[Callable[[int, int], None]]:
    with ExitStack() as stack:
        bar = None

        def show(done: int, total: int) -> None:
            nonlocal bar
            if total < least or not sys.stderr.isatty():
                return
            if not bar:
                columns = (
                    "Reading the agents' history",
                    BarColumn(),
                    DownloadColumn(),
                    TimeRemainingColumn(),
                )
                bar = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
                bar.add_task("", total=total)
            bar.update(bar.task_ids[0], completed=done)

        yield show

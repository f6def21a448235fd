"""aan inbox"""

from typing import Any

import click
lazy from rich.cells import cell_len

from aan.cli import output
from aan.context import Context
from aan.core import durations
from aan.inbox import listing
from aan.inbox.listing import Page, Query, Row
lazy from aan.inbox import labels
lazy from aan.store import health

_STYLES = {
    "waiting": "bold yellow",
    "blocked": "bold yellow",
    "failed": "bold red",
    "finished": "green",
    "completed": "green",
    "running": "cyan",
}
_EMPTY = {"pending": "Nothing needs you.", "running": "Nothing is running.", "all": "No sessions yet."}


@click.command("inbox")
@click.option(
    "--view", type=click.Choice(["pending", "running", "all"]), default="pending", show_default=True
)
@click.option("--include-agents", is_flag=True, help="Also list sessions that agents started.")
@click.option("--search", metavar="TEXT", default="", help="Words of the title, project, agent or id.")
@click.option("--agent", "source", metavar="NAME", default="", help="Only this agent's sessions.")
@click.option("--host", metavar="NAME", default="", help="Only this machine's sessions.")
@click.option("--limit", metavar="N", type=click.IntRange(1, 1_000_000), default=100, show_default=True)
@click.option("--after", metavar="CURSOR", default="", help="The `next` of the page before.")
@output.json_option
@click.pass_obj
def command(ctx: Context, /, as_json: bool, **options: Any) -> None:
    """List the sessions that need you, the running ones, or all."""
    query = Query(**options)
    listing.refresh(ctx)
    page = listing.page(ctx, query)
    if as_json:
        output.json(page)
    else:
        show(ctx, query, page)


def show(ctx: Context, query: Query, page: Page) -> None:
    console = output.console()
    if page.sessions:
        _table(ctx, page.sessions)
    else:
        console.print(
            "Nothing matches." if query.search or query.source or query.host else _EMPTY[query.view]
        )
    notes = []
    if query.view == "pending" and (running := listing.count(ctx, Query("running", query.include_agents))):
        notes.append(f"{running} running: aan inbox --view running")
    if page.next:
        notes.append(f"More: aan inbox --view {query.view} --after {page.next}")
    for note in notes:
        console.print(output.text(note, "dim"), soft_wrap=True)
    for problem in health.problems(ctx.db):
        console.print(output.text(f"! {problem.part}: {problem.problem} See `aan doctor`.", "yellow"))


def _table(ctx: Context, rows: list[Row]) -> None:
    console, now = output.console(), ctx.clock()

    def cells(row: Row) -> dict[str, tuple[str, str]]:
        folder = labels.folder(row)
        notes = [
            note
            for note, on in (
                ("stale", row.stale),
                ("snoozed", row.snoozed_until),
                ("by agent", row.origin == "agent"),
            )
            if on
        ]
        state = row.need if row.need and row.state == "waiting" else row.state
        since = row.attention_at if row.unread and row.attention_at else row.activity_at
        return {
            "": ("●" if row.unread else "", "bold blue"),
            "ID": (row.id[: 12 if console.width >= 100 else 6], "dim"),
            "AGENT": (row.source, ""),
            "STATE": (state + (f" ({', '.join(notes)})" if notes else ""), _STYLES.get(row.state, "dim")),
            "FOR": (durations.brief(now - since), ""),
            "PROJECT": (folder if row.host == ctx.host else f"{row.host}:{folder}", ""),
            "TITLE": (row.title, "bold" if row.unread else ""),
        }

    lines = [cells(row) for row in rows]
    lines.insert(0, {name: (name, "dim") for name in lines[0]})
    widths = {
        name: min(24, max(cell_len(line[name][0]) for line in lines)) for name in lines[0] if name != "TITLE"
    }
    for name in ("PROJECT", "AGENT", "FOR"):  # on a narrow terminal these give way to the title
        if console.width - sum(width + 2 for width in widths.values()) < 16:
            del widths[name]
    page = output.text("")
    for line in lines:
        whole = output.text("")
        for name, width in widths.items():
            cell = output.text(*line[name])
            cell.truncate(width, overflow="ellipsis", pad=True)
            whole += cell + (" " if not name else "  ")
        whole += output.text(*line["TITLE"])
        whole.truncate(console.width, overflow="ellipsis")
        whole.rstrip()
        page.append_text(whole).append("\n")
    console.print(page, end="", soft_wrap=True)

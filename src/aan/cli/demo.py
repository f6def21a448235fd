"""aan demo"""

import importlib

import click

from aan.cli import output
from aan.cli.serve import serve
from aan.context import Context
lazy from aan.cli import ack, inbox, report, why
lazy from aan.cli.up import show_page
lazy from aan.demo import sample
lazy from aan.inbox import listing
lazy from aan.workflows import tour


@click.command("demo")
@click.option("--serve", "show", flag_value="page", help="Show the sample in the page, until Ctrl-C.")
@click.option("--tui", "show", flag_value="tui", help="Show it in the terminal UI.")
@click.option("--app", "show", flag_value="app", help="Show it in the tray.")
@click.option("--no-open", is_flag=True, help="With --serve, do not open a browser.")
@click.option("--port", metavar="N", type=int, default=0, help="With --serve. A free one by default.")
@output.json_option
@click.pass_context
def command(invocation: click.Context, show: str | None, no_open: bool, port: int, as_json: bool) -> None:
    """Take a tour on sample data. Nothing of yours is read or changed."""
    with sample.temporary(invocation.obj) as ctx:
        if as_json:
            output.json(tour.run(ctx))
            return
        sample.fill(ctx)
        invocation.obj = ctx
        if show == "page":
            serve(ctx, port, lambda bound: show_page(ctx, bound, no_open))
        elif show:
            invocation.invoke(importlib.import_module(f"aan.cli.{show}").command)
        else:
            _tour(invocation, ctx)


def _tour(invocation: click.Context, ctx: Context) -> None:
    def step(words: str, says: str, verb: click.Command, **options: object) -> None:
        output.console().print(
            output.text(f"# {says}", "dim") + "\n" + output.text(f"$ aan {words}".rstrip(), "bold")
        )
        invocation.invoke(verb, **options)
        output.line("")

    first = listing.most_urgent(ctx)[0]
    step("", "Who needs you, most urgent first. `aan next` goes to that one's pane.", inbox.command)
    step(f"why {first.id[:6]}", "The evidence for a state.", why.command, reference=first.id)
    seen = f"{first.id[:6]}@{first.revision}"
    step(
        f"ack {seen}",
        "Mark what you saw as read. Anything newer would stay unread.",
        ack.command,
        references=(seen,),
    )
    step("report", "What the agents spent.", report.command)
    _workflow(invocation.find_root().obj)
    output.line(
        "All of this was sample data. `aan demo --serve` shows it in the page, and `aan up` starts for real."
    )


def _workflow(real: Context) -> None:
    with sample.temporary(real) as ctx:
        done = tour.run(ctx)
    output.console().print(
        output.text("# Any script can report too, with `aan emit`. A synthetic workflow:", "dim")
    )
    steps = [
        ("asks for a review", done["waiting_status"]),
        (
            "sends the same event again",
            "ignored as a duplicate" if done["duplicate"]["duplicate"] else "accepted",
        ),
        ("reports the request handled", done["after_resolution"]),
        ("reports the end", done["final_status"]),
    ]
    output.table((), steps)
    output.line("")

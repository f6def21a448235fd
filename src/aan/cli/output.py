"""Prints. Text from outside goes through here, so that it cannot steer the terminal."""

import json as standard
import os
import sys
from collections.abc import Iterable, Sequence

import click
import msgspec
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from aan.core.redact import printable
lazy from aan.core.checks import Check

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_MARKS = {"ok": ("✓", "green"), "note": ("·", "dim"), "warning": ("!", "yellow"), "error": ("✗", "bold red")}


def json(value: object, err: bool = False) -> None:
    """One line of ASCII with sorted keys."""
    print(
        standard.dumps(msgspec.to_builtins(value), sort_keys=True),
        file=sys.stderr if err else sys.stdout,
        flush=True,
    )


def line(text: str, err: bool = False) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr if err else sys.stdout, flush=True)


def console() -> Console:
    wide = None if sys.stdout.isatty() or "COLUMNS" in os.environ else 160
    return Console(markup=False, emoji=False, highlight=False, width=wide)


def text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are plain values or `text`. With no headings, none are shown."""
    grid = Table(*headings, box=None, pad_edge=False, header_style="dim", show_header=bool(headings))
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
    for column in grid.columns:
        column.overflow = "fold"
    screen = console()
    for segments in screen.render_lines(grid, pad=False):
        drawn = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        drawn.rstrip()
        screen.print(drawn, soft_wrap=True)


def checks(found: Iterable[Check]) -> None:
    def describe(check: Check) -> Text:
        return (
            text(check.finding) + "\n" + text(f"→ {check.fix}", "cyan") if check.fix else text(check.finding)
        )

    table((), [(text(*_MARKS[check.level]), check.name, describe(check)) for check in found])


def home_relative(path: str, home: str) -> str:
    return "~" + path[len(home) :] if path == home or path.startswith(home + os.sep) else path

"""A report as CSV or Markdown. Names and titles come from outside, and stay text."""

import io
import re
from collections.abc import Iterable, Sequence
from csv import writer
from typing import Literal

from aan import agents
from aan.core.redact import printable
from aan.usage.charts import length, money
from aan.usage.records import Day, Report, Share, Usage

Split = Literal["agent", "model", "project"]

_NUMBERS = ("input", "cache", "output", "cost_usd", "unpriced_tokens", "requests")
_HEADINGS = ("Input", "Cache", "Output", "Cost")


def parts(report: Report, split: Split) -> list[tuple[str, Share]]:
    """Each period's date with each of its agents, models or projects."""
    return [(period.date, share) for period in report.periods for share in getattr(period, f"{split}s")]


def csv(report: Report, split: Split | None = None) -> str:
    """One table: of periods, of their parts, or of a day's sessions. An unpriced row has no cost."""
    rows: list[tuple[Sequence[object], Usage]]
    if split:
        names: Sequence[str] = ("date", split)
        rows = [((date, share.name), share) for date, share in parts(report, split)]
    elif isinstance(report, Day):
        names = ("date", "id", "agent", "project", "title", "turns", "active_seconds", "waited_seconds")
        rows = [
            (
                (
                    report.date,
                    s.id,
                    s.source,
                    s.project,
                    s.title,
                    s.turns,
                    s.active_seconds,
                    s.waited_seconds,
                ),
                s,
            )
            for s in report.sessions
        ]
    else:
        names, rows = ("date",), [((period.date,), period) for period in report.periods]
    table = writer(text := io.StringIO(), lineterminator="\n")
    table.writerow([*names, *_NUMBERS])
    table.writerows(
        [*map(_cell, first), *(_cell(getattr(usage, n)) for n in _NUMBERS)] for first, usage in rows
    )
    return text.getvalue()


def markdown(report: Report, split: Split | None = None) -> str:
    span = report.since if report.since == report.until else f"{report.since} to {report.until}"
    blocks = [f"# Usage, {span} ({_escaped(report.tz)})"]
    if split:
        rows = [(date, share.name, *_figures(share)) for date, share in parts(report, split)]
        rows.append(("Total", "", *_figures(report.totals)))
        blocks.append(_table((report.by.title(), split.title()), _HEADINGS, rows))
    else:
        rows = [(period.date, *_figures(period)) for period in report.periods]
        blocks.append(_table((report.by.title(),), _HEADINGS, [*rows, ("Total", *_figures(report.totals))]))
    if isinstance(report, Day) and report.sessions:
        rows = [
            (agents.LABELS.get(s.source, s.source), s.project, s.title, str(s.turns), *_figures(s))
            for s in report.sessions
        ]
        blocks += ["## Sessions", _table(("Agent", "Project", "Title"), ("Turns", *_HEADINGS), rows)]
    groups = {"Agent": report.agents, "Model": report.models, "Project": report.projects}
    for name, shares in (groups | ({"Host": report.hosts} if len(report.hosts) > 1 else {})).items():
        if shares:
            labels = agents.LABELS if name == "Agent" else {}
            rows = [(labels.get(share.name, share.name), *_figures(share)) for share in shares]
            blocks += [f"## {name}s", _table((name,), _HEADINGS, rows)]
    if (waiting := report.waiting).count:
        blocks.append("## Waiting for you")
        for name, sums in ((report.by.title(), waiting.periods), ("Project", waiting.projects)):
            blocks.append(
                _table((name,), ("Waits", "Time"), [(w.name, str(w.count), length(w.seconds)) for w in sums])
            )
        rows = [
            (wait.title or wait.id, wait.project, wait.need, length(wait.seconds)) for wait in waiting.longest
        ]
        blocks.append(_table(("Longest waits", "Project", "For"), ("Time",), rows))
    return "\n\n".join(blocks + [_escaped(note) for note in footnotes(report)]) + "\n"


def footnotes(report: Report) -> list[str]:
    notes = ["Costs are estimates, at list prices in USD."] if report.totals.cost_usd else []
    if unpriced := report.totals.unpriced_tokens:
        models = ", ".join(share.name for share in report.models if share.unpriced_tokens)
        notes.append(f"{unpriced:,} tokens are unpriced: {models}. Add prices under [prices] in config.toml.")
    if (left_out := report.agent_excluded).tokens:
        notes.append(
            f"Left out: {left_out.tokens:,} tokens ({money(left_out)}) in sessions that agents started."
            " --include-agents adds them."
        )
    return notes


def _cell(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").removesuffix(".")
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def _figures(usage: Usage) -> tuple[str, ...]:
    return f"{usage.input:,}", f"{usage.cache:,}", f"{usage.output:,}", money(usage)


def _table(words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[*words, *numbers], ["---"] * len(words) + ["---:"] * len(numbers)]
    lines += [[*map(_escaped, row[: len(words)]), *row[len(words) :]] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escaped(text: str) -> str:
    """Also what GitHub would turn into a link, a formula or a mention."""
    text = re.sub(r"[\\`*_\[\]|~$@#]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

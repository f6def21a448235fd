"""Draws a report in a terminal of any width."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from pathlib import PureWindowsPath

from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from aan import agents
from aan.cli import output, report_charts
from aan.cli.output import text
from aan.usage import charts, documents
from aan.usage.charts import count, length
from aan.usage.documents import Split
from aan.usage.records import Day, Report, Share, Usage

TOP = 5
WIDEST = 110
NARROW = 64
"""Columns. Below this, tokens are shown as one sum."""


class View:
    def __init__(self, report: Report, home: str, zone: tzinfo | None) -> None:
        self.report, self.home, self.zone = report, home, zone
        self.console = output.console()
        self.console.width = self.width = min(self.console.width, WIDEST)

    def show(self, split: Split | None, overview: bool) -> None:
        r = self.report
        blocks: list[RenderableType | None] = [self._headline()]
        if isinstance(r, Day) and not split:
            blocks += [self._sessions(r), self._timeline(r), self._shares("model", r.models)]
        elif overview and r.periods:
            blocks += [report_charts.heat_map(r, self.width), self._trend()]
            blocks += [self._shares("project", r.projects), self._shares("agent", r.agents, len(r.agents))]
            blocks += [self._shares("model", r.models)]
        elif r.periods:
            blocks += [self._periods(split)]
        if len(r.hosts) > 1:
            blocks.append(self._shares("host", r.hosts, len(r.hosts)))
        blocks += self._waiting() if r.waiting.count else []
        blocks.append(Text("\n").join(text(note, "dim") for note in documents.footnotes(r)))
        for n, block in enumerate(filter(None, blocks)):
            self.console.line(min(n, 1))
            self.console.print(block)

    def _headline(self) -> Text:
        r, t = self.report, self.report.totals
        first, last = date.fromisoformat(r.since), date.fromisoformat(r.until)
        span = f"{first:%A} {_day(first)}" if first == last else f"{_day(first)} – {_day(last)}"
        lines = [text(span, "bold") + text(f"  {r.tz}", "dim")]
        if t.tokens:
            lines.append(
                Text.assemble((f"{count(t.tokens)} tokens", "bold"), " · ", (charts.money(t), "bold green"))
                + f" · {t.requests:,} request{'s' * (t.requests != 1)}"
            )
            lines.append(
                text(f"{count(t.input)} input, {count(t.cache)} cache, {count(t.output)} output", "dim")
            )
        else:
            lines.append(
                text("No tokens were used." if first == last else "No tokens were used in these days.")
            )
        return Text("\n").join(lines)

    def _name(self, kind: str, name: str) -> str:
        if kind == "agent":
            return agents.LABELS.get(name, name)
        name = output.home_relative(name, self.home) or "(unknown)"
        if kind == "project" and (self.width < NARROW or len(name) > 36):  # its end tells it from the others
            return _folder(name) if self.width < NARROW else f"…{name[-35:]}"
        return name

    def _shares(self, kind: str, shares: Sequence[Share], most: int = TOP) -> Table | None:
        rows = [(self._name(kind, share.name), share) for share in shares[:most]]
        heading = f"Top {most} of {len(shares)} {kind}s" if len(shares) > most else f"{kind.title()}s"
        return self._bars(heading, rows) if rows else None

    def _trend(self) -> Table:
        rows = [
            (f"{(d := date.fromisoformat(day.date)):%a} {d.day:2} {d:%b}", day)
            for day in charts.trend(self.report)
        ]
        return self._bars("Last 7 days", rows)

    def _bars(self, heading: str, rows: Sequence[tuple[str, Usage]]) -> Table:
        """The same columns in every block, so that the figures line up down the page."""
        r = self.report
        named = {"project": r.projects[:TOP], "model": r.models[:TOP], "host": r.hosts[1:] and r.hosts}
        longest = max((cell_len(self._name(kind, s.name)) for kind in named for s in named[kind]), default=0)
        costs = max(8, len(charts.money(r.totals)))
        room = min(self.width, 82) - costs - 10
        names = max(1, min(max(20, longest), room - 10 if room > 26 else room))
        bars, most = room - names - 2, max(usage.tokens for _, usage in rows)
        table = _table([heading] + [""] * (bars > 0), ["Tokens", "Cost"])
        for column, width in zip(table.columns, [names, *[bars] * (bars > 0), 6, costs], strict=True):
            column.width = width
        for name, usage in rows:
            bar = [report_charts.bar(usage.tokens / (most or 1), bars)] * (bars > 0)
            table.add_row(text(name), *bar, _tokens(usage), _cost(usage))
        return table

    def _figures(self, usage: Usage) -> list[Text]:
        counts = [usage.tokens] if self.width < NARROW else [usage.input, usage.cache, usage.output]
        return [*(Text(f"{n:,}" if self.width >= 100 else count(n)) for n in counts), _cost(usage)]

    @property
    def _headings(self) -> list[str]:
        return ["Tokens", "Cost"] if self.width < NARROW else ["Input", "Cache", "Output", "Cost"]

    def _periods(self, split: Split | None) -> Table:
        r = self.report
        waited = {w.name: length(w.seconds) for w in r.waiting.periods} if self.width >= 80 else {}
        table = _table(
            ["Week of" if r.by == "week" else r.by.title()], self._headings + ["Waited"] * bool(waited)
        )
        for period in r.periods:
            name = period.date[:7] if r.by == "month" else period.date
            name += f" {date.fromisoformat(name):%a}" if r.by == "day" else ""
            waits = [waited.get(period.date, "")] if waited else []
            table.add_row(name, *self._figures(period), *waits, style="bold" if split else "")
            for share in getattr(period, f"{split}s") if split else ():
                table.add_row(text(f"  {self._name(split or '', share.name)}"), *self._figures(share))
        waits = [length(r.waiting.seconds)] if waited else []
        table.add_row("Total", *self._figures(r.totals), *waits, style="bold")
        return self._fitted(table, 0)

    def _sessions(self, day: Day) -> Table | None:
        wide, roomy = self.width >= 100, self.width >= NARROW
        words = ["", "Session"] + ["Agent"] * roomy + ["Project"] * (self.width >= 80)
        table = _table(words, ["Turns", *["Active", "Waited"] * wide, "Tokens", "Cost"])
        for n, s in enumerate(day.sessions, 1):
            cells = [text(n, "dim"), text(s.title) if s.title else text(s.id, "dim")]
            cells += [text(self._name("agent", s.source))] * roomy + [text(_folder(s.project))] * (
                self.width >= 80
            )
            times = [
                length(seconds) if seconds else _NONE for seconds in (s.active_seconds, s.waited_seconds)
            ]
            table.add_row(*cells, str(s.turns) if s.turns else _NONE, *times * wide, _tokens(s), _cost(s))
        return self._fitted(table, 1) if day.sessions else None

    def _timeline(self, day: Day) -> Text | None:
        return report_charts.timeline(day, self.zone, self.width) if day.sessions else None

    def _waiting(self) -> list[Table]:
        w = self.report.waiting
        projects = _table(["Waited for you"], ["Waits", "Time"])
        for waited in w.projects[:TOP]:
            projects.add_row(
                text(self._name("project", waited.name)), str(waited.count), length(waited.seconds)
            )
        if len(w.projects) > 1:
            projects.add_row("In all", str(w.count), length(w.seconds), style="bold")
        roomy = self.width >= NARROW
        longest = _table(["Longest waits", *["Project", "For"] * roomy, "When"], ["Time"])
        for wait in w.longest[:TOP]:
            at = datetime.fromtimestamp(wait.started_at, self.zone)
            when = f"{at:%H:%M}" if isinstance(self.report, Day) else f"{at.day} {at:%b %H:%M}"
            about = [text(_folder(wait.project)), text(wait.need)] * roomy
            longest.add_row(text(wait.title or wait.id), *about, when, text(length(wait.seconds), "yellow"))
        return [self._fitted(projects, 0), self._fitted(longest, 0)]

    def _fitted(self, table: Table, elastic: int) -> Table:
        """Only one column gives way, so that no number is ever cut."""
        widths = [max(map(_width, (column.header, *column.cells))) for column in table.columns]
        widths = [width if n == elastic else min(width, 18) for n, width in enumerate(widths)]
        excess = sum(widths) + 2 * (len(widths) - 1) - self.width
        widths[elastic] = max(4, widths[elastic] - max(0, excess))
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        return table


_NONE = Text("–", "dim")


def _table(words: Iterable[str], numbers: Iterable[str]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold dim")
    for heading in words:
        table.add_column(heading, no_wrap=True)
    for heading in numbers:
        table.add_column(heading, no_wrap=True, justify="right")
    return table


def _width(cell: object) -> int:
    return (cell if isinstance(cell, Text) else Text(str(cell))).cell_len


def _tokens(usage: Usage) -> Text:
    return Text(count(usage.tokens)) if usage.tokens else _NONE


def _cost(usage: Usage) -> Text:
    return Text(charts.money(usage), "yellow" if usage.unpriced_tokens else "") if usage.tokens else _NONE


def _day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _folder(project: str) -> str:
    """Its last part. Another host may use either kind of slash, as Windows does."""
    return PureWindowsPath(project).name or project or "(unknown)"

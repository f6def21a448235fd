"""aan setup"""

import difflib
import os
from collections.abc import Iterator

import click

from aan import agents
from aan.cli import output
from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
from aan.inbox import setup
from aan.inbox.setup import Step


@click.command("setup")
@click.argument("names", metavar="[AGENT]...", nargs=-1, type=click.Choice(list(agents.LABELS)))
@click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
@click.option("--remove", is_flag=True, help="Take aan's observers out again.")
@output.json_option
@click.pass_obj
def command(ctx: Context, names: tuple[str, ...], dry_run: bool, remove: bool, as_json: bool) -> None:
    """Install or remove the agents' observers.

    With no name, for every agent that is found. Everything else in their settings stays as it is.
    """
    steps = setup.plan(ctx, list(names), remove)
    if not dry_run:
        steps = setup.apply(ctx, steps)
    if as_json:
        rows = [
            {
                "agent": s.agent,
                "action": s.action,
                "files": [str(e.path) for e in s.edits],
                "error": s.error or None,
            }
            for s in steps
        ]
        output.json({"dry_run": dry_run, "agents": rows})
    elif dry_run:
        for line in (line for step in steps for line in _differences(step)):
            output.line(line)
        show_plan(ctx, steps)
    else:
        show_result(ctx, steps)
        if not remove and any(step.edits and not step.error for step in steps):
            output.line("Agents that you start from now on are followed. Alerts need the service: `aan up`.")
    if errors := [step.error for step in steps if step.error]:
        raise AanError("\n".join(errors), "setup_failed")


def show_plan(ctx: Context, steps: list[Step]) -> None:
    for step in steps:
        if not step.error:
            change = f"would change {_files(ctx, step)}" if step.edits else "nothing to change"
            output.line(f"{agents.LABELS[step.agent]}: {change}")
    if not steps:
        output.line(_NONE)


def show_result(ctx: Context, steps: list[Step]) -> None:
    if checks := [*_outcome(ctx, step) for step in steps]:
        output.checks(checks)
    else:
        output.line("No observer is installed." if steps else _NONE)


def _outcome(ctx: Context, step: Step) -> list[Check]:
    label = agents.LABELS[step.agent]
    if step.error:
        return [Check(label, "error", "Not set up." if step.action == "install" else "Not removed.")]
    if step.action == "remove":
        return [Check(label, "ok", f"Observer removed: {_files(ctx, step)}")] if step.edits else []
    if step.edits:
        finding = f"Observer installed: {_files(ctx, step)}"
    elif setup.observing(ctx, agents.get(step.agent)) == "files":
        finding = "Read from its own files."
    else:
        finding = "Already set up."
    todo = [check for check in setup.checks(ctx, step.agent) if check.level != "ok"]
    notes = [Check("", "note" if c.level == "note" else "warning", c.finding, c.fix) for c in todo]
    return [Check(label, "ok", finding), *notes]


def _differences(step: Step) -> Iterator[str]:
    """Only the characters that change: the settings around ours, even on the same line, may hold keys."""
    for edit, replaced in zip(step.edits, step.replaces, strict=True):
        yield f"--- {edit.path}"
        before, after = (replaced or "").splitlines(), (edit.text or "").removeprefix("\ufeff").splitlines()
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
        for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if kind == "equal":
                continue
            yield f"@@ line {old_start + 1}"
            texts = ["\n".join(before[old_start:old_end]), "\n".join(after[new_start:new_end])]
            head = _shared(texts)
            tail = _shared([text[head:][::-1] for text in texts])
            for sign, text in zip("-+", texts, strict=True):
                if changed := text[head : len(text) - tail]:
                    shown = "…" * bool(head) + changed + "…" * bool(tail)
                    yield from (sign + line for line in shown.split("\n"))
        yield ""


def _shared(texts: list[str]) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071 - they are not paths


_NONE = "No agent was found. Install one, or name it: aan setup claude"


def _files(ctx: Context, step: Step) -> str:
    return ", ".join(output.home_relative(str(edit.path), ctx.paths.home) for edit in step.edits)

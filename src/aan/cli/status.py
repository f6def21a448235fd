"""aan status"""

import sys
from typing import Any

import click

from aan.cli import output
from aan.context import Context
from aan.core import durations
from aan.inbox import listing
from aan.workflows import status

_STYLES = {"waiting": "bold yellow", "blocked": "bold yellow", "failed": "bold red", "completed": "green"}
_SHOWN = 30


@click.command("status")
@click.option("--task", metavar="ID", default="", help="One task, by its id or the reference in a notice.")
@click.option("--active", is_flag=True, help="Leave out tasks that have ended.")
@click.option("--limit", metavar="N", type=click.IntRange(1), help="Only the newest tasks.")
@output.json_option
@click.pass_obj
def command(ctx: Context, task: str, active: bool, limit: int | None, as_json: bool) -> None:
    """Show workflows' tasks, their open requests, and deliveries."""
    listing.refresh(ctx)
    report = status.report(ctx, task, active, limit)
    if as_json or not sys.stdout.isatty():
        output.json(report)
        return
    tasks, now = report["tasks"], ctx.clock()
    shown = tasks[: limit or _SHOWN]
    if shown:
        output.table(("REFERENCE", "TASK", "STATUS", "AGO", "OPEN", "SUMMARY"), [_row(t, now) for t in shown])
    else:
        output.line("No active tasks." if active else "No tasks yet. Scripts report them with `aan emit`.")
    if len(shown) < len(tasks):
        output.line(f"{len(tasks) - len(shown)} older: aan status --limit {len(tasks)}")
    if task and shown:
        _details(shown[0])
    _deliveries(report, everything=bool(task))


def _row(task: dict[str, Any], now: float) -> tuple[object, ...]:
    state = output.text(task["status"] + " (stale)" * task["stale"], _STYLES.get(task["status"], ""))
    ago, requests = durations.brief(now - task["observed_at"]), len(task["pending_requests"]) or ""
    summary = next(filter(None, (each["summary"] for each in (task, *task["pending_requests"]))), "")
    return output.text(task["reference"], "dim"), task["task_id"], state, ago, requests, summary


def _details(task: dict[str, Any]) -> None:
    if task["action_url"] and not task["pending_requests"]:
        output.line(f"\n{task['action_url']}")
    for request in task["pending_requests"]:
        action = request["action"] or {}
        lines = [
            request["summary"],
            request["action_url"],
            *(f"{number}. {step}" for number, step in enumerate(action.get("steps", ()), 1)),
            action.get("reply_prompt") and f"Question: {action['reply_prompt']}",
            action.get("completion_hint") and f"When it is done: {action['completion_hint']}",
        ]
        heading = f"\nRequest {request['request_id']}, revision {request['revision']}"
        output.line("\n  ".join([heading, *filter(None, lines)]))


def _deliveries(report: dict[str, Any], everything: bool) -> None:
    rows = [
        (d["id"], d["task_id"] or d["session"], d["channel"], d["state"], d["attempts"], d["last_error"])
        for d in report["deliveries"]
        if everything or (d["last_error"] and d["state"] != "superseded")
    ]
    if rows:
        output.line("")
        output.table(("DELIVERY", "TASK", "CHANNEL", "STATE", "ATTEMPTS", "ERROR"), rows[:_SHOWN])
    totals = {"Deliveries": report["delivery_totals"], "Replies": report["reply_totals"]}
    lines = [
        f"{name}: {', '.join(f'{count} {state}' for state, count in sorted(counts.items()))}."
        for name, counts in totals.items()
        if counts and not everything
    ]
    if report["delivery_totals"].get("dead"):
        lines.append("To send dead deliveries again, fix the cause and run `aan retry-dead`.")
    if lines:
        output.line("\n" + "\n".join(lines))

"""The synthetic workflow of `aan demo`: a request, its repeat, its resolution, and the task's end."""

import io
import json
from collections import Counter
from typing import Any, TextIO

from aan.context import Context
from aan.workflows import intake, status

TASK = "demo-release"
NOTE = "A made-up task on a temporary database. No email, push or desktop notice was sent."


def run(ctx: Context, out: TextIO | None = None) -> dict[str, Any]:
    """`ctx` must be on a throwaway database. Whatever channels it has, notices go to `out` alone."""
    ctx = Context({**ctx.variables, "AAN_CHANNELS": "stdout"}, ctx.paths.database, ctx.clock)
    deliveries: Counter[str] = Counter()

    def emit(event_id: str, kind: str, **fields: object) -> dict[str, Any]:
        event = {"version": 1, "event_id": f"demo-{event_id}", "task_id": TASK, "type": kind, **fields}
        receipt = intake.take(ctx, json.dumps(event).encode())
        deliveries.update(intake.deliver(ctx, receipt, out or io.StringIO()))
        return receipt.answer()

    def task() -> dict[str, Any]:
        found: dict[str, Any] = status.report(ctx, TASK)["tasks"][0]
        return found

    request = {"request_id": "notes", "summary": "Review the release notes", "independent_work": True}
    try:
        first = emit("ask", "human_input_required", **request)
        duplicate = emit("ask", "human_input_required", **request)
        waiting = task()
        emit("answer", "request_resolved", request_id="notes", outcome="handled")
        resolved = task()
        emit("end", "task_status", status="completed", summary="The release is out")
        final = task()
    finally:
        ctx.close()
    return {
        "synthetic": True,
        "first": first,
        "duplicate": duplicate,
        "waiting_status": waiting["status"],
        "independent_work": waiting["independent_work"],
        "after_resolution": resolved["status"],
        "final_status": final["status"],
        "deliveries": dict(deliveries),
        "note": NOTE,
    }

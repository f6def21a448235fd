"""Report a task from Python.

    with Task("nightly-backup") as task:
        request = task.ask("Plug in the second disk")
        ...
        task.resolve(request)

Events go straight to the database that `aan` uses, with the same settings and `AAN_*` variables.
"""

import json
import sys
import uuid
from collections.abc import Mapping
from types import TracebackType
from typing import Literal, Self

import msgspec
from msgspec import Struct

from aan.context import Context
from aan.core.events import TERMINAL, Action, EventType, Outcome, Status
from aan.errors import AanError
from aan.workflows import intake

__all__ = ["AanError", "Action", "Receipt", "Task", "emit"]


class Receipt(Struct, frozen=True):
    duplicate: bool
    queued: int


def emit(
    event: Mapping[str, object], *, queue_only: bool = False, env: Mapping[str, str] | None = None
) -> Receipt:
    """`aan emit`: the event is on the disk when this returns. A refusal raises `AanError` with its code.

    Unless `queue_only`, this blocks while the event's notices are sent. `env` replaces `os.environ`.
    """
    ctx = Context(env)
    try:
        text = json.dumps(dict(event), ensure_ascii=False, default=msgspec.to_builtins)
        receipt = intake.take(ctx, text.encode("utf-8", "replace"))
        if not queue_only:
            intake.deliver(ctx, receipt, sys.stderr)
    finally:
        ctx.close()
    return Receipt(receipt.duplicate, receipt.queued)


class Task:
    """One run of a workflow. A task that has ended stays ended, so give each run its own id.

    As a context manager it reports `running`, and then `completed`, `failed` or, on Ctrl-C, `cancelled`.
    """

    def __init__(
        self, task_id: str, *, queue_only: bool = False, env: Mapping[str, str] | None = None
    ) -> None:
        self.task_id = task_id
        self._queue_only, self._env = queue_only, env
        self._open: list[str] = []
        self._ended = False

    def report(
        self, status: Status, summary: str = "", *, link: str = "", independent_work: bool = False
    ) -> Receipt:
        """The same report again is a heartbeat: it sends no notice, and the task does not go stale."""
        fields = {"summary": summary, "action_url": link, "independent_work": independent_work}
        receipt = self._emit("task_status", status=status, **fields)
        self._ended = status in TERMINAL
        return receipt

    def ask(
        self,
        summary: str = "",
        *,
        request_id: str | None = None,
        link: str = "",
        action: Action | None = None,
        status: Literal["waiting", "blocked"] = "waiting",
        independent_work: bool = False,
    ) -> str:
        """Call for the person, and return at once with the request's id. Give that again to revise it."""
        request_id = request_id or uuid.uuid4().hex
        fields = {"summary": summary, "action_url": link, "independent_work": independent_work}
        steps = {"action": action} if action else {}
        self._emit("human_input_required", request_id=request_id, status=status, **fields, **steps)
        self._open.append(request_id)
        return request_id

    def resolve(self, request_id: str, outcome: Outcome = "handled") -> Receipt:
        """The request no longer needs the person. `handled` covers a refusal too."""
        receipt = self._emit("request_resolved", request_id=request_id, outcome=outcome)
        self._open = [other for other in self._open if other != request_id]
        return receipt

    def __enter__(self) -> Self:
        self.report("running")
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._ended:
            return
        if error is None or (isinstance(error, SystemExit) and not error.code):
            for request_id in dict.fromkeys(self._open):
                self.resolve(request_id, "cancelled")
            self.report("completed")
        else:  # the exception's text may hold a secret, so only its class is reported
            self.report("cancelled" if kind is KeyboardInterrupt else "failed", type(error).__name__)

    def _emit(self, kind: EventType, **fields: object) -> Receipt:
        event = {"version": 1, "event_id": uuid.uuid4().hex, "task_id": self.task_id, "type": kind}
        return emit(event | fields, queue_only=self._queue_only, env=self._env)

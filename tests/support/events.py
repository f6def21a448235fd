"""Events, and a producer that reports them in this process or over HTTP."""

import http.client
import itertools
import json

from aan.channels.protocol import Message
from aan.store import outbox
from aan.workflows import intake, status

TOKEN = "t0ken-" * 6
_numbers = itertools.count()


def event(kind, **fields):
    """A field given as `...` is left out."""
    whole = {"version": 1, "event_id": f"e{next(_numbers)}", "task_id": "deploy", "type": kind, **fields}
    return {name: value for name, value in whole.items() if value is not ...}


def request(request_id="r1", **fields):
    return event("human_input_required", request_id=request_id, **fields)


def resolution(request_id="r1", outcome="handled", **fields):
    return event("request_resolved", request_id=request_id, outcome=outcome, **fields)


def report(status, **fields):
    return event("task_status", status=status, **fields)


def encode(fields):
    return json.dumps(fields).encode()


class Producer:
    """Its clock stands still until a test moves `now`."""

    def __init__(self, user, **variables):
        self.now = 1_800_000_000.0
        self.ctx = user.context(clock=lambda: self.now)
        self.ctx.variables.update(variables)

    def emit(self, *events):
        """The answer to the last of them."""
        return [intake.accept(self.ctx, encode(fields)) for fields in events][-1]

    def task(self, name="deploy"):
        return status.report(self.ctx, name)["tasks"][0]

    def messages(self, *states):
        """The outbox's messages in these states, oldest first, by default those that wait."""
        rows = [row for row in outbox.recent(self.ctx.db, 10_000) if row.state in (states or ["pending"])]
        return [(row.channel, Message(**json.loads(row.message))) for row in reversed(rows)]

    def titles(self, *states):
        return [message.title for _, message in self.messages(*states)]


def call(port, method="POST", path="/v1/events", body=None, headers=None):
    """The status, JSON and headers of the response. A header given as None is left out."""
    usual = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    sent = {name: value for name, value in (usual | (headers or {})).items() if value is not None}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, encode(body) if isinstance(body, dict) else body, sent)
        response = connection.getresponse()
        return response.status, json.loads(response.read()), response.headers
    finally:
        connection.close()

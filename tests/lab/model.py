"""A scripted language model on loopback, so that real agents run without an account.

The newest user prompt picks the reply (see `plan`). Every answered request is added to
`ledger`, which is the ground truth for token accounting.
"""

import importlib
import json
import threading
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal

Act = Literal["say", "run", "run_two", "ask", "delegate", "slow", "fail", "limit"]

PHRASES: dict[str, Act] = {
    "delegate": "delegate",
    "run two commands": "run_two",
    "run a command": "run",
    "ask me": "ask",
    "be slow": "slow",
    "please fail": "fail",
    "hit the limit": "limit",
}


@dataclass(frozen=True)
class Usage:
    """Disjoint token counts of one request, except that `output` includes `reasoning`."""

    fresh_input: int
    cache_write: int
    cache_read: int
    output: int
    reasoning: int


@dataclass(frozen=True)
class Request:
    """What a protocol module extracts from a request body."""

    model: str
    prompt: str
    after_tool: bool
    tools: list[dict[str, Any]] = field(default_factory=list)


def plan(request: Request) -> Act:
    """Side requests (titles, summaries) carry no tools, and always get plain text."""
    if request.after_tool or not request.tools:
        return "say"
    prompt = request.prompt.lower()
    return next((act for phrase, act in PHRASES.items() if phrase in prompt), "say")


class Model(ThreadingHTTPServer):
    """Serves each module in protocols/. A module defines:

    matches(path) -> bool
    read(path, body) -> Request
    billed(usage) -> Usage             what this protocol is able to report
    reply(path, body, request, act, usage, n) -> (status, content type, chunks)
    """

    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.ledger: list[dict[str, Any]] = []
        self.prompts: list[str] = []
        self.lock = threading.Lock()
        self.count = 0
        names = sorted(p.stem for p in (Path(__file__).parent / "protocols").glob("[a-z]*.py"))
        self.protocols = [importlib.import_module(f"tests.lab.protocols.{name}") for name in names]
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_GET(self) -> None:
        self._send(404, "application/json", iter([b"{}"]))

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        protocol = next((p for p in self.server.protocols if p.matches(self.path)), None)
        if protocol is None:
            self._send(404, "application/json", iter([b"{}"]))
            return
        body = json.loads(raw)
        request = protocol.read(self.path, body)
        act = plan(request)
        if request.tools:
            self.server.prompts.append(request.prompt)
        with self.server.lock:
            n = self.server.count = self.server.count + 1
        usage = protocol.billed(Usage(100 + n, 1000 + n, 10000 + n, 50 + n, 10))
        status, content_type, chunks = protocol.reply(self.path, body, request, act, usage, n)
        finished = self._send(status, content_type, chunks)
        if status == 200:
            self.server.ledger.append(
                {
                    "n": n,
                    "model": request.model,
                    "act": act,
                    "side_request": not request.tools,
                    "finished": finished,
                    **asdict(usage),
                }
            )

    def _send(self, status: int, content_type: str, chunks: Iterator[bytes]) -> bool:
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Request-Id", f"req_{uuid.uuid4().hex}")
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)
                self.wfile.flush()
        except BrokenPipeError, ConnectionResetError:
            return False
        return True

    def log_message(self, *_: object) -> None:
        pass

"""A client of the status socket of Codex's shared daemon. It asks and listens, and never answers."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import unix_connect

from aan import __version__
from aan.agents.codex.status import Json

FAILURES = (OSError, WebSocketException, ValueError, KeyError, TypeError)
"""What the client raises when the daemon has gone, hangs, or speaks another version of its protocol."""


class Daemon:
    """The first client to connect names the daemon's originator, so connect only once it has had one."""

    def __init__(self, folder: Path) -> None:
        path = os.path.realpath(folder / "app-server-control" / "app-server-control.sock")
        self._socket = unix_connect(
            path,
            compression=None,
            max_size=None,
            max_queue=None,
            ping_interval=None,
            open_timeout=1,
            close_timeout=0,
        ).__enter__()
        self._calls = 0
        self._notifications: list[Json] = []
        try:
            self._call("initialize", {"clientInfo": {"name": "aan", "version": __version__}})
            self._socket.send('{"method":"initialized"}')
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._socket.close()

    def threads(self) -> list[Json]:
        """Those that are loaded, less the hidden ones that generate titles."""
        found = [self.thread(name) for name in self._call("thread/loaded/list", {}).get("data", [])]
        return [thread for thread in found if thread and not thread.get("ephemeral")]

    def thread(self, name: str) -> Json:
        thread: Json = self._call("thread/read", {"threadId": name}).get("thread", {})
        return thread

    def terminal_port(self, thread: str) -> int | None:
        """Each terminal serves its threads some tools on a loopback port of its own, which names it."""
        query = {"threadId": thread, "serverName": "codex_tui", "detail": "toolsAndAuthOnly"}
        servers = self._call("mcpServerStatus/list", query).get("data", [])
        return next(
            (urlsplit(s.get("httpOrigin") or "").port for s in servers if s["name"] == "codex_tui"), None
        )

    def notifications(self) -> Iterator[Json]:
        """Those that have come in since the last call. It does not wait."""
        try:
            while True:
                self._receive(0)
        except TimeoutError:
            while self._notifications:
                yield self._notifications.pop(0)

    def _call(self, method: str, params: Json) -> Json:
        """An error, such as for a thread that has just closed, gives an empty result."""
        self._calls += 1
        self._socket.send(json.dumps({"id": self._calls, "method": method, "params": params}))
        while "method" in (reply := self._receive(1)) or reply.get("id") != self._calls:
            pass
        return reply.get("result") or {}

    def _receive(self, seconds: float) -> dict[str, Any]:
        message: Json = json.loads(self._socket.recv(seconds))
        if message.get("method") == "thread/status/changed":
            self._notifications.append(message)
        return message

"""A connection to the desktop's D-Bus session."""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from jeepney import DBusAddress, HeaderFields, Message, MessageType, new_method_call
from jeepney.io.threading import ReceiveStopped, open_dbus_connection

DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")

Target = tuple[str, str, str]
"""A name on the bus, an object's path, and an interface."""


class Refused(OSError):
    """The bus works, and the call was answered with an error."""


def address(env: Mapping[str, str]) -> str:
    """Empty if there is no sign of a session bus."""
    path = os.path.join(env.get("XDG_RUNTIME_DIR") or os.devnull, "bus")
    return env.get("DBUS_SESSION_BUS_ADDRESS") or (f"unix:path={path}" if os.path.exists(path) else "")


class Bus:
    """For one calling thread. Every failure is an OSError. `on_signal` gets the sender, name and values."""

    def __init__(
        self,
        env: Mapping[str, str],
        seconds: float,
        on_signal: Callable[[str, str, tuple[Any, ...]], None] = lambda *signal: None,
    ) -> None:
        try:
            self._connection = open_dbus_connection(address(env))
        except (RuntimeError, ValueError) as error:  # an address that jeepney cannot use, or a refused login
            raise ConnectionError(str(error)) from None
        self._seconds, self._on_signal = seconds, on_signal
        self._replies: SimpleQueue[Message | None] = SimpleQueue()
        self._listener = threading.Thread(target=self._listen, name="d-bus", daemon=True)
        self._listener.start()

    @property
    def is_open(self) -> bool:
        return self._listener.is_alive()

    def call(self, target: Target, method: str, signature: str = "", *values: object) -> tuple[Any, str]:
        """The first value of the answer, and the unique name of who gave it."""
        name, path, interface = target
        serial = next(self._connection.outgoing_serial)
        message = new_method_call(DBusAddress(path, name, interface), method, signature or None, values)
        self._connection.send(message, serial)
        while True:
            try:
                reply = self._replies.get(timeout=self._seconds)
            except Empty:
                raise TimeoutError(f"{name} gave no answer") from None
            if reply is None:
                raise ConnectionError("the session bus has gone")
            fields = reply.header.fields
            if fields.get(HeaderFields.reply_serial) != serial:
                continue  # the answer to a call that timed out
            if reply.header.message_type is MessageType.error:
                raise Refused(fields[HeaderFields.error_name])
            return next(iter(reply.body), None), fields[HeaderFields.sender]

    def close(self) -> None:
        self._connection.interrupt()
        self._listener.join(1)
        self._connection.close()
        for end in (self._connection._stop_r, self._connection._stop_w):  # jeepney leaves this pipe open
            os.close(end)

    def _listen(self) -> None:
        with suppress(ReceiveStopped, OSError):
            while True:
                message = self._connection.receive()
                fields = message.header.fields
                if message.header.message_type is MessageType.signal:
                    self._on_signal(fields[HeaderFields.sender], fields[HeaderFields.member], message.body)
                elif message.header.message_type is not MessageType.method_call:
                    self._replies.put(message)
        self._replies.put(None)

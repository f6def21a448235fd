"""Windows, and the app on macOS: desktop-notifier's toasts, which stay in the notification centre."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

lazy from desktop_notifier import DesktopNotifier, Notification

from aan.channels.desktop import ACCEPTED, Desktop, commands
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.checks import Proof

_FAILURES = (ImportError, OSError, RuntimeError)


class Toasts:
    description = "the system's toasts; a click jumps, and an answered notice is withdrawn"
    proof: Proof = "built from documentation, not run"

    def __init__(self, surroundings: Surroundings, fallback: Desktop) -> None:
        self._on_click, self._fallback = surroundings.on_click, fallback
        self._notifier: DesktopNotifier | None = None
        self._targets: dict[str, str] = {}
        self._loop = asyncio.new_event_loop()  # clicks arrive on the loop that sent the toast
        threading.Thread(target=self._loop.run_forever, name="toasts", daemon=True).start()

    def send(self, message: Message) -> str:
        self.withdraw(message.banner)
        with suppress(*_FAILURES):
            if self._wait(self._show(message)):
                return ACCEPTED
        return self._fallback.send(message)

    def withdraw(self, banner: str) -> None:
        """A toast's tag is its banner's name, so this reaches one that an earlier process showed."""
        self._fallback.withdraw(banner)
        self._targets.pop(banner, None)
        if banner:
            with suppress(KeyError, *_FAILURES):  # never shown, or dismissed already
                self._wait(self._clear(banner))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _connect(self) -> DesktopNotifier:
        if not self._notifier:
            self._notifier = DesktopNotifier("aan", app_icon=None)
            # The library forgets a toast's own callback when it fades into the notification centre.
            self._notifier.on_clicked = self._clicked
        return self._notifier

    def _clicked(self, banner: str) -> None:
        if target := self._targets.get(banner):
            threading.Thread(target=self._on_click, args=(target,), daemon=True).start()

    async def _show(self, message: Message) -> bool:
        notifier = self._connect()
        if not await notifier.request_authorisation():  # the system would take the toast, and show nothing
            raise ChannelError("desktop_command_failed", offline=True)
        if message.banner:
            self._targets[message.banner] = message.target
        dispatched = threading.Event()  # it reports a failure only to its log
        tag = message.banner or os.urandom(8).hex()
        await notifier.send_notification(
            Notification(message.title, message.body, on_dispatched=dispatched.set, identifier=tag)
        )
        return dispatched.is_set()

    async def _clear(self, banner: str) -> None:
        await self._connect().clear(banner)

    def _wait[T](self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(commands.TIMEOUT)

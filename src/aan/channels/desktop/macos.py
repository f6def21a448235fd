"""macOS. Only a signed app may post a notice itself, so outside the bundle another program does."""

import shlex
import sys
from contextlib import suppress

from aan.channels.desktop import ACCEPTED, Desktop, commands
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.checks import Proof
from aan.system import programs
lazy from aan.channels.desktop.toast import Toasts

OSASCRIPT = "/usr/bin/osascript"
_SCRIPT = """\
on run arguments
    display notification (item 2 of arguments) with title (item 1 of arguments)
end run
"""


class AppleScript:
    description = "osascript; `brew install terminal-notifier` lets a notice be clicked and withdrawn"
    proof: Proof = "built from documentation, not run"

    def __init__(self, surroundings: Surroundings) -> None:
        self._env = surroundings.env

    def send(self, message: Message) -> str:
        commands.run([OSASCRIPT, "-l", "AppleScript", "-", message.title, message.body], self._env, _SCRIPT)
        return ACCEPTED

    def withdraw(self, banner: str) -> None:
        """It cannot."""

    def close(self) -> None:
        """It holds nothing."""


class TerminalNotifier:
    description = "terminal-notifier; a click jumps, and an answered notice is withdrawn"
    proof: Proof = "built from documentation, not run"

    def __init__(self, program: str, surroundings: Surroundings) -> None:
        self._program, self._surroundings = program, surroundings

    def send(self, message: Message) -> str:
        # It parses a value that starts with one of `[({"<-` as a property list, and drops a first backslash.
        words = ["-title", f"\\{message.title}", "-message", f"\\{message.body}"]
        if message.banner:
            words += ["-group", f"aan-{message.banner}"]
            if command := self._surroundings.click_command:
                words += ["-execute", f"exec {shlex.join([*command, message.target])}"]
        try:
            commands.run([self._program, *words], self._surroundings.env)
        except ChannelError:
            return AppleScript(self._surroundings).send(message)
        return ACCEPTED

    def withdraw(self, banner: str) -> None:
        with suppress(ChannelError):
            commands.run([self._program, "-remove", f"aan-{banner}"], self._surroundings.env)

    def close(self) -> None:
        """It holds nothing."""


def connect(surroundings: Surroundings) -> Desktop:
    program = programs.find("terminal-notifier", surroundings.env)
    helper = TerminalNotifier(program, surroundings) if program else AppleScript(surroundings)
    # A click is delivered to the main thread's event loop, which only the tray runs.
    if getattr(sys, "frozen", False) and "PySide6.QtWidgets" in sys.modules:
        return Toasts(surroundings, helper)
    return helper

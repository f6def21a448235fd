"""Prints notices: the title, then the body."""

import sys
from typing import TextIO

from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.redact import printable


class Stdout:
    def __init__(self, out: TextIO | None) -> None:
        self.out = out

    def send(self, message: Message) -> str:
        out = self.out or sys.stdout
        try:
            # One write, so that no other thread's line lands inside a notice.
            out.write("".join(f"{printable(line)}\n" for line in (message.title, *message.body.split("\n"))))
            out.flush()
        except OSError, ValueError, AttributeError:  # pythonw has no standard output at all
            raise ChannelError("stdout_failed") from None
        return "stdout"

    def withdraw(self, banner: str) -> None:
        """A printed line stays."""


def connect(surroundings: Surroundings) -> Stdout:
    return Stdout(surroundings.out)

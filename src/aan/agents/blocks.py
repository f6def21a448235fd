"""Splits a long file into lines, a block at a time.

Sorting out a whole block before parsing any of it keeps each step in the processor's cache.
"""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain, filterfalse

from aan.agents import reading

BLOCK = 256 * 1024


def starting(start: bytes) -> re.Pattern[bytes]:
    """Whole lines that start like this. Most bytes are tool output, which its first bytes give away.

    A blank in `start` is optional. No match can come from inside a string, whose quotes are escaped.
    """
    return re.compile(start.replace(b" ", b" ?+") + rb"(?s:.*+)(?<=\}\n)")  # it jumps to the end in one step


class Blocks:
    """Lists of lines, without those that `idle` matches. An oversized line is cut, and so has no newline."""

    def __init__(self, read: Callable[[int], bytes], idle: re.Pattern[bytes]) -> None:
        self._read = read
        self.idle = idle
        self.unended = 0
        """The length of a last line that has no end yet. It is set as that line is given, by itself."""

    def __iter__(self) -> Iterator[list[bytes]]:
        start, length = bytearray(), 0
        while block := self._read(BLOCK):
            rest = BytesIO(block)
            part = rest.readline()
            start += part[: max(0, reading.LONGEST_LINE - length)]
            length += len(part)
            if part.endswith(b"\n"):
                lines = list(filterfalse(self.idle.match, chain([bytes(start)], rest)))
                start = bytearray(b"" if block.endswith(b"\n") else lines.pop())
                length = len(start)
                yield lines
        if length:
            self.unended = length
            yield [bytes(start)]

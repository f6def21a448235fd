"""What an agent's token rule provides, and the reader that the rules share.

A rule is the `RULE` of `aan.agents.NAME.usage`. It may report a request any number of times, in any
file: the ledger counts each id once. So a file can always be read again from its start.
"""

import importlib
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import filterfalse, islice
from pathlib import Path
from typing import Annotated, Any, BinaryIO
lazy from compression import zstd

import msgspec
from msgspec import Meta, Struct

from aan.agents.blocks import Blocks
from aan.core.observations import Origin
from aan.core.redact import printable

MOST_TOKENS = 2**40
Count = Annotated[int, Meta(ge=0, le=MOST_TOKENS)] | None
"""A number of tokens in an agent's file. Gateways write null for none."""
TURN = ""
"""As `Entry.model`: not a request, but the start of a turn by the person."""
UNKNOWN_MODEL = "unknown"
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_SEAM = 256
_NO_LINE = re.compile(b"(?!)")


class Entry(Struct, array_like=True, gc=False):
    """One request to a model. Its four counts do not overlap."""

    id: str
    """The same wherever the request is written down, and unique among this agent's."""
    at: float
    session: str
    model: str = TURN
    fresh: int = 0
    write: int = 0
    cache: int = 0
    output: int = 0
    long_write: int = 0
    """The part of `write` that is cached for an hour."""
    searches: int = 0
    tariff: str = ""
    """What selects other prices than the standard ones, such as `speed=fast`."""
    copied: bool = False
    """A fork's copy. It stands in until the original, with its own time and session, is found."""


class Owner(Struct, frozen=True, array_like=True):
    """What a file says about a session. An empty field says nothing."""

    session: str
    project: str = ""
    origin: Origin | None = None
    parent: str = ""
    """Of a subagent: the session that its tokens go to."""
    secondhand: bool = False
    """Said by another file than the session's own, so it only fills gaps."""


class Log:
    """One of an agent's files, from where the last read stopped. `memo` reaches the disk: no text in it."""

    def __init__(self, path: str, offset: int = 0, seam: int = 0, memo: dict[str, Any] | None = None) -> None:
        self.path, self.offset, self.seam = path, offset, seam
        self.memo = memo or {}
        self.owners: list[Owner] = []
        self.bad_lines = 0
        self.unfinished = False
        self.line = b""
        """The one that `records` gave last."""
        self.idle = _NO_LINE
        """The lines that `records` passes over unparsed. It may be widened along the way."""

    def continues(self) -> bool:
        """Whether the bytes before the offset are still those that were read."""
        with open(self.path, "rb", buffering=0) as file:
            return _seam(file, self.offset) == self.seam

    def records[T](self, decoder: msgspec.json.Decoder[T]) -> Iterator[T]:
        """The new lines. One that does not decode is counted and passed over."""
        decode = decoder.decode
        self.unfinished = True  # it stays so if an archive ends early
        with open(self.path, "rb", buffering=0) as file, suppress(EOFError):
            file.seek(self.offset)
            is_archive, unread = self.path.endswith(".zst"), 0
            blocks = Blocks(zstd.ZstdFile(file).read1 if is_archive else file.read, self.idle)
            for lines in blocks:
                for n, line in enumerate(lines, 1):
                    try:
                        if not line.isascii():
                            line.decode()  # msgspec checks only the strings that it keeps
                        self.line = line
                        yield decode(line)
                    except UNDECODABLE:
                        if not (unread := blocks.unended):
                            yield from self._rescued(decoder, line)
                    if blocks.idle is not self.idle:
                        blocks.idle = self.idle
                        lines[n:] = filterfalse(self.idle.match, lines[n:])
            self.unfinished = bool(unread)
            if not is_archive:
                self.offset = file.tell() - unread
                self.seam = _seam(file, self.offset)

    def _rescued[T](self, decoder: msgspec.json.Decoder[T], line: bytes) -> list[T]:
        if line.endswith(b"\n"):
            with suppress(*UNDECODABLE):
                # JavaScript writes half an emoji where it cuts a string, and msgspec refuses that.
                self.line = re.sub(r"\\u[dD][89a-fA-F]\w\w", r"\\ufffd", line.decode()).encode()
                return [decoder.decode(self.line)]
        self.bad_lines += not line.isspace()
        # A crash can leave half a line, and the next record is then written onto its end.
        for start in islice(re.finditer(rb'(?<=.)\{"', line), 100) if line.endswith(b"\n") else ():
            with suppress(*UNDECODABLE):
                record = decoder.decode(memoryview(line)[start.start() :])
                self.line = line[start.start() :]
                return [record]
        return []

    def rows(self, db: sqlite3.Connection, table: str) -> Rows:
        """For a table that is read from where the last read stopped, rather than whole.

        If the last row that was read has gone, the database may be another one under the same name.
        """
        last = self.memo.get("id")
        if last is not None and not db.execute(f"SELECT 1 FROM {table} WHERE id = ?", (last,)).fetchone():
            self.memo.clear()
        return Rows(self.memo)


class Rows:
    """The newest row and time that have been read from a table. Rows can change, so reads overlap."""

    OVERLAP = 60_000
    """Milliseconds."""

    def __init__(self, memo: dict[str, Any]) -> None:
        self._memo = memo
        self.since: tuple[int, float] = (memo.setdefault("row", 0), memo.setdefault("time", 0) - self.OVERLAP)

    def note(self, name: str | int, milliseconds: float, row: int = 0) -> bool:
        """Whether the row is new. A time in the future must not hide those that follow."""
        memo = self._memo
        if milliseconds >= memo["time"]:
            memo.update(id=name, time=min(milliseconds, time.time() * 1000))
        memo["row"] = max(memo["row"], row)
        return row > self.since[0]


class Rule(Struct, frozen=True):
    roots: Callable[[Mapping[str, str]], Iterable[Path]]
    """Files, and folders that are searched to any depth."""
    read: Callable[[Log], Iterable[Entry]]
    endings: tuple[str, ...] = ()
    """Of the files in those folders that hold usage."""
    depends_on: Callable[[Mapping[str, str]], Iterable[Path]] = lambda env: ()
    """The roots are remembered until one of these changes, or a variable that was looked at."""
    databases: bool = False
    """Its files change anywhere, not only at their end. Each keeps its memo until it is replaced."""


@cache
def rule(agent: str) -> Rule:
    found: Rule = importlib.import_module(f"aan.agents.{agent}.usage").RULE
    return found


def stem(path: str) -> str:
    return printable(os.path.basename(path).partition(".")[0])


def _seam(file: BinaryIO, offset: int) -> int:
    file.seek(max(0, offset - _SEAM))
    return zlib.crc32(file.read(min(offset, _SEAM)))

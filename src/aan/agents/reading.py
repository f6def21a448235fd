"""Reads what has been added to one of an agent's files since the last time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

LONGEST_LINE = 32 * 1024 * 1024
EDGE = 256 * 1024
"""Bytes read at each end of a long file that is seen for the first time."""
_1970 = datetime.fromtimestamp(0, UTC)
_parse_time = datetime.fromisoformat


class File:
    """`memo` is kept between reads. It reaches the disk, so it must hold no text of the conversation."""

    def __init__(self, path: str, offset: int = 0, memo: dict[str, Any] | None = None) -> None:
        self.path = path
        self.offset = offset
        self.memo = memo or {}
        self.bad_lines = 0
        self.unfinished = False
        self.warning = ""
        """Set by a reader that can do only part of its job. It shows as the source's health."""
        info = os.stat(path)
        self.modified_at, self.changed_at, self.size = info.st_mtime, info.st_ctime, info.st_size
        if path.endswith((".db", ".sqlite")):
            with suppress(FileNotFoundError):
                self.modified_at = max(self.modified_at, os.stat(f"{path}-wal").st_mtime)
        if self.size < offset or self.memo.setdefault("inode", info.st_ino) != info.st_ino:
            self.offset, self.memo = 0, {"inode": info.st_ino}  # it was replaced

    def whole[T](self, decoder: msgspec.json.Decoder[T]) -> T | None:
        """A file that is one document. None while it is half written."""
        with open(self.path, "rb") as file:
            data = file.read(LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
        try:
            return decoder.decode(data)
        except msgspec.DecodeError, UnicodeDecodeError:
            self.unfinished = True
            return None

    def records[T](self, decoder: msgspec.json.Decoder[T], anchor: bytes = b"") -> Iterator[T]:
        """The new, whole lines. One that does not decode is counted and passed over.

        With an `anchor`, which marks a line that starts a turn, the first read of a long file takes its
        beginning and then skips to the last turn.
        """
        with open(self.path, "rb") as file:
            skip_to = _last_turn(file, self.size, anchor) if anchor and not self.offset else 0
            file.seek(self.offset)
            while line := file.readline(LONGEST_LINE):
                whole = line.endswith(b"\n")
                if not whole and not (len(line) == LONGEST_LINE and _skip_line(file)):
                    self.unfinished = True
                    return
                if EDGE < file.tell() < skip_to:
                    file.seek(skip_to)
                    _skip_line(file)
                self.offset = file.tell()
                try:
                    yield decoder.decode(line)
                except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
                    self.bad_lines += not line.isspace()
                    yield from _salvage(decoder, line) if whole else ()


@contextmanager
def database(path: str) -> Iterator[sqlite3.Connection]:
    """An agent's database, read-only, as one snapshot. A lock that lasts half a second raises."""
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", timeout=0.5, uri=True)) as db:
        db.text_factory = lambda data: data.decode("utf-8", "replace")
        db.execute("PRAGMA query_only = 1")
        db.execute("BEGIN")
        yield db


def columns(db: sqlite3.Connection, table: str) -> set[str]:
    """Empty if there is no such table."""
    return {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def epoch(timestamp: str, default: float = 0.0) -> float:
    """An ISO 8601 time as epoch seconds."""
    try:
        moment = _parse_time(timestamp)
        if moment.tzinfo is None:
            return moment.timestamp()
        since = moment - _1970  # `timestamp` is slower, and a first report asks for every request
        return since.days * 86400.0 + since.seconds + since.microseconds / 1e6
    except ValueError, OverflowError:
        return default


def _skip_line(file: BinaryIO) -> bool:
    while part := file.readline(EDGE):
        if part.endswith(b"\n"):
            return True
    return False


def _last_turn(file: BinaryIO, size: int, anchor: bytes) -> int:
    """A position some way before the last line that holds `anchor`, or 0 if that is near the start."""
    for start in range(size - EDGE, 2 * EDGE, -EDGE):
        file.seek(start)
        if anchor in file.read(EDGE + len(anchor)):
            return start - EDGE
    return 0


def _salvage[T](decoder: msgspec.json.Decoder[T], line: bytes) -> Iterator[T]:
    """A crash can leave half a line, and the next record is then written onto its end."""
    data = line.decode("utf-8", "replace").encode()
    start = -1
    for _ in range(100):
        if (start := data.find(b'{"', start + 1)) < 0:
            return
        try:
            yield decoder.decode(memoryview(data)[start:])
            return
        except msgspec.DecodeError, RecursionError:
            continue

"""What SQLite's errors mean for a person."""

import os
import sqlite3
from contextlib import suppress
lazy import shutil

from aan.errors import AanError

FORESEEN = (AanError, OSError, sqlite3.Error)
"""Errors that come of the input or the machine, and so get a message. Any other is a fault of aan's."""
_NO_ROOM = 1024 * 1024


def is_damage(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def damaged(what: str) -> sqlite3.DatabaseError:
    """The error for damage that SQLite does not see, such as a garbled record in a sound page."""
    error = sqlite3.DatabaseError(what)
    error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
    return error


def explain(error: Exception, path: str) -> str:
    """What happened, and for a fault of the database at `path`, what to do about it."""
    if not isinstance(error, sqlite3.Error):
        return str(error) if isinstance(error, AanError | OSError) else f"{type(error).__name__}: {error}"
    if _code(error) == sqlite3.SQLITE_BUSY:
        return f"{path} is locked by another program. Close that, or resume it if it is suspended."
    with suppress(OSError):  # a full disk can also show as an I/O error, or as a file that will not open
        if _code(error) == sqlite3.SQLITE_FULL or shutil.disk_usage(os.path.dirname(path)).free < _NO_ROOM:
            return f"The disk that holds {path} is full. Make room on it."
    if _code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        return f"{path} cannot be written: {error}. Check who owns it and its folder."
    return f"{path} cannot be used: {error}."


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF

"""Finds which of the agents' files have changed, and reads them from their cursors."""

import errno
import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

import msgspec
from msgspec import Struct

from aan.agents.protocol import Files
from aan.agents.reading import File
from aan.core.observations import Observation
from aan.store import cursors
from aan.store.cursors import Cursor
from aan.store.database import Connection
from aan.system.paths import stamp

PASSING = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
"""Errors that say nothing about the file that was being opened."""


class Tree:
    """One family of files, with its pattern split into a part for each depth."""

    def __init__(self, source: str, files: Files) -> None:
        self.source, self.files, self.root = source, files, str(files.root)
        self.parts = files.pattern.split("/") if files.pattern else []

    def depth(self, path: str) -> int | None:
        """None if the path is neither one of the files nor a folder on the way to them."""
        if path == self.root:
            return 0
        if not path.startswith(self.root + os.sep) or not is_text(path):
            return None
        names = path[len(self.root) + 1 :].split(os.sep)
        fits = len(names) <= len(self.parts) and all(map(fnmatchcase, names, self.parts, strict=False))
        return len(names) if fits else None


class Changed(Struct, frozen=True):
    tree: Tree
    path: str
    depth: int
    stamp: str
    """Taken before the read, so that a write during it is seen next time."""
    error: str = ""
    """Why a folder cannot be listed."""

    @property
    def is_file(self) -> bool:
        return self.depth == len(self.tree.parts)

    @property
    def modified_at(self) -> float:
        return int(self.stamp.partition(" ")[0] or 0) / 1e9


def is_text(name: str) -> bool:
    """A file's name may be any bytes, which SQLite cannot store. No agent writes such a name."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def changes(db: Connection, tree: Tree, path: str, depth: int, deep: bool) -> Iterator[Changed]:
    """What has changed at or below a path. Unless `deep`, a folder whose listing is the same is skipped.

    `deep` also gives what could not be read before, since mending a file's mode leaves its stamp the same.
    """
    cursor = cursors.get(db, path)
    known = {path: cursor.stamp} if cursor else {}
    if depth < len(tree.parts) and (deep or known.get(path) != stamp(path)):
        known |= cursors.stamps_under(db, path + os.sep)
    if deep:
        known |= {failed: "failed" for failed in cursors.failing(db, tree.source) if failed in known}
    seen: set[str] = set()
    yield from _walk(tree, path, depth, deep, known, seen)
    for gone in known.keys() - seen if deep else ():
        if (at := tree.depth(gone)) is not None and not stamp(gone):
            yield Changed(tree, gone, at, "")


def _walk(
    tree: Tree, path: str, depth: int, deep: bool, known: Mapping[str, str], seen: set[str]
) -> Iterator[Changed]:
    seen.add(path)
    now = stamp(path)
    differs = now != known.get(path, None if depth == 0 else "")
    names, error = [], ""
    if now and depth < len(tree.parts) and (deep or differs):
        try:
            names = os.listdir(path)
        except NotADirectoryError, FileNotFoundError:
            pass
        except OSError as refusal:  # such as a folder that `sudo claude` left, which must not hide the rest
            if refusal.errno in PASSING:
                raise
            error = refusal.strerror or str(refusal)
    if differs or error:
        yield Changed(tree, path, depth, now, error)
    for name in names:
        if ((part := tree.parts[depth]) == "*" or fnmatchcase(name, part)) and is_text(name):
            yield from _walk(tree, path + os.sep + name, depth + 1, deep, known, seen)


def read(db: Connection, changed: Changed) -> tuple[list[Observation], Cursor]:
    """A file that cannot be read gives a cursor with the error. A change or a sweep tries it again."""
    tree, path = changed.tree, changed.path
    cursor = (cursors.get(db, path) if changed.stamp else None) or Cursor(path, tree.source)
    cursor.stamp, cursor.modified_at, cursor.error = changed.stamp, changed.modified_at, changed.error
    cursor.pinned, cursor.root = changed.depth <= tree.files.pinned, changed.depth == 0
    if not changed.is_file or not changed.stamp or changed.error:
        return [], cursor
    try:
        file = File(path, cursor.offset, msgspec.json.decode(cursor.memo))
        found = list(tree.files.read(file))
        cursor.offset, cursor.memo = file.offset, msgspec.json.encode(file.memo)
    except FileNotFoundError:
        return [], cursor
    except Exception as error:  # formats change under us, and one file must not stop the others
        if isinstance(error, OSError) and error.errno in PASSING:
            raise
        cursor.error = f"{type(error).__name__}: {error}"[:300]
        cursor.stamp += " retry" if "locked" in cursor.error else ""
        return [], cursor
    cursor.bad_lines += file.bad_lines
    cursor.unfinished, cursor.error = file.unfinished, file.warning
    return found, cursor

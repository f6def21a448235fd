"""Reads and writes the files that people edit too."""

import os
import stat
import sys
from pathlib import Path
lazy import tempfile

from aan.errors import AanError


def read_text(path: Path) -> str | None:
    """UTF-8, with or without a byte-order mark, and with its line endings. None if there is no file."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise AanError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.", "invalid_file") from None


def write_text(path: Path, text: str) -> None:
    """All or nothing. A link stays a link, the mode stays, and a new file is private."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    handle, draft = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(handle)
        if target.exists():
            before = target.stat()
            os.chmod(draft, stat.S_IMODE(before.st_mode))
            if sys.platform != "win32" and os.geteuid() == 0:
                os.chown(draft, before.st_uid, before.st_gid)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)

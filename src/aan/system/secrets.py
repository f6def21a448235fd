"""Keeps secrets in the system's keyring, or in a private file where there is none.

The file also notes which names are in the keyring. So a locked keyring is not mistaken for a missing
secret, and a name that was never stored costs no keyring call, which can open a password dialog.
"""

import os
import sys
from pathlib import Path

import msgspec
lazy import keyring

from aan.errors import AanError
from aan.system.files import read_text, write_text
from aan.system.paths import Paths

_SERVICE = "aan"
_Entries = dict[str, str | None]
"""None means that the value is in the keyring."""


def path(paths: Paths) -> Path:
    """Not beside `config.toml`, whose folder people publish with their dotfiles."""
    return Path(paths.shared_state, "secrets.json")


def get(paths: Paths, name: str) -> str | None:
    """Raises `secret_unavailable` while the keyring that holds it is locked or out of reach."""
    entries = _load(paths)
    if entries.get(name, "") is not None:
        return entries.get(name)
    try:
        return keyring.get_password(_SERVICE, name)
    except Exception as error:  # each back end raises its own library's errors
        raise AanError(
            f"The keyring is locked or out of reach ({type(error).__name__}). Unlock it, or add the"
            " channel again with --no-keyring.",
            "secret_unavailable",
        ) from None


def put(paths: Paths, name: str, value: str, use_keyring: bool = True) -> str:
    """Returns where it went, as `place` does."""
    entries = _load(paths)
    in_keyring = use_keyring and _keyring_call("set_password", name, value)
    if not in_keyring and entries.get(name, "") is None:
        _keyring_call("delete_password", name)
    _save(paths, entries | {name: None if in_keyring else value})
    return place(paths, name)


def delete(paths: Paths, name: str) -> None:
    entries = _load(paths)
    if name in entries:
        if entries.pop(name) is None:
            _keyring_call("delete_password", name)
        _save(paths, entries)


def place(paths: Paths, name: str) -> str:
    """`keyring`, `private file`, or empty if it was never stored."""
    entries = _load(paths)
    return "" if name not in entries else "keyring" if entries[name] is None else "private file"


def _keyring_call(function: str, *arguments: str) -> bool:
    try:
        if keyring.get_keyring().priority < 1:  # the stand-ins that fail, forget, or write plain text
            return False
        getattr(keyring, function)(_SERVICE, *arguments)
    except Exception:  # each back end raises its own library's errors
        return False
    return True


def _load(paths: Paths) -> _Entries:
    file = path(paths)
    if not (text := read_text(file)):
        return {}
    if sys.platform != "win32" and os.stat(file).st_mode & 0o077:
        raise AanError(f"Other users can read {file}. Run: chmod 600 {file}", "secret_unavailable")
    try:
        return msgspec.json.decode(text, type=_Entries)
    except msgspec.DecodeError:
        message = f"{file} is damaged. Delete it, and run `aan channel add` again."
        raise AanError(message, "secret_unavailable") from None


def _save(paths: Paths, entries: _Entries) -> None:
    if entries:
        write_text(path(paths), msgspec.json.encode(entries).decode())
    else:
        path(paths).unlink(missing_ok=True)

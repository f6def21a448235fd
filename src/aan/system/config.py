"""Reads and edits `config.toml`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
lazy import tomllib

import msgspec
lazy import tomlkit

from aan.core import durations
from aan.errors import AanError
from aan.system.settings import Duration, Settings
lazy from aan.system.config_errors import syntax, validation
lazy from aan.system.files import read_text, write_text


def load(path: str) -> Settings:
    try:
        text = read_text(Path(path))
    except OSError as error:
        raise AanError(f"{path} cannot be read: {error.strerror}.", "invalid_settings") from None
    return _parse(text, path) if text else Settings()


def update(path: str, changes: Mapping[tuple[str, ...], object]) -> None:
    """Set each key, given as its path of names, or remove it with None. Comments and layout stay."""
    before = read_text(Path(path)) or ""
    _parse(before, path)
    document = tomlkit.parse(before)
    for (*tables, key), value in changes.items():
        table: Any = document
        for name in tables:
            table = table.get(name, {}) if value is None else table.setdefault(name, {})
        if value is None:
            table.pop(key, None)
        elif table.get(key) != value:
            table[key] = value
    if (after := tomlkit.dumps(document)) != before:
        _parse(after, path)
        write_text(Path(path), re.sub(r"\r?\n", "\r\n", after) if "\r\n" in before else after)


def _parse(text: str, path: str) -> Settings:
    try:
        document = tomllib.loads(text)
        _refuse_slips(document)
        return msgspec.convert(document, Settings, dec_hook=_custom)
    except tomllib.TOMLDecodeError as error:
        raise AanError(f"{path} is not valid TOML: {syntax(str(error), text)}", "invalid_settings") from None
    except msgspec.ValidationError as error:
        raise AanError(f"{path}: {validation(str(error))}", "invalid_settings") from None


def _refuse_slips(document: dict[str, Any]) -> None:
    r"""What is valid but cannot be meant: "C:\new", or a setting that was added below the last section."""
    for name, value in _leaves(document, ""):
        section, _, key = name.rpartition(".")
        if isinstance(value, str) and re.search(r"[\b\t\n\f\r]", value):
            raise msgspec.ValidationError(
                rf"{name} holds a control character. Put a Windows path in single quotes, like 'C:\new'"
            )
        if section == "environment" and key in Settings.__struct_fields__:
            raise msgspec.ValidationError(f"{key} is under [environment]. Move it above the first [section]")


def _leaves(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        yield from _leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _custom(kind: type, value: object) -> object:
    try:
        return Duration(durations.seconds(str(value)))
    except AanError as error:
        raise ValueError(str(error).rstrip(".")) from None

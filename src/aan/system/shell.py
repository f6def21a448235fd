"""Commands for the person to paste: into a POSIX shell, or into PowerShell on Windows."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping


def command_line(argv: Iterable[str], folder: str = "", variables: Mapping[str, str] | None = None) -> str:
    settings = (variables or {}).items()
    if sys.platform != "win32":
        before = [f"cd {shlex.quote(folder)} &&"] if folder else []
        before += [f"{name}={shlex.quote(value)}" for name, value in settings]
        return " ".join([*before, shlex.join(argv)])
    before = [f"Set-Location -LiteralPath {_quote(folder)};"] if folder else []
    before += [f"$env:{name} = {_quote(value)};" for name, value in settings]
    return " ".join([*before, "&", *map(_quote, argv)])


def _quote(word: str) -> str:
    """PowerShell takes the curly quotes for the straight one."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"

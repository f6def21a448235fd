"""What `aan doctor` reports."""

from typing import Literal

from msgspec import Struct

Proof = Literal["run for real in CI", "replayed from recordings", "built from documentation, not run"]
"""How far an agent, terminal or channel back end is proven."""


class Check(Struct, frozen=True):
    name: str
    level: Literal["ok", "note", "warning", "error"]
    """An error means that alerts can be missed, and makes `aan doctor` exit 1."""
    finding: str
    fix: str = ""

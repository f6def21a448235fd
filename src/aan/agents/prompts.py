"""Takes the text for a title out of a prompt as the agents store it."""

import msgspec
from msgspec import Raw, Struct


class _Part(Struct):
    text: str = ""


_CONTENT = msgspec.json.Decoder(str | list[_Part | str] | _Part | None)


def first_text(content: Raw) -> str:
    """`content` is a string, a part, or a list of them. Empty if it holds no text."""
    try:
        decoded = _CONTENT.decode(content)
    except msgspec.DecodeError, UnicodeDecodeError:
        return ""
    parts = decoded if isinstance(decoded, list) else [decoded or ""]
    return next(filter(None, (p.strip() if isinstance(p, str) else p.text.strip() for p in parts)), "")

"""Takes secrets and control characters out of text before it is stored."""

import re

TITLE_LENGTH = 80

# Control characters, lone surrogates, and the marks that reorder text on a screen.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = re.compile(r"\x1b\[[0-9;:]*[mK]")
_NAMES = r"(?:password|passwd|passphrase|secret|token|authorization|(?:api|access|private|secret)[ _-]?key)"
_KEYS = (
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|AIza)[\w-]{8,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\d{6,12}:[\w-]{30,}"
)
_RULES = [
    (r"(?i)\bhttps?://\S+|\b[a-z][a-z0-9+]{1,15}://[^\s/@]*:[^\s/@]*@\S+", "[link omitted]"),
    (r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[A-Za-z]{2,}", "[email redacted]"),
    (r"(?i)\bBearer +\S+", "Bearer [redacted]"),
    (rf"""(?i)({_NAMES})["']? *[:=] *(?:(?:Bearer|Basic) +)?(?:"[^"]*"|'[^']*'|\S+)""", r"\1=[redacted]"),
    (rf"(?<![A-Za-z0-9])(?:{_KEYS})", "[redacted]"),
]
_LONG = r"[A-Za-z0-9_+/=-]{48,}"
_WORDS = r"(?:[A-Z]?[a-z]{1,24}){0,4}\d{0,8}|[A-Z]{1,12}\d{0,4}|[0-9a-f]{1,12}"


def printable(text: str) -> str:
    """One line that cannot steer a terminal or reorder what is around it."""
    return _CONTROLS.sub(" ", text)


def redact(text: str) -> str:
    """One line with no links, addresses or likely secrets."""
    text = " ".join(printable(_COLOURS.sub("", text)).split())
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return re.sub(_LONG, lambda run: run[0] if _is_path(run[0]) else "[long value redacted]", text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def title(text: str) -> str:
    """Redacted before it is cut, so that no secret survives by losing its end."""
    return clip(redact(text[:2000]), TITLE_LENGTH)


def _is_path(run: str) -> bool:
    """A long path is made of words. A key in base 64 may hold slashes too, but no words between them."""
    return "/" in run and all(
        len(part) < 32 and re.fullmatch(_WORDS, part) for part in re.split("[/_-]", run)
    )

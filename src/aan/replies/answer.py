"""Takes the answer out of a reply's text. In doubt a line stays: noise does less harm than a lost "not"."""

import re
import textwrap
from itertools import takewhile

from msgspec import Struct

from aan.channels.protocol import Message
from aan.core.redact import redact
from aan.errors import AanError
from aan.replies import markup, message, phrases, quotation
from aan.replies.body import Body
from aan.replies.quotation import squash

MOST = 2000
_MARKER = re.compile(r"(?i)AAN-REPLY[\s>]{1,20}([0-9a-f]{24})[\s>]{1,20}([0-9]{1,9})(?![0-9])")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ufffc]")
_IMAGE = re.compile(r"\[(?:cid:|image: |signature_)[^\]\n]{0,200}\]")
_FORWARD = re.compile(
    rf"(?im)^[> ]{{0,8}}(?:-{{2,}} ?(?:{phrases.FORWARDED}) ?-{{2,}}|(?:{phrases.FORWARD_LINES}) ?[:：])"
)
_ADDED_LINE = re.compile(rf"(?i)(?:{phrases.SENT_FROM})|{phrases.EXTERNAL_BANNERS}")
_FAREWELL = re.compile(rf"(?i)(?:{phrases.FAREWELLS})[,.!，。！]?")
_DISCLAIMER = re.compile(rf"(?i)[*_\[]{{0,8}}(?:{phrases.DISCLAIMERS})")
_POSTSCRIPT = re.compile(r"(?i)\s*p\.? ?s\b")


class Marker(Struct, frozen=True):
    reference: str
    revision: int


class Answer(Struct, frozen=True):
    text: str
    """Redacted, with its line breaks."""
    marker: Marker | None
    """The one that its writer typed, if any."""


def find_marker(body: Body) -> Marker | None:
    """The first one, typed or quoted."""
    found = _MARKER.search(_clean(f"{body.plain}\n{body.from_html}"))
    return _marker(found) if found else None


def extract(body: Body, notice: Message) -> Answer:
    text = _typed(body.plain, notice)
    if body.html and (not text or markup.marks_its_parts(body.html)):
        exact = _typed(body.from_html, notice)
        if not text:  # people do type inside their signature's box
            text = exact or _typed(markup.to_text(body.html, keep_signature=True), notice)
        elif exact and squash(text) != squash(exact) and squash(text).startswith(squash(exact)):
            text = exact
    typed = _MARKER.search(text)
    text = _tidy(_MARKER.sub("", text).split("\n"))
    if re.search("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff]", text):
        raise AanError("The answer holds control characters. Type it again.", "invalid_email_reply_text")
    if not 0 < len(text) <= MOST:
        problem = (
            f"The answer is {len(text)} characters long, and the most is {MOST}. Reply again more briefly."
            if text
            else "The mail holds only quoted text or a signature. Type the answer above the quotation."
        )
        raise AanError(problem, "email_reply_text_too_large_or_empty")
    return Answer(_redact_lines(text), _marker(typed) if typed else None)


def _marker(found: re.Match[str]) -> Marker:
    return Marker(found[1].lower(), int(found[2]))


def _clean(text: str) -> str:
    text = _IMAGE.sub("", _INVISIBLE.sub("", text))
    return re.sub("[\xa0\u202f]|&nbsp;", " ", text)


def _typed(text: str, notice: Message) -> str:
    text = _clean(text)
    if _FORWARD.search(text):
        raise message.forwarded()
    lines: list[str] = []
    for run in quotation.typed_runs(text, notice):
        lines += [*_without_signature(run, follows_text=any(map(str.strip, lines))), ""]
    return _tidy(lines)


def _without_signature(lines: list[str], follows_text: bool) -> list[str]:
    kept: list[str] = []
    for index, line in enumerate(lines):
        bare, rest = line.strip(), lines[index + 1 : index + 30]
        starts_paragraph = not kept or not kept[-1].strip()
        if bare == "--" or (starts_paragraph and bare and _is_disclaimer([bare, *rest], follows_text)):
            break
        if follows_text and _FAREWELL.fullmatch(bare) and _is_signature(rest):
            return kept + next((rest[i:] for i, later in enumerate(rest) if _POSTSCRIPT.match(later)), [])
        if not _ADDED_LINE.fullmatch(re.sub(r" ?<https?://[^<>]{1,300}>", "", bare[:400])):
            kept.append(line)
            follows_text = follows_text or bool(_MARKER.sub("", bare))
    return kept


def _is_disclaimer(lines: list[str], follows_text: bool) -> bool:
    """On its own, a short "This mail is confidential" is the answer."""
    paragraph = " ".join(takewhile(str.strip, lines[:6]))[:400]
    return bool(_DISCLAIMER.match(paragraph)) and (follows_text or len(paragraph) > 150)


def _is_signature(lines: list[str]) -> bool:
    """What follows a farewell is a signature if it starts with a name."""
    name = next((line.strip() for line in lines if line.strip()), "")
    words = name.split()
    if len(words) > 4 or re.search(r"[,;:!?，。：！？\d]|\w{3}\.$", name):
        return False
    if re.search("[\u3040-\u9fff\uac00-\ud7af]", name):
        return len(squash(name)) <= 4
    return not words or (words[0][0].isupper() and words[-1][0].isupper())


def _tidy(lines: list[str]) -> str:
    text = textwrap.dedent("\n".join(line.rstrip() for line in lines))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def _redact_lines(text: str) -> str:
    """A secret may stand on the line after its name. Those two lines become one."""
    lines: list[str] = []
    for line in text.split("\n"):
        last = len(lines) - (2 if lines[-1:] == [""] else 1)
        if lines and line and redact(f"{lines[last]} {line}") != f"{redact(lines[last])} {redact(line)}":
            lines[last:] = [f"{lines[last]} {line}"]
        else:
            lines.append(line)
    return "\n".join(" " * (len(line) - len(line.lstrip())) + redact(line) for line in lines)

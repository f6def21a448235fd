"""Reads one mail, and refuses what no person wrote as a reply."""

import codecs
import email
import re
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser

from msgspec import Struct

from aan.channels.email import ID_DOMAIN
from aan.errors import AanError
from aan.replies import body, phrases

MOST_BYTES = 10 * 1024 * 1024
"""Room for the images of a signature. The text has a limit of its own."""
_NOTICE_ID = rf"(?i)aan\.([0-9a-f]{{64}})@{re.escape(ID_DOMAIN)}"
_SINGLE = ("From", "Subject", "Message-ID", "In-Reply-To", "Content-Type", "Content-Transfer-Encoding")


class Mail(Struct, frozen=True):
    message_id: str
    notice_key: str
    """Of the notice that the headers say it answers. Empty if they name none."""
    is_threaded: bool
    body: body.Body


def parse(data: bytes) -> Mail:
    if not data.strip() or len(data) > MOST_BYTES:
        problem = "The mail is larger than 10 MB." if data.strip() else "There is no mail in the input."
        raise AanError(f"{problem} Give one message, as an .eml file.", "email_reply_too_large_or_empty")
    if b"\0" in data[:16]:
        raise AanError(
            "This is UTF-16 or an Outlook .msg file, not a mail as it was sent. Save it as .eml.",
            "invalid_email_reply",
        )
    try:
        return _read(email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip()))
    except MessageError, RecursionError, ValueError, TypeError, LookupError:  # as the library does
        raise AanError("The mail cannot be parsed. Save it again as .eml.", "invalid_email_reply") from None


def may_be_reply(head: bytes, titles: list[str]) -> bool:
    """From the headers alone. QQ Mail may name no notice, and then only the subject is left."""
    message = BytesHeaderParser().parsebytes(head)
    if "X-AAN-Request-Reference" in message and "Auto-Submitted" in message:  # the notice itself
        return False
    subject = "".join(_subject(message).split())
    return bool(_notice_keys(message, "In-Reply-To") or _notice_keys(message, "References")) or any(
        "".join(title.split()) in subject for title in titles
    )


def forwarded() -> AanError:
    return AanError(
        "The mail is a forward. Press Reply on the notice instead.", "forwarded_email_reply_not_supported"
    )


def _read(message: Message) -> Mail:
    if not message.keys():
        problem = "This is not a mail: it has no headers. Save the whole message as .eml."
        raise AanError(problem, "invalid_email_reply")
    if repeated := [name for name in _SINGLE if len(message.get_all(name, [])) > 1]:
        raise AanError(f"The mail has two {repeated[0]} headers.", "ambiguous_email_reply")
    _refuse_machines(message)
    subject = re.sub(r"^(?:\[[^\]]{0,40}\]\s*)+", "", _subject(message))  # such as [EXTERNAL]
    is_resent = any(name.lower().startswith("resent-") for name in message)
    if is_resent or re.match(rf"(?i)\[?(?:{phrases.FORWARD_SUBJECTS})\s*[:：]", subject):
        raise forwarded()
    text = body.read(message)
    if missing := [name for name in ("From", "Message-ID") if not _header(message, name)]:
        problem = f"The mail has no {missing[0]} header. Save the message as it was received, not a draft."
        raise AanError(problem, "email_reply_required_header_missing")
    message_ids = re.findall(r"[^\s<>@]{1,500}@[^\s<>@]{1,255}", _header(message, "Message-ID")[:1000])
    parents = set(_notice_keys(message, "In-Reply-To"))
    if len(message_ids) != 1 or len(parents) > 1:
        problem = "answers several notices at once" if len(parents) > 1 else "has a malformed Message-ID"
        raise AanError(f"The mail {problem}. Press Reply on one notice.", "invalid_email_reply_correlation")
    keys = ["", *_notice_keys(message, "References"), *parents]  # the nearest comes last
    return Mail(message_ids[0], keys[-1], "In-Reply-To" in message or "References" in message, text)


def _refuse_machines(message: Message) -> None:
    subject = _subject(message)
    if message.get_content_type() == "multipart/report":
        what = "a bounce or a receipt"
    elif "X-Failed-Recipients" in message or re.search(r"(?i)\bmailer-daemon\b", _header(message, "From")):
        what = "a bounce"
    elif (
        not re.match(r"(?i)no\b|$", _header(message, "Auto-Submitted"))
        or any(name in message for name in ("X-Autoreply", "X-Autorespond", "X-QQ-AUTO-REPLY"))
        or _header(message, "Precedence").lower() in ("auto_reply", "bulk", "junk")
        or _header(message, "Return-Path") == "<>"
        or re.match(rf"(?i)(?:{phrases.AUTOMATIC_SUBJECTS})\s*[:：]", subject)
    ):
        what = "an automatic message, such as an out-of-office reply"
    else:
        return
    raise AanError(f"The mail is {what}, not a person's answer.", "automatic_email_reply_not_supported")


def _header(message: Message, name: str) -> str:
    return " ".join(" ".join(map(str, message.get_all(name, []))).split())


def _subject(message: Message) -> str:
    """Only its start and the notice's title matter, so a part that cannot be read is no fault."""
    raw = next((value for name, value in message.raw_items() if name.lower() == "subject"), "")
    raw = " ".join(raw[:4000].encode("ascii", "surrogateescape").decode(errors="replace").split())
    try:
        return "".join(
            part.decode(body.CODECS.get(charset or "", charset or "utf-8"), "replace")
            if isinstance(part, bytes)
            else part
            for part, charset in decode_header(raw)
        )
    except MessageError, LookupError, ValueError:
        return raw


def _notice_keys(message: Message, name: str) -> list[str]:
    """The id is longer than a header line, so some programs fold it, and some encode it."""
    value = re.sub(r"(?i)=\?[\w-]+\?q\?|\?=|\s", "", _header(message, name))
    value = re.sub("=([0-9A-Fa-f]{2})", lambda found: chr(int(found[1], 16)), value)
    return [key.lower() for key in re.findall(_NOTICE_ID, value)]

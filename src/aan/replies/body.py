"""Finds what a person wrote among a mail's MIME parts."""

import email
import quopri
import re
from collections.abc import Iterator
from email.message import Message
from html import unescape

from msgspec import Struct

from aan.errors import AanError
from aan.replies import markup, signed

MOST_TEXT = 65536
_MOST_HTML = 16 * MOST_TEXT
_WIDER = {
    "gb18030": "gb2312 gbk x-gbk gb_2312-80",
    "cp949": "euc-kr ks_c_5601-1987",
    "cp932": "shift_jis shift-jis x-sjis windows-31j",
    "iso2022_jp_ext": "iso-2022-jp",
    "big5hkscs": "big5",
    "cp1252": "iso-8859-1",
    "iso8859_8": "iso-8859-8-i",
    "cp874": "windows-874 tis-620",
    "utf-8": "us-ascii",
}
"""Mail programs put these labels on text that uses the whole of a wider character set."""
CODECS = {label: codec for codec, labels in _WIDER.items() for label in labels.split()}
_PASSENGERS = re.compile(
    r"application/(?:(?:x-)?pkcs7-signature|pgp-signature|pgp-keys|ms-tnef)|text/(?:x-)?vcard"
)
"""What a mail program attaches by itself."""


class Body(Struct, frozen=True):
    plain: str = ""
    html: str = ""
    """As it came. `from_html` is its text, less any signature that it marks."""
    from_html: str = ""


def read(message: Message) -> Body:
    parts = list(_texts(message))
    if not parts:
        raise AanError(
            "The mail holds no text. Type the answer in its body.", "email_reply_plain_text_required"
        )
    # Apple Mail splits its text into one part on each side of an image.
    plain = "\n".join(_plain(p) for p in parts if p.get_content_subtype() == "plain")
    html = "\n".join(_decode(p) for p in parts if p.get_content_subtype() == "html")
    html = re.sub(r"data:[\w/+.-]{1,60};base64,[\w+/=\s]*", "", html)
    if "qqmail" in str(message.get("X-Mailer", "")).lower():  # it leaves entities in its plain text
        plain = unescape(plain)
    from_html = markup.to_text(html) if len(html) <= _MOST_HTML else None
    if from_html is None or max(len(plain), len(from_html)) > MOST_TEXT:
        problem = f"The mail's text is longer than {MOST_TEXT} characters. Reply again, and quote less."
        raise AanError(problem, "email_reply_too_large_or_empty")
    return Body(plain, html, from_html)


def _texts(part: Message) -> Iterator[Message]:
    kind = part.get_content_type()
    if part.defects:
        fault = type(part.defects[0]).__name__
        raise AanError(f"The mail is damaged or cut short ({fault}). Save it again.", "ambiguous_email_reply")
    if kind == "multipart/encrypted":
        raise _encrypted()
    if part.get_content_maintype() == "multipart":
        for child in part.get_payload():
            assert isinstance(child, Message)
            is_other_form = kind == "multipart/alternative" and child.get_content_maintype() == "text"
            if not is_other_form or child.get_content_subtype() in ("plain", "html"):
                yield from _texts(child)
    elif kind.endswith("pkcs7-mime"):
        try:
            inner = signed.smime_content(_payload(part))
        except ValueError:
            raise _encrypted() from None
        yield from _texts(email.message_from_bytes(inner))
    elif kind in ("text/plain", "text/html") and not _is_attached(part) and not part.get_filename():
        yield part
    elif not _PASSENGERS.fullmatch(kind) and not _is_decoration(part):
        raise AanError(
            "The mail has an attachment, which aan would lose. Reply again with the answer in the body.",
            "email_reply_attachments_not_supported",
        )


def _is_attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment"


def _is_decoration(part: Message) -> bool:
    """An image that the text shows, such as a signature's logo."""
    return part.get_content_maintype() == "image" and ("Content-ID" in part or not _is_attached(part))


def _encrypted() -> AanError:
    return AanError(
        "The mail is encrypted. Reply again without encryption.", "email_reply_mime_not_supported"
    )


def _payload(part: Message) -> bytes:
    encoding = str(part.get("Content-Transfer-Encoding", "7bit")).strip().lower()
    if encoding not in ("7bit", "8bit", "binary", "quoted-printable", "base64"):
        problem = "The mail's transfer encoding is unknown. Reply again as plain text."
        raise AanError(problem, "email_reply_encoding_not_supported")
    del part["Content-Transfer-Encoding"]  # the library does not look past a trailing space
    is_printable = encoding == "quoted-printable"
    part["Content-Transfer-Encoding"] = "8bit" if is_printable else encoding
    if encoding == "base64":  # spaces may follow a line, and the library takes them for damage
        part.set_payload("".join(str(part.get_payload()).split()))
    data = part.get_payload(decode=True)
    if part.defects or not isinstance(data, bytes):
        raise AanError("The mail's base 64 is damaged or cut short. Save it again.", "ambiguous_email_reply")
    # RFC 2045 lets a relay pad any line, and the library then misses its soft line break.
    return quopri.decodestring(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", data)) if is_printable else data


def _decode(part: Message) -> str:
    charset = part.get_content_charset() or "utf-8"
    try:
        text = _payload(part).decode(CODECS.get(charset, charset))
    except LookupError, ValueError:
        raise AanError(
            f"The mail's text cannot be read as {charset[:40]!r}, the character set that it names."
            " Save the message as it came, or reply again in UTF-8.",
            "email_reply_encoding_not_supported",
        ) from None
    return re.sub(r"\r+\n|\r", "\n", text)


def _plain(part: Message) -> str:
    text = signed.without_pgp(_decode(part))
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    return _unflow(text, str(part.get_param("delsp", "")).lower() == "yes")


def _unflow(text: str, delete_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    lines: list[str] = []
    flowing_at = None
    for raw in text.split("\n"):
        depth = len(raw) - len(raw.lstrip(">"))
        line = raw[depth:].removeprefix(" ")
        flows = line.endswith(" ") and line != "-- "
        if flows and delete_space:
            line = line[:-1]
        if flowing_at == depth and line != "-- ":
            lines[-1] += line
        else:
            lines.append(f"> {line}" if depth else line)
        flowing_at = depth if flows else None
    return "\n".join(lines)

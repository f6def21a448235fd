"""Turns a mail's HTML into plain text, in which quoted lines start with `>`."""

import re
from html.parser import HTMLParser

from msgspec import Struct

_BLOCKS = {"address", "blockquote", "div", "dd", "dt", "li", "ol", "p", "pre", "section", "table", "tr", "ul"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
_UNSEEN = {"script", "style", "title", "xml", "template"}
_SIGNATURE = re.compile(
    r"(?i)gmail_signature|moz-signature|\bsignature\b|outlook-mobile-signature|composer_signature"
    r"|protonmail_signature_block|ntes-(?:pcmac-)?signature|\bqqmail_sign|\bxm_sign"
)
_QUOTE = re.compile(r"(?i)yahoo_quoted|moz-cite-prefix|gmail_attr|protonmail_quote")
_DEEPEST = 200


class _Element(Struct):
    tag: str = ""
    hidden: bool = False
    quoted: bool = False
    verbatim: bool = False
    spaced: bool = False
    items: int = 0


def to_text(html: str, keep_signature: bool = False) -> str:
    reader = _Reader(keep_signature)
    # The parser raises on odd forms of Word's `<![if …]>`, which a browser takes for a comment. And its
    # `close` takes quadratic time over unfinished tags, so a last tag flushes the text instead.
    reader.feed(html.replace("<![", "<! [") + "<br>")
    reader.end_line()
    return "\n".join(reader.lines)


def marks_its_parts(html: str) -> bool:
    """Whether the HTML says where a signature or quotation starts, which plain text may not."""
    return bool(_SIGNATURE.search(html) or _QUOTE.search(html))


class _Reader(HTMLParser):
    def __init__(self, keep_signature: bool) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._keep_signature = keep_signature
        self._open = [_Element()]
        self._line = ""
        self._quoted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        parent, found = self._open[-1], {name: value or "" for name, value in attrs}
        if not parent.hidden:
            if tag == "br" or tag == "hr" or tag in _BLOCKS:
                self.end_line(even_empty=tag == "br")
            if tag == "hr":
                self.handle_data("_" * 32)
                self.end_line()
            elif tag == "li":
                parent.items += 1
                self.handle_data(f"{parent.items}. " if parent.tag == "ol" else "- ")
            elif tag in ("td", "th"):
                self.handle_data(" ")
        if tag in _EMPTY or len(self._open) > _DEEPEST:
            return
        names = f"{found.get('id', '')} {found.get('class', '')} {found.get('data-smartmail', '')}"
        style = found.get("style", "").replace(" ", "").lower()
        is_signature = bool(_SIGNATURE.search(names)) and not self._keep_signature
        is_indent = "border:none" in style and "type" not in found  # Gmail's "indent more"
        self._open.append(
            _Element(
                tag,
                parent.hidden or tag in _UNSEEN or is_signature or "display:none" in style,
                parent.quoted or (tag == "blockquote" and not is_indent) or bool(_QUOTE.search(names)),
                parent.verbatim or tag == "pre" or "white-space:pre" in style,
                spaced=tag == "p" and "Mso" not in names and "margin" not in style,
            )
        )

    def handle_endtag(self, tag: str) -> None:
        depth = next((i for i in range(len(self._open) - 1, 0, -1) if self._open[i].tag == tag), 0)
        if depth:
            element = self._open[depth]
            del self._open[depth:]
            if tag in _BLOCKS and not element.hidden:
                self.end_line()
                if element.spaced:
                    self.lines.append(">" if element.quoted else "")

    def handle_data(self, data: str) -> None:
        element = self._open[-1]
        if element.hidden:
            return
        pieces = data.split("\n") if element.verbatim else [re.sub(r"[ \t\r\n\f]+", " ", data)]
        for index, piece in enumerate(pieces):
            if index:
                self.end_line(even_empty=True)
            if not element.verbatim and self._line[-1:] in ("", " "):
                piece = piece.lstrip(" ")
            if piece and not self._line:
                self._quoted = element.quoted
            self._line += piece

    def end_line(self, even_empty: bool = False) -> None:
        if self._line or even_empty:
            quoted = self._quoted if self._line else self._open[-1].quoted
            self.lines.append(f"> {self._line}" if quoted else self._line)
        self._line = ""

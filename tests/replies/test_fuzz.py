"""Seeded: the same inputs on every run."""

import time
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from aan.core.redact import printable
from aan.errors import AanError
from aan.replies import answer, message
from tests.support import mail_programs as programs
from tests.support.mail_programs import BODY, NOTICE, mail, part, quoted, wrapped

_LINES = [
    "yes", "no", "Region: eu", "To: production", "From: staging", "Date: tomorrow", "Subject: billing",
    "- one", "-v", "1. first", "On 5 January, not before", "On it", "Do it like this:", "at 10:30",
    "2027-01-03", "好的，继续", "не надо", "a < b && c > d", "&amp; is an entity", "*bold*",
    "thanks for asking", "Which region?",
    "Deploy on 2027-01-03 at the usual time, once the backup of the database is done", "=3D", ".",
    "From here on",
]  # fmt: skip
_WORDS = st.lists(st.text("abcxyzé区😀,?'()", min_size=1, max_size=6), min_size=1, max_size=12).map(" ".join)
_PARAGRAPHS = st.lists(st.sampled_from(_LINES) | _WORDS, min_size=1, max_size=3).map("\n".join)
ANSWERS = st.lists(_PARAGRAPHS, min_size=1, max_size=3).map("\n\n".join)
GAPS = st.sampled_from(["\n", "\n\n", "\n \n\n"])
_SMALL = [program("yes\nand größe") for program in programs.PROGRAMS if len(program("")) < 9000]
_PIECES = [
    b"\r\n", b"\r\n\r\n", b"\0", b"\xff", b"=?", b"=?x?b?=?=", b"--=_alternative", b'"', b";", b"*=",
    b"*0*=''%", b"charset=", b"; charset=idna", b"; charset=hex", b"; charset*=x''%00", b"multipart/mixed",
    b"message/rfc822", b"<",
]  # fmt: skip
_TAGS = [
    "<div>", "</div>", "<p>", "</p>", "<blockquote>", "</blockquote>", "<br>", "<pre>", "<li>", "<script>",
    "<!--", "<![", "<![x", "]>", "<!", "<?", "&#", "&#xd800;", "&#0;", "&#27;", "<a b='", "<div class>",
    "</", "yes", "\n",
]  # fmt: skip


def read(data):
    return answer.extract(message.parse(data).body, NOTICE).text


def read_or_refuse(data):
    with suppress(AanError):
        text = read(data)
        assert text.strip() and text.encode() and all(printable(line) == line for line in text.split("\n"))
    message.may_be_reply(data, [NOTICE.title])


@given(ANSWERS, st.sampled_from(programs.PROGRAMS))
def test_whatever_is_typed_comes_out_of_every_programs_layout(typed, program):
    assert read(program(typed)) == typed


@given(ANSWERS, st.sampled_from(programs.HEADINGS), GAPS, st.integers(30, 100), st.booleans(), st.booleans())
@example(_LINES[-4], f"{programs.SENDER} writes:", "\n", 30, False, True)
def test_whatever_is_typed_survives_any_heading_wrapping_and_position(
    typed, heading, gap, width, marks, above
):
    copy = wrapped(BODY, width)
    quotation = f"{heading}{gap}{quoted(copy) if marks else copy}"
    assert read(mail(part(f"{typed}{gap}{quotation}" if above else f"{quotation}{gap}{typed}"))) == typed


@given(ANSWERS, st.sampled_from(["", *programs.SIGNATURES]), st.sampled_from(programs.HEADER_BLOCKS), GAPS)
@example("?", programs.SIGNATURES[-1], programs.HEADER_BLOCKS[0], "\n")
def test_whatever_is_typed_survives_any_signature_and_header_block(typed, signature, block, gap):
    assert read(mail(part(f"{typed}\n\n{signature}{gap}{block}{gap}{BODY}"))) == typed


@given(
    st.sampled_from(_SMALL),
    st.lists(
        st.tuples(st.integers(0, 700) | st.integers(0, 9000), st.integers(0, 9), st.sampled_from(_PIECES)),
        max_size=4,
    ),
)
def test_a_damaged_mail_is_read_or_refused_and_never_crashes(data, edits):
    for at, length, piece in edits:
        data = data[:at] + piece + data[at + length :]
    read_or_refuse(data)


@given(st.lists(st.sampled_from(_TAGS) | st.text(max_size=3), max_size=12).map("".join))
@example("\x80")
def test_broken_html_is_read_or_refused_and_never_crashes(html):
    read_or_refuse(mail(part(html, "text/html")))


@pytest.mark.parametrize(
    "unit",
    [
        "-",
        " ",
        "\n",
        "> \n",
        "a:\n",
        "On 1 a@b wrote:\n",
        "From: a\n",
        "[cid:",
        "<div>",
        "<a ",
        "</b>",
        "<!--",
        "<a b='",
    ],
)
def test_the_largest_text_of_a_repeated_pattern_is_handled_quickly(unit):
    start = time.process_time()
    for kind in ("text/plain", "text/html"):
        read_or_refuse(mail(part("x\n" + unit * (60_000 // len(unit)), kind)))
    assert time.process_time() - start < 5

import subprocess

import pytest

from aan.errors import AanError
from aan.replies import answer, message
from tests.support import mail_programs as programs
from tests.support.mail_programs import (
    BODY,
    HEADINGS,
    KEY,
    NOTICE,
    REFERENCE,
    file,
    mail,
    multipart,
    part,
    quoted,
)
from tests.support.outside import need
from tests.support.servers import Authority

QUOTE = f"{HEADINGS[0]}\n{quoted(BODY)}"


def read(data):
    return answer.extract(message.parse(data).body, NOTICE).text


def read_text(text):
    return read(mail(part(text)))


@pytest.mark.parametrize("program", programs.PROGRAMS, ids=lambda program: program.__name__)
@pytest.mark.parametrize("typed", ["yes", "用欧洲区，别用镕 😀\n\n- größe <3 & more\nTo: production"])
def test_pressing_reply_and_typing_is_enough(program, typed):
    assert read(program(typed)) == typed


@pytest.mark.parametrize("heading", HEADINGS)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_quote_heading_in_any_language_and_however_wrapped_is_left_out(heading, gap):
    assert read_text(f"yes{gap}{heading}{gap}{quoted(BODY)}") == "yes"
    assert read_text(f"yes{gap}{heading}{gap}{BODY}") == "yes"
    assert read_text(f"{heading}\n{quoted(BODY)}{gap}yes") == "yes"


@pytest.mark.parametrize("block", programs.HEADER_BLOCKS)
@pytest.mark.parametrize("copy", [BODY, "Some text that is not the notice's."])
def test_an_unquoted_header_block_ends_the_answer(block, copy):
    assert read_text(f"yes\n{block}\n\n{copy}") == "yes"


@pytest.mark.parametrize("signature", programs.SIGNATURES)
def test_a_signature_is_left_out_above_or_below_the_quotation(signature):
    assert read_text(f"yes\n\n{signature}\n\n{QUOTE}") == "yes"
    assert read_text(f"yes\n\n{QUOTE}\n\n{signature}") == "yes"


@pytest.mark.parametrize(
    "typed",
    [
        "From: staging\nTo: production",
        "Move it.\nSubject: billing\nDate: tomorrow",
        "Use these:\n-v\n--force\n- not the cache",
        "Thanks,\nbut use staging",
        "Looks fine.\nThanks,\nbut do not deploy yet",
        "Looks fine.\nThanks!\nDo not deploy.",
        "Thanks",
        ">= 3 replicas",
        "Status: waiting",
        "On the ticket they wrote:\nuse blue",
        "On 5 January, not before",
        "Sent from my laptop, the logs look fine",
        "Warning: do not mail anyone",
        "This message is confidential. Use eu.",
        "To: production\nFrom: staging\nDate: tomorrow",
        "first\n---\nsecond",
        "if ready:\n    deploy()",
    ],
)
def test_an_answer_that_looks_like_a_mail_programs_text_is_kept_whole(typed):
    assert read_text(f"{typed}\n\n{QUOTE}") == typed
    assert read_text(f"{typed}\n\n{programs.HEADER_BLOCKS[1]}\n\n{BODY}") == typed


def test_answers_between_quoted_lines_and_a_postscript_are_kept():
    assert read_text(f"Hi,\n{HEADINGS[0]}\n> Which region?\neu\n> Size?\nlarge") == "Hi,\n\neu\n\nlarge"
    assert read_text("yes\nCheers,\nA. Person\n\nPS not today") == "yes\nPS not today"
    inside = BODY.replace("Which region?", "Which region?\neu-west")
    assert read_text(f"See below.\n\n{programs.HEADER_BLOCKS[0]}\n\n{inside}") == "See below.\n\neu-west"


def test_an_answer_typed_inside_the_signatures_box_is_not_lost():
    assert read(mail(part('<div class="gmail_signature">yes</div>', "text/html"))) == "yes"


def test_the_marker_still_works():
    found = answer.extract(message.parse(mail(part(f"\nAAN-REPLY {REFERENCE} 7\nyes\n{QUOTE}"))).body, NOTICE)
    assert found == answer.Answer("yes", answer.Marker(REFERENCE, 7))


def test_secrets_are_redacted_even_across_a_line_break():
    typed = "see https://example.com/x\npassword:\n\nhunter2\nthen go"
    assert read_text(typed) == "see [link omitted]\npassword=[redacted]\nthen go"


@pytest.mark.parametrize(
    ("typed", "charset", "codec"),
    [
        ("да", "koi8-r", None),
        ("はい", "iso-2022-jp", None),
        ("はい①", "Shift_JIS", "cp932"),
        ("똠 예", "ks_c_5601-1987", "cp949"),
        ("好的", "big5", None),
        ("“oui” à 5 €", "iso-8859-1", "cp1252"),
        ("sí", "us-ascii", "utf-8"),
        ("sí", "utf-16", None),
    ],
)
def test_a_character_set_is_read_as_mail_programs_mean_it(typed, charset, codec):
    assert read(mail(part(typed, charset=charset, codec=codec))) == typed


def test_a_file_saved_on_windows_or_from_an_mbox_reads_the_same():
    data = programs.gmail("größe")
    mbox = b"From person@example.com Sat Jan  2 18:00:00 2027\n" + data.replace(b"\r\n", b"\n")
    assert read(b"\xef\xbb\xbf" + data) == read(b"\r\n" + data + b"\r\n") == read(mbox) == "größe"


@pytest.mark.parametrize("encoding", ["quoted-printable", "base64", "8bit"])
def test_lines_that_a_relay_has_padded_read_the_same(encoding):
    typed = " ".join(["größe"] * 20)
    data = mail(part(f"{typed}\n\n{QUOTE}", encoding=encoding))
    assert read(data.replace(b"\r\n", b"  \r\n").replace(b"\n  \r", b"\n\r")) == typed


@pytest.mark.parametrize("options", [[], ["-nodetach"], ["-nodetach", "-stream"]], ids=str)
def test_mail_signed_by_openssl_is_read(home, options):
    Authority().certificate.private_key_and_cert_chain_pem.write_to_path(home / "key.pem")
    command = [need("openssl"), "smime", "-sign", "-signer", home / "key.pem", *options]
    signed = subprocess.run(command, input=part(f"ja\n\n{QUOTE}"), capture_output=True, check=True).stdout
    assert read(mail(signed.replace(b"\r\n", b"\n"), MIME_Version=None)) == "ja"


def test_in_a_thread_of_two_notices_the_nearest_is_meant():
    first, second = (f"<aan.{key}@agent-action-notifier.invalid>" for key in ("cd" * 32, KEY))
    assert message.parse(mail(part("yes"), References=first)).notice_key == KEY
    follow_up = mail(
        part("yes"), In_Reply_To="<0@example.com>", References=f"{first}\n {second} <0@example.com>"
    )
    assert message.parse(follow_up).notice_key == KEY


YES = part("yes")
REFUSED = {
    "automatic_email_reply_not_supported": [
        mail(YES, Auto_Submitted="auto-replied"),
        mail(YES, X_Autoreply="yes"),
        mail(YES, Subject="Automatic reply: Human input needed"),
        mail(YES, Subject="自动回复：Human input needed"),
        mail(YES, From="MAILER-DAEMON@example.com"),
        mail(multipart("report", YES, b"Content-Type: message/delivery-status\n\nAction: failed\n")),
    ],
    "forwarded_email_reply_not_supported": [
        mail(YES, Subject="Fwd: Human input needed"),
        mail(YES, Subject="[EXTERNAL] WG: Human input needed"),
        mail(YES, Subject="=?gb2312?B?16q3ojogeA==?="),
        mail(YES, Resent_From="other@example.com"),
        mail(part(f"look\n\n---------- Forwarded message ---------\n{BODY}")),
    ],
    "email_reply_attachments_not_supported": [
        mail(multipart("mixed", YES, file("application/pdf"))),
        mail(multipart("mixed", YES, file("image/png", "Content-Disposition: attachment"))),
        mail(multipart("mixed", YES, b"Content-Type: message/rfc822\n\n" + mail(YES))),
    ],
    "email_reply_text_too_large_or_empty": [
        programs.gmail(""),
        programs.outlook_below(""),
        mail(part("no " * 700)),
    ],
    "email_reply_too_large_or_empty": [b"", mail(part("x " * 40_000)), b"x" * (message.MOST_BYTES + 1)],
    "email_reply_encoding_not_supported": [
        mail(part("é", codec="cp1252")),
        mail(part("yes", charset="x-unknown", codec="ascii")),
        mail(b"Content-Transfer-Encoding: rot13\n\nlrf"),
    ],
    "ambiguous_email_reply": [mail(b"From: other@example.com\n" + YES), programs.gmail("yes")[:900]],
    "invalid_email_reply": [mail(YES).decode().encode("utf-16"), b"yes"],
    "invalid_email_reply_text": [mail(part("yes\x1b[2J"))],
    "invalid_email_reply_correlation": [mail(YES, Message_ID="none")],
    "email_reply_required_header_missing": [mail(YES, From=None), mail(YES, Message_ID=None)],
    "email_reply_plain_text_required": [mail(programs.LOGO)],
    "email_reply_mime_not_supported": [
        mail(multipart("encrypted", YES)),
        mail(file("application/pkcs7-mime")),
    ],
}


@pytest.mark.parametrize(
    ("code", "index"), [(code, i) for code in REFUSED for i in range(len(REFUSED[code]))]
)
def test_what_is_no_persons_answer_is_refused_with_its_cause(code, index):
    with pytest.raises(AanError) as caught:
        read(REFUSED[code][index])
    assert caught.value.code == code

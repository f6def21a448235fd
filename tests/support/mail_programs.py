"""Writes replies in the layouts of mail programs. They imitate each program; none is a capture."""

import base64
import html
import quopri
import textwrap

from aan.channels.protocol import Message

KEY, REFERENCE = "ab" * 32, "0123456789abcdef01234567"
NOTICE = Message(
    "Human input needed [3f9a1c07d2b4]",
    f"""Task reference: 3f9a1c07d2b4
Reported: 2027-01-02 18:00:00 UTC
Status: waiting
Link: https://ci.example.com/runs/7

1. Open the release plan, read the section about regions to its very end, and pick one of the two.

Question: Which region?
Press Reply and type your answer. You may start it with this line, but need not:
AAN-REPLY {REFERENCE} 1

This notice approves nothing. Respond where the task asks for it.""",
    key=KEY,
    reply_reference=REFERENCE,
    reply_revision=1,
)
BODY, TITLE, SENDER = NOTICE.body, NOTICE.title, "notifier@example.com"
PIXEL = base64.encodebytes(b"\x89PNG" + bytes(90_000)).decode()

HEADINGS = [
    f"On Sat, Jan 2, 2027 at 6:00\u202fPM <{SENDER}> wrote:",
    f"On Sat, Jan 2, 2027 at 6:00 PM Agent Attention Notifier <\n{SENDER}> wrote:",
    f"On Sat, Jan 2, 2027 at 6:00 PM Agent Notifier <{SENDER}>\nwrote:",
    f"On Saturday, 2 January 2027 at 18:00, The Agent Attention Notifier of the\nlaptop <{SENDER}>\nwrote:",
    f"On Monday, Notifier\n<{SENDER}> wrote:",
    f"On 1/2/27 18:00, {SENDER} wrote:",
    f"{SENDER} writes:",
    f"Quoting {SENDER}:",
    f"Am Sa., 2. Jan. 2027 um 18:00 Uhr schrieb Agent Attention Notifier <\n{SENDER}>:",
    f"{SENDER} schrieb am 02.01.2027 18:00:",
    f"Le sam. 2 janv. 2027 à 18:00, Agent Notifier <{SENDER}> a\nécrit\xa0:",
    f"El sáb, 2 ene 2027 a las 18:00, <{SENDER}> escribió:",
    f"Em sáb., 2 de jan. de 2027 às 18:00, <{SENDER}> escreveu:",
    f"Op 2 jan 2027 om 18:00 heeft {SENDER} het volgende geschreven:",
    f"сб, 2 янв. 2027 г. в 18:00, <{SENDER}>:",
    f"2 Oca 2027 Cmt, 18:00 tarihinde Agent Notifier <{SENDER}>\nşunu yazdı:",
    f"<{SENDER}> 于2027年1月2日周六 18:00写道：",
    f"Agent Attention Notifier of the laptop <{SENDER}>\n于2027年1月2日周六 18:00写道：",
    f"在 2027-01-02 18:00:00，{SENDER} 写道：",
    f"2027年1月2日(土) 18:00 <{SENDER}>:",
    f"2027년 1월 2일 (토) 오후 6:00, <{SENDER}>님이 작성:",
    f"\u202bבתאריך שבת, 2 בינו׳ 2027 ב-18:00 מאת <\u202a{SENDER}\u202c\u200f>:\u202c",
    f"---- On Sat, 02 Jan 2027 18:00:00 +0000 <{SENDER}> wrote ---",
]
_WHEN, _TO = "Saturday, January 2, 2027 6:00 PM", "person@example.com"
HEADER_BLOCKS = [
    f"{'_' * 32}\nFrom: {SENDER} <{SENDER}>\nSent: {_WHEN}\nTo: {_TO}\nSubject: {TITLE}",
    f"From: Notifier\nSent: {_WHEN}\nTo: Person",
    f"*From:* {SENDER}\n*Date:* {_WHEN}\n*To:* {_TO}\n*Subject:* {TITLE}",
    f"-----Original Message-----\nFrom: {SENDER}\nSent: {_WHEN}\nTo: {_TO}\nSubject: {TITLE}",
    f"Von: {SENDER}\nGesendet: Samstag, 2. Januar 2027 18:00\nAn: {_TO}\nBetreff: {TITLE}",
    f"De\xa0: {SENDER}\nEnvoyé\xa0: samedi 2 janvier 2027 18:00\nÀ\xa0: {_TO}\nObjet\xa0: {TITLE}",
    f"发件人: {SENDER}\n发送时间: 2027年1月2日 18:00\n收件人: {_TO}\n主题: {TITLE}",
    f"---- 回复的原邮件 ----\n| 发件人 | <{SENDER}> |\n| 日期 | 2027年01月02日 18:00 |\n| 主题 | {TITLE} |",
    f"Feladó: {SENDER}\nElküldve: 2027. január 2., szombat 18:00\nCímzett: {_TO}\nTárgy: {TITLE}",
    f"Date: {_WHEN}\nSubject: {TITLE}\nFrom: {SENDER}\nTo: {_TO}",
]
SIGNATURES = [
    "-- \nA. Person\nExample Ltd",
    "--\nA. Person",
    "Sent from my iPhone",
    "Sent from my Samsung Galaxy smartphone.",
    "Sent from Mail for Windows",
    "Sent from Yahoo Mail for iPhone",
    "Sent with Proton Mail secure email.",
    "Sent from my Android device with K-9 Mail. Please excuse my brevity.",
    "Get Outlook for iOS<https://aka.ms/o0ukef>",
    "Von meinem iPhone gesendet",
    "Envoyé de mon iPhone",
    "发自我的iPhone",
    "iPhoneから送信",
    "Best regards,\nA. Person\nExample Ltd | +1 555 0100\n[cid:image001.png@01DB0000.00000000]",
    "Mit freundlichen Grüßen\n\nA. Person",
    "This e-mail and any attachments are\nconfidential. If it reached you in error, delete it.",
]


def quoted(text):
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def wrapped(text, width=60):
    return "\n".join(piece for line in text.split("\n") for piece in textwrap.wrap(line, width) or [""])


def breaks(text):
    return html.escape(text).replace("\n", "<br>")


def divs(text):
    return "".join(f"<div>{html.escape(line) or '<br>'}</div>" for line in text.split("\n"))


def part(text, kind="text/plain", charset="utf-8", encoding="base64", codec=None):
    data = text.encode(codec or charset)
    data = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring, "8bit": bytes}[encoding](
        data
    )
    return (
        f"Content-Type: {kind}; charset={charset}\nContent-Transfer-Encoding: {encoding}\n\n".encode() + data
    )


def file(kind, *headers):
    lines = [f"Content-Type: {kind}", "Content-Transfer-Encoding: base64", *headers, "", PIXEL]
    return "\n".join(lines).encode()


def multipart(kind, *parts):
    boundary = f"\n--=_{kind}".encode()
    head = f'Content-Type: multipart/{kind}; boundary="=_{kind}"\n'.encode()
    return head + b"".join(boundary + b"\n" + one for one in parts) + boundary + b"--\n"


def mail(content, **headers):
    usual = {
        "From": _TO,
        "Subject": f"Re: {TITLE}",
        "Message-ID": "<1@example.com>",
        "In-Reply-To": f"<aan.{KEY}@agent-action-notifier.invalid>",
        "MIME-Version": "1.0",
    }
    merged = usual | {name.replace("_", "-"): value for name, value in headers.items()}
    head = "".join(f"{name}: {value}\n" for name, value in merged.items() if value is not None)
    return (head.encode() + content).replace(b"\n", b"\r\n")


LOGO = file('image/png; name="image001.png"', "Content-Disposition: inline", "Content-ID: <logo>")


def _gmail_html(answer):
    return (
        f'<div dir="ltr">{divs(answer)}<span class="gmail_signature_prefix">-- </span><br>'
        '<div class="gmail_signature">A. Person<img src="cid:logo"></div></div><br><div class="gmail_quote">'
        f'<div dir="ltr" class="gmail_attr">{breaks(HEADINGS[0])}<br></div>'
        f'<blockquote class="gmail_quote">{breaks(BODY)}</blockquote></div>'
    )


def gmail(answer):
    plain = f"{answer}\n\n-- \nA. Person\n[image: logo.png]\n\n{HEADINGS[1]}\n\n{quoted(wrapped(BODY))}\n"
    both = multipart(
        "alternative", part(plain, encoding="quoted-printable"), part(_gmail_html(answer), "text/html")
    )
    return mail(multipart("related", both, LOGO))


def html_only(answer):
    return mail(part(_gmail_html(answer), "text/html"))


def outlook_web(answer):
    """Its signature has no separator in the plain text. Only the HTML marks it."""
    rich = (
        f"<html><head><style>P {{margin:0}}</style></head><body>{divs(answer)}"
        '<div id="Signature"><div>A. Person</div><div>Example Ltd</div></div><hr>'
        f'<div id="divRplyFwdMsg">{breaks(HEADER_BLOCKS[0][33:])}</div><div>{breaks(BODY)}</div></body>'
    )
    plain = f"{answer}\n\nA. Person\nExample Ltd\n{HEADER_BLOCKS[0]}\n\n{BODY}\n"
    return mail(multipart("alternative", part(plain), part(rich, "text/html")))


def outlook_word(answer):
    def paragraphs(text):
        return "".join(
            f"<p class=MsoNormal>{html.escape(x) or '&nbsp;'}<o:p></o:p></p>\n" for x in text.split("\n")
        )

    rich = (
        "<html><head><!--[if gte mso 9]><xml><o:shapedefaults/></xml><![endif]--></head><body>"
        f"<![if !vml]><![endif]>{paragraphs(answer)}{paragraphs('')}<div><p class=MsoNormal>"
        f"{breaks(HEADER_BLOCKS[4])}</p></div>{paragraphs(BODY)}</body></html>"
    )
    return mail(
        multipart("mixed", part(rich, "text/html"), file("application/ms-tnef")), Subject=f"AW: {TITLE}"
    )


def outlook_below(answer):
    return mail(part(f"\n{HEADER_BLOCKS[3]}\n\n{wrapped(BODY)}\n\n{answer}\n"))


def apple(answer):
    """The heading is inside the quotation, and an image splits the text into parts."""
    rest = f"\nSent from my iPhone\n\n{quoted(HEADINGS[5])}\n> \n> \ufeff{quoted(BODY)[2:]}\n"
    image = file("image/png", "Content-Disposition: inline; filename=logo.png")
    return mail(multipart("mixed", part(f"{answer}\n\ufffc"), image, part(rest)))


def _flowed(text, prefix=""):
    def pieces(line):
        found = [f"{line[at : at + 20]} " for at in range(0, len(line), 20)] or [" "]
        return [*found[:-1], found[-1][:-1]]

    return "\n".join(f"{prefix} {piece}" for line in text.split("\n") for piece in pieces(line))


def thunderbird_below(answer):
    text = f"{HEADINGS[5]}\n{_flowed(BODY, '>')}\n{_flowed(answer)}\n\n-- \nA. Person\n"
    signed = part(text, "text/plain; format=flowed; delsp=yes", encoding="8bit")
    return mail(
        multipart("signed", signed, file("application/pgp-signature", "Content-Disposition: attachment"))
    )


def qq(answer):
    """It names no notice in its headers, calls GBK GB2312, and leaves entities in plain text."""
    text = (
        f"{html.escape(answer)}\n\n\n{'-' * 18}&nbsp;原始邮件&nbsp;{'-' * 18}\n"
        f'发件人: "notifier" <{SENDER}&gt;;\n'
        f"发送时间:&nbsp;2027年1月2日(星期六) 晚上6:00\n主题:&nbsp;{TITLE}\n\n{BODY}"
    )
    subject = f"=?gb18030?B?{base64.b64encode(f'回复：{TITLE}'.encode('gb18030')).decode()}?="
    content = part(text, charset="gb2312", codec="gb18030")
    return mail(content, In_Reply_To=None, X_Mailer="QQMail 2.x", Subject=subject)


def yahoo(answer):
    heading = f"On Saturday, January 2, 2027 at 06:00:00 PM GMT, <{SENDER}> wrote:"
    rich = (
        f'{divs(answer)}<div class="yahoo_quoted"><div>{breaks(heading)}</div><div>{breaks(BODY)}</div></div>'
    )
    return mail(
        multipart("alternative", part(f" {answer}\n    {heading}  \n \n {BODY}"), part(rich, "text/html"))
    )


def samsung(answer):
    return mail(part(f"{answer}-------- Original message --------From: {SENDER} Subject: {TITLE} {BODY}"))


def pgp_inline(answer):
    text = f"{answer}\n\n{HEADINGS[6]}\n{quoted(BODY)}\n\n-- \nA. Person".replace("\n-", "\n- -")
    text = f"- {text}" if text.startswith("-") else text
    armour = "-----BEGIN PGP SIGNATURE-----\n\niQEz\n-----END PGP SIGNATURE-----\n"
    return mail(part(f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{text}\n{armour}"))


PROGRAMS = [
    gmail, html_only, outlook_web, outlook_word, outlook_below, apple, thunderbird_below, qq, yahoo, samsung,
    pgp_inline,
]  # fmt: skip

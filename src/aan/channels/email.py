"""Email over SMTP, always encrypted and always to a verified server."""

import quopri
import re
import secrets
import smtplib
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from email.header import Header
from email.utils import formatdate

from msgspec import Struct

from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.redact import clip, printable
from aan.errors import AanError
from aan.system import mailservers
from aan.system.settings import Settings

ID_DOMAIN = "agent-action-notifier.invalid"
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_ADDRESS = rf"(?=[^@]{{1,64}}@){_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})*"
_REFUSALS: dict[type[Exception], str] = {
    smtplib.SMTPAuthenticationError: "smtp_authentication_failed",
    smtplib.SMTPSenderRefused: "smtp_sender_rejected",
    smtplib.SMTPDataError: "smtp_data_rejected",
    smtplib.SMTPConnectError: "smtp_connection_rejected",
}


class Account(Struct, frozen=True):
    server: mailservers.Server
    sender: str
    to: str
    reply_to: str


def is_set_up(settings: Settings, env: Mapping[str, str]) -> bool:
    return bool(settings.email.host) or "AAN_SMTP_HOST" in env


def account(settings: Settings, env: Mapping[str, str]) -> Account:
    """Raises an AanError that names what is wrong."""
    saved = settings.email
    server = mailservers.resolve("smtp", saved, env)
    addresses = []
    for field, default in (("from", saved.sender), ("to", saved.to), ("reply_to", saved.reply_to)):
        address = mailservers.setting("smtp", field, default, env)
        if (address or field != "reply_to") and not is_address(address):
            where = f"`{field}` ({mailservers.variable('smtp', field)})"
            mailservers.refuse("smtp", f"{where} must be one bare ASCII address, such as you@example.com.")
        addresses.append(address)
    return Account(server, *addresses)


def is_address(text: str) -> bool:
    return len(text) <= 254 and bool(re.fullmatch(_ADDRESS, text))


def compose(message: Message, account: Account) -> bytes:
    """Put together here, because `EmailMessage` decodes `=?…?=` in a title, line breaks included."""
    if not re.fullmatch("(?:[0-9a-f]{64})?:(?:[0-9a-f]{24})?", f"{message.key}:{message.reply_reference}"):
        raise ChannelError("invalid_notification", permanent=True)
    if message.reply_reference and not account.reply_to:
        raise ChannelError("email_reply_configuration_required", permanent=True)
    title = clip(" ".join(printable(message.title).split()), 200)
    if not title.isascii() or "=?" in title:
        title = Header(title, "utf-8", header_name="Subject").encode(linesep="\r\n")
    message_id = f"<aan.{message.key or secrets.token_hex(32)}@{ID_DOMAIN}>"
    headers = {
        "Subject": title,
        "From": account.sender,
        "To": account.to,
        "Reply-To": account.reply_to,
        "Date": formatdate(usegmt=True),
        "Message-ID": message_id,
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "OOF, AutoReply",
        "MIME-Version": "1.0",
        "Content-Type": 'text/plain; charset="utf-8"',
        "Content-Transfer-Encoding": "quoted-printable",
    }
    if message.reply_reference:
        headers |= {
            "References": message_id,  # some relays rewrite Message-ID, but a reply copies this too
            "X-AAN-Request-Reference": message.reply_reference,
            "X-AAN-Request-Revision": str(message.reply_revision),
        }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    text = "".join(f"{printable(line)}\n" for line in message.body.splitlines())
    return f"{head}\r\n".encode("ascii") + quopri.encodestring(text.encode()).replace(b"\n", b"\r\n")


class Email(Struct, frozen=True):
    account: Account
    password: str

    def __repr__(self) -> str:
        return f"Email({self.account!r})"

    def send(self, message: Message) -> str:
        data, server = compose(message, self.account), self.account.server
        try:
            tls = mailservers.tls_context(server)
        except AanError as error:
            raise ChannelError(error.code, permanent=True) from error
        try:
            smtp = _open(server, tls)
        except OSError as error:
            raise _classify(error, greeted=False) from None
        try:
            smtp.ehlo_or_helo_if_needed()
            if server.security == "starttls":
                if not smtp.has_extn("starttls"):
                    raise ChannelError("smtp_tls_unavailable", permanent=True)
                smtp.starttls(context=tls)
            if server.username:
                smtp.login(server.username, self.password)
            smtp.sendmail(self.account.sender, [self.account.to], data)
            with suppress(OSError):  # the message is accepted, however the goodbye goes
                smtp.quit()
        except OSError as error:
            raise _classify(error, greeted=True) from None
        finally:
            smtp.close()
        return "smtp_accepted"

    def withdraw(self, banner: str) -> None:
        """Mail that was sent stays."""


def connect(surroundings: Surroundings) -> Email:
    """It touches no network. The error's `__cause__` says what is wrong with the settings."""
    try:
        found = account(surroundings.settings, surroundings.env)
        return Email(found, mailservers.password(found.server, surroundings.env, surroundings.paths))
    except AanError as error:
        locked = error.code == "secret_unavailable"
        raise ChannelError(error.code, permanent=not locked, offline=locked) from error


def _open(server: mailservers.Server, tls: ssl.SSLContext) -> smtplib.SMTP:
    name = "[127.0.0.1]"  # left out, smtplib looks up this machine's name, slowly, and gives it away
    if server.security == "ssl":
        return smtplib.SMTP_SSL(server.host, server.port, name, timeout=mailservers.TIMEOUT, context=tls)
    return smtplib.SMTP(server.host, server.port, name, timeout=mailservers.TIMEOUT)


def _classify(error: OSError, greeted: bool) -> ChannelError:
    """Until a server has answered, nothing tells its absence from this machine being offline."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return ChannelError("smtp_recipients_rejected", all(c >= 500 for c, _ in error.recipients.values()))
    if isinstance(error, smtplib.SMTPResponseException):
        return ChannelError(_REFUSALS.get(type(error), "smtp_response_error"), 500 <= error.smtp_code < 600)
    if isinstance(error, smtplib.SMTPNotSupportedError) or type(error) is smtplib.SMTPException:
        return ChannelError("smtp_feature_unavailable", permanent=True)  # no way to log in
    if isinstance(error, ssl.SSLCertVerificationError):  # a hotel's sign-in page does this, and passes
        return ChannelError("smtp_tls_verification_failed")
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        code = "smtp_timeout"
    elif isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError | ConnectionResetError):
        code = "smtp_disconnected"
    elif isinstance(error, ssl.SSLError):
        return ChannelError("smtp_tls_failed")
    elif isinstance(error, socket.gaierror):
        code = "smtp_host_unavailable"
    else:
        code = "smtp_delivery_failed" if greeted else "smtp_connection_failed"
    return ChannelError(code, offline=not greeted)

"""Suggests a mail provider's servers from an address."""

from msgspec import Struct


class Provider(Struct, frozen=True):
    smtp: str
    imap: str
    smtp_security: str = "ssl"
    advice: str = "Use an app password, not the account's own."


_CODE = "Turn on IMAP/SMTP in the mailbox's settings, and use its authorization code (授权码)."
_KNOWN = {
    "gmail.com googlemail.com": Provider("smtp.gmail.com", "imap.gmail.com"),
    "icloud.com me.com mac.com": Provider("smtp.mail.me.com", "imap.mail.me.com", "starttls"),
    "fastmail.com fastmail.fm": Provider("smtp.fastmail.com", "imap.fastmail.com"),
    "yahoo.com": Provider("smtp.mail.yahoo.com", "imap.mail.yahoo.com"),
    "qq.com foxmail.com": Provider("smtp.qq.com", "imap.qq.com", advice=_CODE),
    "163.com": Provider("smtp.163.com", "imap.163.com", advice=_CODE),
    "126.com": Provider("smtp.126.com", "imap.126.com", advice=_CODE),
    "outlook.com hotmail.com live.com": Provider(
        "", "", advice="Microsoft takes no password from programs. Send from another account to this one."
    ),
}


def of(address: str) -> Provider:
    """For an unknown domain nothing is guessed: a password must not go to a host that was never chosen."""
    domain = address.rpartition("@")[2].lower()
    unknown = Provider("", "", advice="")
    return next((provider for names, provider in _KNOWN.items() if domain in names.split()), unknown)

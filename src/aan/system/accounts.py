"""The `[email]`, `[imap]` and `[push]` sections of `config.toml`. Their secrets are kept elsewhere."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Port = Annotated[int, Meta(ge=1, le=65535)]
Security = Literal["ssl", "starttls"]


class EmailSettings(Struct, frozen=True, forbid_unknown_fields=True):
    host: str = ""
    port: Port | None = None
    """465 for `ssl`, 587 for `starttls`."""
    security: Security = "ssl"
    username: str = ""
    ca_file: str = ""
    """Trust this certificate authority instead of the system's."""
    sender: str = field(default="", name="from")
    to: str = ""
    reply_to: str = ""


class ImapSettings(Struct, frozen=True, forbid_unknown_fields=True):
    host: str = ""
    port: Port | None = None
    """993 for `ssl`, 143 for `starttls`."""
    security: Security = "ssl"
    username: str = ""
    ca_file: str = ""
    folder: str = "INBOX"
    poll_seconds: Annotated[float, Meta(gt=0, le=86400)] = 30


class PushSettings(Struct, frozen=True, forbid_unknown_fields=True):
    targets: tuple[str, ...] = ()
    """Names. Each one's Apprise URL is a secret."""

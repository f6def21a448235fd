"""The settings for other machines."""

from typing import Annotated

from msgspec import Meta, Struct

HOST_NAME = r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,62}\Z"

Name = Annotated[str, Meta(pattern=HOST_NAME)]


class Broker(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A NATS server with JetStream. The last five are files."""

    url: str
    stream: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,32}\Z")] = "aan"
    """The stream's name, and the first word of its subjects."""
    creds: str = ""
    nkey: str = ""
    ca: str = ""
    cert: str = ""
    key: str = ""


class Remote(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One host over SSH, or a fleet behind a broker."""

    ssh: Annotated[str, Meta(pattern=r"\A(?!-)[^\s\x00-\x1f]*\Z")] = ""
    aan: str = ""
    """The program on the host, if it is not in a usual place."""
    nats: Broker | None = None

    def __post_init__(self) -> None:
        if bool(self.ssh) == bool(self.nats):
            raise ValueError("a remote has either `ssh` or `nats`")

"""What a channel provides. It sends or raises; the books are kept elsewhere."""

from collections.abc import Callable, Mapping
from typing import Protocol, TextIO

from msgspec import Struct

from aan.system.paths import Paths
from aan.system.settings import Settings


class Message(Struct, frozen=True, omit_defaults=True):
    title: str
    body: str
    key: str = ""
    """64 hex digits that stay the same across retries. Email makes its Message-ID of them."""
    session: str = ""
    """Where a click leads."""
    urgent: bool = False
    reply_reference: str = ""
    """For a workflow's request that takes a reply by email: its 24-digit reference."""
    reply_revision: int = 0
    revision: int = 0
    """Of the session, as this message shows it. A click marks nothing newer as read."""
    slot: str = ""
    """Tells apart several banners of one session."""

    @property
    def banner(self) -> str:
        """A banner replaces the one before it of the same name. One with no name cannot be withdrawn."""
        return f"{self.session}-{self.slot}" if self.slot else self.session

    @property
    def target(self) -> str:
        """What a click hands back."""
        return f"{self.session}@{self.revision}" if self.revision else self.session


class ChannelError(Exception):
    """Only `code` is stored, never a server's text. `offline` means that no attempt is counted."""

    def __init__(self, code: str, permanent: bool = False, offline: bool = False) -> None:
        super().__init__(code)
        self.code, self.permanent, self.offline = code, permanent, offline


class Surroundings(Struct, frozen=True):
    settings: Settings
    env: Mapping[str, str]
    paths: Paths
    on_click: Callable[[str], object] = lambda target: None
    click_command: tuple[str, ...] = ()
    """Does what `on_click` does, given the target as one more word, for a system that runs a command."""
    out: TextIO | None = None
    """Where the `stdout` channel prints, if not on standard output."""


class Channel(Protocol):
    def send(self, message: Message) -> str:
        """Returns the evidence that the message was accepted. That never means that it was seen."""

    def withdraw(self, banner: str) -> None:
        """Take back the banner of that name, where the system allows it."""

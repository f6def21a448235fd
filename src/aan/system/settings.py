"""Every setting in `config.toml`, with its default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from aan.system.accounts import EmailSettings, ImapSettings, PushSettings
from aan.system.duration import Duration as Duration
from aan.system.notice_settings import NoticeSettings, check_channel
from aan.system.remotes import Broker, Name, Remote

Price = Annotated[float, Meta(ge=0)]


class ModelPrice(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens. A cache price that is left out is the input price."""

    input: Price
    output: Price
    cache_read: Price | None = None
    cache_write: Price | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    channels: tuple[str, ...] = ()
    """Empty means `stdout`."""
    escalate_after: Duration = Duration(120)
    titles: bool = True
    language: Literal["", "en", "zh_CN"] = ""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8765
    ignore_agents: tuple[str, ...] = ()
    keep_sessions: Duration = Duration(365 * 86400)
    environment: dict[str, str] = {}
    """Variables that setup saw, for a login service that has no shell. A variable that is set wins."""
    prices: dict[str, ModelPrice] = {}
    notices: NoticeSettings = NoticeSettings()
    email: EmailSettings = EmailSettings()
    imap: ImapSettings = ImapSettings()
    push: PushSettings = PushSettings()
    remotes: dict[Name, Remote] = {}
    """Machines that this one follows."""
    publish: Broker | None = None
    """The broker that the service publishes this machine's feed to."""

    def __post_init__(self) -> None:
        for name in self.channels:
            check_channel(name)
        for name, kept in (("keep_sessions", self.keep_sessions), ("notices.keep", self.notices.keep)):
            if kept < 3600:  # 30 was meant as days, "6m" as months, or 0 as for ever
                raise ValueError(f'{name} is {kept:g} seconds. Give an hour or more, like "30d"')

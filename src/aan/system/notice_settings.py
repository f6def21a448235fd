"""The `[notices]` section of the settings."""

import re
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from aan.system.duration import Duration

ChannelName = Literal["desktop", "stdout", "email", "push"]
_CLOCK = r" *([01]?\d|2[0-3]):([0-5]\d) *"


def check_channel(name: str) -> None:
    if name not in get_args(ChannelName) and not re.fullmatch(r"push:\S+", name):
        raise ValueError(f"{name!r} is not a channel. The channels are {', '.join(get_args(ChannelName))}")


class NoticeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    active_within: Duration = Duration(60)
    """Input this recent means that the person is at the machine."""
    away_after: Duration = Duration(300)
    long_turn: Duration = Duration(60)
    """A finished turn escalates only if it ran for longer."""
    reminders: Annotated[int, Meta(ge=0)] = 3
    remind_every: Duration = Duration(600)
    digest_from: Annotated[int, Meta(ge=2)] = 4
    """This many messages that wait for one channel go as one."""
    quiet_hours: str = ""
    """Local time, such as "22:00-07:00"."""
    quiet: Literal["hold", "drop"] = "hold"
    quiet_channels: tuple[ChannelName, ...] = ("desktop", "stdout", "email", "push")
    share: tuple[Literal["project", "title", "tool", "host"], ...] = ()
    """What email and push may say besides the agent, the state and the reference."""
    keep: Duration = Duration(30 * 86400)
    """For how long finished deliveries and decisions are kept."""

    def __post_init__(self) -> None:
        self.quiet_minutes()

    def quiet_minutes(self) -> tuple[int, int] | None:
        """The start and end of quiet hours, in minutes after midnight."""
        if not self.quiet_hours:
            return None
        found = re.fullmatch(f"{_CLOCK}[-–]{_CLOCK}", self.quiet_hours)
        start, end = (int(found[n]) * 60 + int(found[n + 1]) for n in (1, 3)) if found else (0, 0)
        if start == end:
            raise ValueError(f'quiet_hours is {self.quiet_hours!r}. Give two times, like "22:00-07:00"')
        return start, end

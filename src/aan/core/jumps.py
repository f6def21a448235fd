"""What came of taking the person to a session."""

from typing import Literal

from msgspec import Struct


class Jump(Struct, frozen=True):
    outcome: Literal["focused", "resumed", "launched", "app_opened", "search_opened", "refused"]
    """`launched` is for a new session."""
    message: str
    """What was done, or why not."""
    command: str = ""
    """For the person to copy, when the jump is refused."""
    code: str = ""
    """Of a refusal: a stable word for scripts, such as `suspended`."""
    id: str = ""
    """The session's."""

"""The feed's messages: a line of JSON each over SSH, and a message each over NATS.

Each end treats what the other sends as untrusted. No field can hold a command, a link or a process.
"""

from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from aan.core.observations import Origin
from aan.core.redact import clip, printable
from aan.core.sessions import NeedKind, State
from aan.delivery.followers import Report
from aan.system.remotes import Name

VERSION = 1
BEAT = 15.0
"""Seconds between a follower's calls."""
MESSAGE_BYTES = 1_000_000
"""Within the default payload limit of a NATS server."""
RECORD_BYTES = 65_536
PAGE_RECORDS = 200
MOST_NEEDS = 64
MOST_MARKS = 8
TEXT_LENGTH = 200
PROJECT_LENGTH = 1024

Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{12,16}\Z")]
Number = Annotated[int, Meta(ge=0, le=2**53)]
Time = Annotated[float, Meta(ge=0, le=1e10)]
"""Epoch seconds by the host's clock."""
Text = Annotated[str, Meta(max_length=TEXT_LENGTH)]


class Reason(Struct, frozen=True, omit_defaults=True):
    """A need, with digests of its marks."""

    kind: NeedKind
    state: State
    at: Time
    marks: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=MOST_MARKS)]
    revision: Number
    what: Text = ""
    detail: Text = ""


class Record(Struct, frozen=True, omit_defaults=True, tag="session"):
    """The whole present state of a session, so that the newest record is all that a follower needs."""

    seq: Number
    id: Id
    source: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_-]{0,31}\Z")]
    session_id: Text
    state: State
    title: Text = ""
    project: Annotated[str, Meta(max_length=PROJECT_LENGTH)] = ""
    archived: bool = False
    stated_origin: Origin | None = None
    inferred_origin: Origin | None = None
    needs: Annotated[tuple[Reason, ...], Meta(max_length=MOST_NEEDS)] = ()
    read_revision: Number = 0
    activity_at: Time = 0.0
    turn_at: Time = 0.0
    stale_at: Time | None = None
    recheck_at: Time | None = None
    snoozed_until: Time | None = None


class Deletion(Struct, frozen=True, tag="deleted"):
    seq: Number
    id: Id


class Mark(Struct, frozen=True, omit_defaults=True):
    """What the person did to a session at the follower."""

    id: Id
    read: Number = 0
    """The host's revision that they saw."""
    jumped: bool = False
    snoozed_until: Time | None = None
    """Zero ends a snooze."""


class Message(Struct, frozen=True, kw_only=True):
    aan: int = VERSION


class Hello(Message, frozen=True, tag="hello"):
    """A host's first line over SSH. It comes at once, while the host may still be reading its history."""

    database: Id


class Page(Message, frozen=True, tag="page"):
    """Every change numbered above `after` and up to `upto`. One that starts at 0 starts the feed again."""

    database: Id
    after: Number
    upto: Number
    now: Time
    records: Annotated[list[Raw], Meta(max_length=PAGE_RECORDS)] = []
    """Read one by one, so that a bad one costs only itself."""
    more: bool = False
    service: bool = False
    first: bool = False
    """The host has just connected, so it may have missed any reply so far."""


class Totals(Message, frozen=True, tag="totals"):
    usage: Raw = Raw(b"null")
    """The report's `DailyTotals`, which are decoded only when some arrive."""
    more: bool = False


class Call(Message, frozen=True, tag="call"):
    """Asks for a page, even an empty one. The answer shows that the host is there and what was missed."""


class Reply(Message, frozen=True, tag="reply"):
    follower: Name
    database: Id | None
    """The host's, as the follower knows it."""
    rewind: Number | None = None
    """Send the changes after this again."""
    report: Report | None = None
    """Only from a follower that is up to date and alerts for the host."""
    marks: Annotated[list[Mark], Meta(max_length=PAGE_RECORDS)] = []


class Unreadable(ValueError):
    """Its text says why, and is safe to show."""


class Incompatible(Unreadable):
    pass


class _Versioned(Struct):
    aan: int


class Reader[T]:
    def __init__(self, shape: object, limit: int = MESSAGE_BYTES) -> None:
        self._decode, self._limit = msgspec.json.Decoder(shape).decode, limit

    def __call__(self, data: bytes | Raw) -> T:
        if len(data) > self._limit:
            raise Unreadable(f"it is larger than {self._limit:,} bytes")
        try:
            value: T = self._decode(data)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            _check_version(_version_in(data))
            raise Unreadable(clip(printable(str(error)), 160)) from None
        _check_version(getattr(value, "aan", VERSION))
        return value


def _version_in(data: bytes | Raw) -> int:
    try:
        return msgspec.json.decode(data, type=_Versioned).aan
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return VERSION


def _check_version(version: int) -> None:
    if version != VERSION:
        older = "this machine" if version > VERSION else "the other machine"
        theirs = clip(str(version), 10)
        raise Incompatible(
            f"it uses feed format {theirs}, and this aan uses {VERSION}. Upgrade aan on {older}"
        )


encode = msgspec.json.encode
from_host = Reader[Hello | Page | Totals](Hello | Page | Totals)
from_follower = Reader[Call | Reply](Call | Reply)
from_page = Reader[Record | Deletion](Record | Deletion, RECORD_BYTES)

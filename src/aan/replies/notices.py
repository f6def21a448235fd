"""The emails that a reply can answer."""

import msgspec
from msgspec import Struct

from aan.channels.protocol import Message
from aan.context import Context
from aan.store import replies


class Sent(Struct, frozen=True):
    message: Message
    accepted: bool
    """By the mail server, even if it was superseded on the way."""
    queued_at: float


def named(ctx: Context, digits: str) -> list[Sent]:
    """By their key, or by their request's reference. Newest first."""
    found = [
        Sent(msgspec.json.decode(message, type=Message), bool(evidence), queued_at)
        for evidence, queued_at, message in replies.emails_holding(ctx.db, digits)
    ]
    return [sent for sent in found if digits in (sent.message.key, sent.message.reply_reference)]

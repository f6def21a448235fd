"""What a click on a banner does. `python -m aan.delivery.clicks DATABASE TARGET` does it from outside."""

import sys

import msgspec

from aan.context import Context
from aan.delivery import wording
from aan.errors import AanError
from aan.inbox import jump, listing
from aan.store import outbox
lazy from aan.delivery import sending


def follow(ctx: Context, target: str) -> list[int]:
    """Jump. Returns the delivery that tells the person why, if the jump was refused."""
    try:
        try:
            if target.startswith(wording.DIGEST):
                done = jump.open_next(ctx)
            else:
                done = jump.open_session(ctx, *listing.find(ctx, target))
        except AanError as error:
            done = jump.Jump("refused", str(error))
        if done.outcome != "refused":
            return []
        message = msgspec.json.encode(wording.refusal(wording.voice(ctx), done.message, done.command))
        with ctx.transaction() as db:
            return [outbox.enqueue(db, "", "desktop", message, ctx.clock())]
    finally:
        ctx.close()  # each click has a thread of its own


def main(database: str, target: str) -> None:
    ctx = Context(database_path=database)
    listing.refresh(ctx)
    sending.deliver_due(ctx, only=follow(ctx, target))


if __name__ == "__main__":
    main(*sys.argv[1:])

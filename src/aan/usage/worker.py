"""The child process of `workers`: `python -m aan.usage.worker help|update DATABASE`."""

import gc
import os
import sys

from aan.agents import metering
from aan.context import Context
from aan.store import usage
from aan.usage import sources
from aan.usage.booking import Clerk
lazy from aan.usage import ledger


def _update(ctx: Context) -> None:
    """Its priority stays normal: a starved process that holds the write lock would hold up alerts."""
    ledger.update(ctx, lambda done, total: print(done, total, flush=True), alone=True)


def _help(ctx: Context) -> None:
    clerk = Clerk(ctx, shared=True)
    for agent in (
        "claude",
        "codex",
    ):  # they have the long histories, and the parent is still looking for files
        metering.rule(agent)
    with usage.importing(ctx.db):
        print(flush=True)
        for job in sys.stdin:
            print(flush=True)
            words = (word.split(":") for word in job.split())
            sources.read(clerk, ((agent, os.fsdecode(bytes.fromhex(path)), 0) for agent, path in words))
        clerk.flush()


if __name__ == "__main__":
    gc.disable()  # an import makes millions of objects and next to no cycles
    {"update": _update, "help": _help}[sys.argv[1]](Context(database_path=sys.argv[2]))
    os._exit(0)  # all is committed, and the parent is waiting

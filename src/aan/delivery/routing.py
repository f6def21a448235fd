"""Which channels are in use."""

from collections.abc import Iterable

from aan.context import Context
from aan.errors import AanError
from aan.system.notice_settings import check_channel
lazy from aan.channels import push


def configured(ctx: Context) -> tuple[str, ...]:
    """From `--channels` or `AAN_CHANNELS`, else from the settings, else `stdout`."""
    named = ctx.env.get("AAN_CHANNELS")
    return expand(ctx, ctx.settings.channels or ["stdout"] if named is None else named.split(","))


def expand(ctx: Context, names: Iterable[str]) -> tuple[str, ...]:
    """Checks the names, and puts its targets in the place of `push`."""
    chosen: list[str] = []
    for name in map(str.strip, names):
        try:
            check_channel(name)
        except ValueError as error:
            raise AanError(f"{error}.", "invalid_channels") from None
        if name == "push":
            chosen += push.channel_names(ctx.settings, ctx.env)
        else:
            chosen.append(name)
    return tuple(dict.fromkeys(chosen))


def is_immediate(ctx: Context) -> bool:
    """Whether a workflow's events skip the attention policy, as the event contract has it."""
    return "AAN_CHANNELS" in ctx.env or not ctx.settings.channels

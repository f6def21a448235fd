"""aan mute"""

import os
import re

import click

from aan.cli import output
from aan.context import Context
from aan.core import durations
from aan.errors import AanError
from aan.inbox import listing
lazy from aan.delivery import muting


@click.command("mute")
@click.argument("target", metavar="[PROJECT|DURATION]", required=False)
@click.option(
    "--project", metavar="PROJECT", help="The same as PROJECT, for a name that reads as a duration."
)
@click.option("--kind", metavar="KIND", default="", help="Such as finished, failed, permission or question.")
@click.option("--all", "everything", is_flag=True, help="Every alert. With --off, end every mute.")
@click.option("--for", "duration", metavar="DURATION", help="Such as 2h.  [default: until --off]")
@click.option(
    "--hold/--drop",
    default=None,
    help="Send later what is still unread, or never.  [default: hold for everything, else drop]",
)
@click.option("--off", is_flag=True, help="End the mute.")
@output.json_option
@click.pass_obj
def command(
    ctx: Context,
    target: str | None,
    project: str | None,
    kind: str,
    everything: bool,
    duration: str | None,
    hold: bool | None,
    off: bool,
    as_json: bool,
) -> None:
    """Silence a project, a kind of alert, or everything for a while.

    PROJECT is a folder, a folder's name, or the id of a session in it. The inbox still shows what is muted.
    With no arguments, this lists the mutes.

    \b
      aan mute 1h                  everything, for an hour
      aan mute ~/src/shop          that project, until --off
      aan mute . --kind finished   finished turns in this folder
      aan mute --off               alerts are on again
    """
    if target and not duration and _is_duration(target):
        target, duration = None, target
    if target is not None and project is not None:
        raise click.UsageError("Give the project once.")
    named = target if project is None else project
    if everything and (named or kind):
        raise click.UsageError("--all takes no project and no kind.")
    if off and duration:
        raise click.UsageError("--off takes no duration.")
    folder = "" if named is None else _project(ctx, named, known=[mute.project for mute in muting.mutes(ctx)])
    if off and everything:
        for mute in muting.mutes(ctx):
            muting.unmute(ctx, mute.project, mute.kind)
    elif off:
        if not muting.unmute(ctx, folder, kind) and (folder or kind):
            raise AanError("There is no such mute. `aan mute` lists them.", "unknown_mute")
    elif folder or kind or everything or duration:
        seconds = durations.seconds(duration) if duration else None
        muting.mute(ctx, folder, kind, seconds, not (folder or kind) if hold is None else hold)
    mutes, now = muting.mutes(ctx), ctx.clock()
    if as_json:
        output.json({"mutes": mutes})
    else:
        output.line("\n".join(muting.summary(mute, now) for mute in mutes) or "Nothing is muted.")


def _is_duration(word: str) -> bool:
    """Digits alone, or with a `d`, could also start a session's id. Six or more of them are taken for one."""
    try:
        durations.seconds(word)
    except AanError:
        return False
    return not re.fullmatch(r"[0-9a-f]{6,}", word)


def _project(ctx: Context, word: str, known: list[str]) -> str:
    """A word that names nothing is refused: a slip would otherwise mute nothing, and say that it had."""
    listing.refresh(ctx)
    if word in known:
        return word
    if os.path.isdir(folder := os.path.expanduser(word)):
        return os.path.realpath(folder)
    rows = listing.page(ctx, listing.Query("all", include_agents=True, search=word, limit=1000)).sessions
    if word and any(word in (row.project, re.split(r"[/\\]", row.project)[-1]) for row in rows):
        return word
    try:
        if folder := listing.find(ctx, word)[0].project:
            return folder
    except AanError as error:
        if error.code == "ambiguous_session":
            raise
    message = (
        f"{word!r} is not a folder, a project's name, a session with a project, or a duration such as 1h."
    )
    raise AanError(message, "unknown_project")

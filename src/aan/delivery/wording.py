"""The text of notices. What leaves the machine names only the agent, the state and a reference."""

import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from aan import agents
from aan.channels import LOCAL
from aan.channels.protocol import Message
from aan.context import Context
from aan.core.redact import clip, printable
from aan.core.sessions import WORKFLOW, Need, Session
from aan.system import language, words

STALE_AFTER = 300.0
DIGEST = "digest-"
"""Starts the name of a banner that stands for several sessions."""
_DIGEST_LINES = {"desktop": 5, "email": 100}
_DEFAULT_DIGEST_LINES = 10


class Voice(Struct, frozen=True):
    language: str
    host: str = ""
    """This machine's name."""
    share: tuple[str, ...] = ()


def voice(ctx: Context) -> Voice:
    settings = ctx.settings
    return Voice(language.choose(settings.language, ctx.env), ctx.host, settings.notices.share)


def key(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def alert(voice: Voice, session: Session, need: Need, channel: str) -> Message:
    _ = language.translations(voice.language).gettext
    shown = (
        ("project", "title", "tool", *(["host"] if session.host else [])) if channel in LOCAL else voice.share
    )
    agent = _("Workflow") if session.source == WORKFLOW else agents.LABELS.get(session.source, session.source)
    title = _("{agent}: {status}").format(
        agent=agent, status=words.status(voice.language, need.state, need.what)
    )
    if need.detail and need.what != "question" and "tool" in shown:
        title += f" ({clip(need.detail, 40)})"
    about = [
        re.split(r"[/\\]", session.project.rstrip("/\\"))[-1] if "project" in shown else "",
        _("on {host}").format(host=session.host or voice.host) if "host" in shown else "",
    ]
    # A workflow's title may be its summary, which only its producer can release.
    named = session.title if "title" in shown and session.source != WORKFLOW else ""
    lines = [" · ".join(filter(None, (" ".join(filter(None, about)), named)))]
    if channel != "desktop" or not lines[0]:
        lines.append(f"aan open {session.id}")
    body = "\n".join(printable(line) for line in lines if line)
    return Message(printable(title), body, urgent=need.kind == "request")


def reminder(voice: Voice, message: Message, waited: float) -> Message:
    _ = language.translations(voice.language).gettext
    title = _("{title}, {age} ago").format(title=message.title, age=words.brief(voice.language, waited))
    return replace(message, title=title)


def delayed(voice: Voice, message: Message, waited: float) -> Message:
    """Its first line warns that a message which waited long in the queue may be out of date."""
    if waited <= STALE_AFTER:
        return message
    _ = language.translations(voice.language).gettext
    line = _("Delayed: this was queued {age} ago and may be stale. Check the current state.")
    return replace(message, body=f"{line.format(age=words.brief(voice.language, waited))}\n{message.body}")


def digest(voice: Voice, messages: Sequence[Message], channel: str) -> Message:
    """One line for each session, requests first."""
    _, ngettext = (
        language.translations(voice.language).gettext,
        language.translations(voice.language).ngettext,
    )
    ranked = sorted(messages, key=lambda message: message.urgent)
    newest = sorted({message.session: message for message in ranked}.values(), key=lambda m: not m.urgent)
    most = _DIGEST_LINES.get(channel, _DEFAULT_DIGEST_LINES)
    lines = [clip(" · ".join([message.title, *message.body.split("\n")]), 240) for message in newest[:most]]
    if len(newest) > most:
        lines.append(_("and {n} more in `aan inbox`").format(n=len(newest) - most))
    title = ngettext("{n} session needs you", "{n} sessions need you", len(newest)).format(n=len(newest))
    whole = key(*(message.key for message in messages))
    return Message(title, "\n".join(lines), whole, DIGEST + whole[:12], any(m.urgent for m in messages))


def failure(voice: Voice, channel: str, code: str) -> Message:
    _ = language.translations(voice.language).gettext
    body = _(
        "A notice was not delivered ({code}). `aan doctor` names the fix; `aan retry-dead` sends it again."
    )
    return Message(_("aan cannot deliver to {channel}").format(channel=channel), body.format(code=code))


def refusal(voice: Voice, why: str, command: str) -> Message:
    _ = language.translations(voice.language).gettext
    return Message(_("aan could not take you there"), "\n".join(map(printable, filter(None, (why, command)))))


def trial(voice: Voice) -> Message:
    _ = language.translations(voice.language).gettext
    return Message(_("aan: test notice"), _("This is how aan tells you that an agent needs you."))

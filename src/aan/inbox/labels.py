"""How the table, the terminal UI and the tray word a row. Nothing here is printable as it is."""

import os
import re

from aan import agents
from aan.core.sessions import WORKFLOW
from aan.inbox.listing import Row
from aan.system import words
from aan.system.language import translations


def agent(language: str, source: str) -> str:
    _ = translations(language).gettext
    return _("Workflow") if source == WORKFLOW else agents.LABELS.get(source, source)


def title(row: Row) -> str:
    return row.title or folder(row) or row.session_id


def place(row: Row, here: str) -> str:
    return folder(row) if row.host == here else f"{folder(row)} @{row.host}".lstrip()


def path(whole: str, home: str) -> str:
    """A folder of this machine, with `~` for the home."""
    return f"~{whole.removeprefix(home)}" if f"{whole}{os.sep}".startswith(f"{home}{os.sep}") else whole


def age(language: str, row: Row, now: float) -> str:
    """How long it has waited, or else how long it has been quiet."""
    waits_since = row.attention_at if row.unread or row.open_requests else None
    return words.brief(language, now - (waits_since or row.activity_at))


def tags(language: str, row: Row) -> list[str]:
    catalogue, count = translations(language), row.open_requests
    _, ngettext = catalogue.gettext, catalogue.ngettext
    shown = {
        ngettext("{n} request", "{n} requests", count).format(n=count): count > 1,
        _("Snoozed"): row.snoozed_until,
        _("Stale"): row.stale,
        _("By an agent"): row.origin == "agent",
    }
    return [tag for tag, applies in shown.items() if applies]


def folder(row: Row) -> str:
    """Either separator, because the row may come from another system."""
    return re.split(r"[/\\]", row.project.rstrip("/\\"))[-1]

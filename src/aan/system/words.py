"""The words that the page, the tray, the terminal UI and the notices share. `language` is `en` or `zh_CN`."""

from aan.core import durations
from aan.system.language import translations


def states(language: str) -> dict[str, str]:
    _ = translations(language).gettext
    return {
        "idle": _("Idle"),
        "running": _("Running"),
        "waiting": _("Waiting for you"),
        "blocked": _("Blocked"),
        "finished": _("Finished"),
        "failed": _("Failed"),
        "interrupted": _("Interrupted"),
        "exited": _("Exited"),
        "completed": _("Completed"),
        "cancelled": _("Cancelled"),
        "unknown": _("Unknown"),
    }


def needs(language: str) -> dict[str, str]:
    """By `Need.what`: an agent's kind of request, or a workflow's kind of action."""
    _ = translations(language).gettext
    return {
        "permission": _("Needs permission"),
        "question": _("Has a question"),
        "login": _("Needs a sign-in"),
        "review": _("Needs a review"),
        "external_action": _("Needs an action"),
        "host_confirmation": _("Needs confirmation"),
    }


def views(language: str) -> dict[str, str]:
    _ = translations(language).gettext
    return {"pending": _("Pending"), "running": _("In progress"), "all": _("All")}


def status(language: str, state: str, need: str | None = None) -> str:
    """A short label, such as "Needs permission" or "Finished". An open request says more than its state."""
    asked = needs(language).get(need or "") if state in ("waiting", "blocked") else None
    return asked or states(language).get(state, state)


def lengths(language: str) -> dict[str, int]:
    """The seconds for which a snooze or a pause is offered."""
    _ = translations(language).gettext
    return {_("For 15 minutes"): 900, _("For 1 hour"): 3600, _("For 4 hours"): 14400, _("For 1 day"): 86400}


def units(language: str) -> dict[str, str]:
    _ = translations(language).gettext
    return {"s": _("{n}s"), "m": _("{n}m"), "h": _("{n}h"), "d": _("{n}d")}


def brief(language: str, seconds: float) -> str:
    """The largest whole unit of a length of time: `12s`, `5m`, `3h`, `2d`."""
    text = durations.brief(seconds)
    return units(language)[text[-1]].format(n=text[:-1])

"""Every address of the page."""

from msgspec import Struct
from starlette.routing import BaseRoute

from aan.context import Context
from aan.web import guard, health, inbox, pushing, report, shell
from aan.web.guard import operation


class Nothing(Struct):
    pass


def routes(ctx: Context) -> list[BaseRoute]:
    table: list[tuple[str, str, guard.Handler]] = [
        ("GET", "/", shell.file),
        ("GET", "/worker.js", shell.file),  # a service worker's scope is the folder that it is served from
        ("GET", "/static/{name}", shell.file),
        ("GET", "/words", shell.vocabulary),
        ("POST", "/sign-in", shell.sign_in),
        ("POST", "/aan/stay", shell.stay),
        ("POST", "/aan/sign-out", shell.sign_out),
        ("GET", "/aan/changes", pushing.changes),
        ("GET", "/aan/summary", operation(inbox.summary, Nothing)),
        ("GET", "/aan/sessions", operation(inbox.sessions, inbox.Listing)),
        ("GET", "/aan/why", operation(inbox.why, inbox.One)),
        ("POST", "/aan/open", operation(inbox.open_session, inbox.Opening)),
        ("POST", "/aan/read", operation(inbox.read, inbox.Reading)),
        ("POST", "/aan/snooze", operation(inbox.snooze, inbox.Snoozing)),
        ("POST", "/aan/origin", operation(inbox.origin, inbox.Overriding)),
        ("POST", "/aan/pause", operation(inbox.pause, inbox.Pausing)),
        ("POST", "/aan/resume", operation(inbox.resume, Nothing)),
        ("GET", "/aan/launch", operation(inbox.launchable, Nothing)),
        ("POST", "/aan/launch", operation(inbox.new_session, inbox.Launching)),
        ("POST", "/aan/usage-update", operation(report.update, Nothing)),
        ("GET", "/aan/usage-progress", operation(report.progress, Nothing)),
        ("GET", "/aan/report", operation(report.overview, report.Range)),
        ("GET", "/aan/day", operation(report.day, report.OneDay)),
        ("GET", "/aan/export", operation(report.export, report.Export)),
        ("GET", "/aan/health", operation(health.report, Nothing)),
        ("GET", "/aan/sources", operation(health.sources, Nothing)),
        ("POST", "/aan/retry", operation(health.retry, health.Retrying)),
        ("POST", "/aan/test-channel", operation(health.test, health.Testing)),
    ]
    return [guard.route(ctx, *row) for row in table]

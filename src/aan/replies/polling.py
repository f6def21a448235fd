"""Fetches replies from the mailbox, and only while an emailed question is open."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from aan.context import Context
from aan.errors import AanError
from aan.replies import inbox, notices
from aan.store import database, health, replies
from aan.system import locks, mailservers
from aan.system.paths import stamp
from aan.system.settings import Settings
from aan.workflows import requests
lazy from aan.replies import mailbox, message
lazy from aan.replies.mailbox import Folder
lazy from aan.system import secrets

PART = "reply mailbox"
NEEDS_A_PERSON = ("imap_authentication_failed", "imap_folder_unavailable", "invalid_imap_configuration")
_AFTER_REFUSAL = 900.0
"""Providers lock an account that keeps failing to log in."""
_MOST_HELD = 50


class Source(Struct, frozen=True):
    server: mailservers.Server
    folder: str
    interval: float


class _Cursor(Struct):
    mailbox: str = ""
    last: int = 0
    held: list[int] = []
    """Replies that came before their notice was recorded as accepted. They are read again."""


def is_set_up(settings: Settings, env: Mapping[str, str]) -> bool:
    return bool(settings.imap.host) or "AAN_IMAP_HOST" in env


def source(settings: Settings, env: Mapping[str, str]) -> Source:
    saved = settings.imap
    server = mailservers.resolve("imap", saved, env)
    try:
        interval = float(mailservers.setting("imap", "poll_seconds", saved.poll_seconds, env))
    except ValueError:
        interval = math.nan
    if not 0 < interval <= 86400:
        mailservers.refuse("imap", "AAN_IMAP_POLL_SECONDS must be a number of seconds, such as 30.")
    return Source(server, mailservers.setting("imap", "folder", saved.folder, env) or "INBOX", interval)


@contextmanager
def opened(ctx: Context, timeout: float = mailservers.TIMEOUT) -> Iterator[Folder]:
    found = source(ctx.settings, ctx.env)
    password = mailservers.password(found.server, ctx.env, ctx.paths)
    with mailbox.opened(found.server, password, found.folder, timeout) as folder:
        yield folder


def poll(ctx: Context, timeout: float = mailservers.TIMEOUT) -> dict[str, int]:
    """One look at the mailbox. Counts the mail that was `accepted`, a `duplicate` or `refused`."""
    counts = {"accepted": 0, "duplicate": 0, "refused": 0}
    found = source(ctx.settings, ctx.env)
    lock = locks.Lock(f"{ctx.paths.state}/mailbox.lock")
    if not (questions := _questions(ctx)) or not lock.acquire(timeout):
        return counts
    try:
        with opened(ctx, timeout) as folder:
            _take(
                ctx, folder, f"{found.server.secret_name}/{found.folder};{folder.validity}", questions, counts
            )
    finally:
        lock.release()
    return counts


def run(ctx: Context, stop: threading.Event) -> None:
    changed = threading.Event()
    ctx.listeners.append(changed.set)
    try:
        while not stop.is_set():
            changed.clear()
            if not is_set_up(ctx.settings, ctx.env) or not _questions(ctx):
                _report(ctx, "")
                if not stop.is_set():  # its ring may just have been cleared
                    changed.wait()
                stop.wait(0.5)  # a busy producer commits thousands of times a second
                continue
            try:
                poll(ctx)
                problem, pause = "", source(ctx.settings, ctx.env).interval
            except AanError as error:
                problem = str(error)
                pause = _AFTER_REFUSAL if error.code in NEEDS_A_PERSON else ctx.settings.imap.poll_seconds
            _report(ctx, problem)
            _pause(ctx, stop, pause)
    finally:
        ctx.listeners.remove(changed.set)


def _pause(ctx: Context, stop: threading.Event, seconds: float) -> None:
    """New settings or a new password end it early."""

    def stamps() -> tuple[str, str]:
        return stamp(ctx.paths.config), stamp(str(secrets.path(ctx.paths)))

    before, end = stamps(), time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and not stop.wait(min(left, 5)) and stamps() == before:
        pass


def _report(ctx: Context, problem: str) -> None:
    if problem != next((known.problem for known in health.problems(ctx.db) if known.part == PART), ""):
        with ctx.transaction() as db:
            health.report(db, PART, problem, ctx.clock())


def _questions(ctx: Context) -> list[notices.Sent]:
    """The emails of the requests that wait for a reply."""
    references = [requests.reference(r.task_id, r.request_id) for r in requests.awaiting_reply(ctx)]
    return [*notices.named(ctx, reference) for reference in references]


def _take(
    ctx: Context, folder: Folder, name: str, questions: list[notices.Sent], counts: dict[str, int]
) -> None:
    """Of mail that answers no notice, only a few headers are read."""
    saved = database.get(ctx.db, "imap", b"{}")
    cursor = msgspec.json.decode(saved, type=_Cursor)
    if cursor.mailbox != name:
        cursor = _Cursor(name)
    fresh = folder.newer(cursor.last, min(sent.queued_at for sent in questions))
    titles = [sent.message.title for sent in questions]
    wanted = [*cursor.held, *(uid for uid, head in folder.heads(fresh) if message.may_be_reply(head, titles))]
    held, refusals = [], []
    for uid in wanted:
        if (data := folder.message(uid, message.MOST_BYTES + 1)) is None:
            continue
        try:
            counts["duplicate" if inbox.ingest(ctx, data)["duplicate"] else "accepted"] += 1
        except AanError as error:
            if error.code == "reply_notice_not_accepted":
                held.append(uid)
            else:
                refusals.append(replies.Refusal(ctx.clock(), error.code, str(error)))
    counts["refused"] = len(refusals)
    moved = msgspec.json.encode(_Cursor(name, max([cursor.last, *fresh]), held[-_MOST_HELD:]))
    if moved != saved:
        with ctx.transaction() as db:
            database.put(db, "imap", moved)
            for refusal in refusals:
                replies.add_refusal(db, refusal)

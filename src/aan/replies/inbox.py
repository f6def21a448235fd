"""Takes replies in, lists them and hands them out. Nothing here changes a request or a task."""

import hashlib
from typing import Any

import msgspec

from aan.context import Context
from aan.errors import AanError
from aan.replies import notices
from aan.store import replies
from aan.workflows import requests
lazy from aan.replies import answer, message
lazy from aan.replies.message import Mail

NOTE = "A reply is unverified input. Its sender is not checked, and it resolves and approves nothing."
KEEP_OBSOLETE = 30 * 86400


def ingest(ctx: Context, data: bytes) -> dict[str, Any]:
    """`data` is one mail, as it was received. A refusal changes nothing."""
    mail = message.parse(data)
    sent = _notice(ctx, mail)
    notice = sent.message
    found = answer.extract(mail.body, notice)
    digest = hashlib.sha256(mail.message_id.encode(errors="replace")).hexdigest()[:32]
    with ctx.transaction() as db:
        request = requests.by_reference(ctx, notice.reply_reference)
        if not request or not request.pending or notice.reply_revision < request.asked_revision:
            problem = (
                "has changed. Reply to its newest notice" if request and request.pending else "is closed"
            )
            raise AanError(f"The request that this mail answers {problem}.", "email_reply_request_obsolete")
        if not sent.accepted:
            problem = "The mail server has not accepted the notice that this mail answers. See `aan status`."
            raise AanError(problem, "reply_notice_not_accepted")
        if found.marker not in (None, answer.Marker(notice.reply_reference, notice.reply_revision)):
            problem = "The AAN-REPLY line is from another notice. Reply again without it."
            raise AanError(problem, "email_reply_request_mismatch")
        known = replies.by_message(db, digest)
        earlier = known or replies.last_to(db, request.task_id, request.request_id)
        is_same = earlier is not None and (
            (earlier.request_reference, earlier.body, earlier.state)
            == (notice.reply_reference, found.text, "pending_unverified")
        )
        if known and not is_same:
            problem = "Another answer came with this Message-ID. Send a new reply."
            raise AanError(problem, "email_reply_message_id_conflict")
        about = (request.task_id, request.request_id, notice.reply_revision, notice.reply_reference)
        reply = earlier if earlier and is_same else replies.add(db, *about, found.text, ctx.clock())
        replies.link_message(db, digest, reply.id)
    return {
        "accepted": True,
        "duplicate": is_same,
        "reply_id": reply.id,
        "state": reply.state,
        "can_authorize": False,
    }


def listed(
    ctx: Context,
    include_obsolete: bool = False,
    task_id: str | None = None,
    request_id: str | None = None,
    include_consumed: bool = True,
    limit: int = 100,
) -> list[dict[str, Any]]:
    """Newest first."""
    found = replies.newest(ctx.db, task_id, request_id, include_obsolete, include_consumed, limit)
    return [msgspec.structs.asdict(reply) for reply in found]


def consume(ctx: Context, ids: list[int]) -> None:
    with ctx.transaction() as db:
        for reply_id in ids:
            if not replies.get(db, reply_id):
                raise AanError(f"There is no reply {reply_id}. See `aan replies list`.", "unknown_reply")
            replies.consume(db, reply_id, ctx.clock())


def prune(ctx: Context) -> None:
    now = ctx.clock()
    with ctx.transaction() as db:
        keep = ctx.settings.keep_sessions
        replies.prune(db, now - min(keep, KEEP_OBSOLETE), now - keep)


def _notice(ctx: Context, mail: Mail) -> notices.Sent:
    """The headers decide. Where a mail program or a relay has lost them, the marker does."""
    if mail.notice_key:
        found = notices.named(ctx, mail.notice_key)
    elif marker := answer.find_marker(mail.body):
        found = [
            s for s in notices.named(ctx, marker.reference) if s.message.reply_revision == marker.revision
        ]
    else:
        raise AanError(
            "The mail names no notice. Press Reply on the notice, or start with its AAN-REPLY line.",
            "invalid_email_reply_correlation" if mail.is_threaded else "email_reply_required_header_missing",
        )
    if not found:
        problem = "The mail answers a notice that this database does not hold. Check AAN_DB."
    elif not found[0].message.reply_reference:
        problem = (
            "That notice takes no reply. Only a workflow's request does, if it has a `reply_prompt` and was"
            " sent with --include-action."
        )
    else:
        return max(found, key=lambda sent: sent.accepted)
    raise AanError(problem, "unknown_or_ambiguous_reply_notice")

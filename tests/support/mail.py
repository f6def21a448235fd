"""Requests that take a reply, and replies to them."""

import email.policy
import itertools
import json
from email.message import EmailMessage

_numbers = itertools.count(1)


def question(request_id="region", prompt="Which region?", **changes):
    """An event, as JSON."""
    action = {"kind": "question", "steps": ["Pick a region."], "reply_prompt": prompt}
    return event("human_input_required", request_id=request_id, **{"action": action, **changes})


def event(kind, **fields):
    return json.dumps(
        {"version": 1, "event_id": f"e{next(_numbers)}", "task_id": "deploy", "type": kind, **fields}
    )


def reply(notice, text, **headers):
    """What pressing Reply on `notice`, an EmailMessage, and typing `text` sends. None drops a header."""
    mail = EmailMessage(policy=email.policy.SMTP)
    usual = {
        "From": notice["To"],
        "To": notice["Reply-To"],
        "Subject": f"Re: {notice['Subject']}",
        "Message-ID": f"<reply{next(_numbers)}@example.com>",
        "In-Reply-To": notice["Message-ID"],
        "References": notice["Message-ID"],
    }
    for name, value in (usual | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            mail[name] = str(value)
    quoted = "".join(f"> {line}\n" for line in notice.get_content().splitlines())
    mail.set_content(f"{text}\n\nOn Sat, Jan 2, 2027 at 6:00 PM <{notice['From']}> wrote:\n{quoted}")
    return mail.as_bytes()

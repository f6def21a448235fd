"""Version 1 of the event that a workflow reports. The order of the checks is part of the contract."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from aan.core.redact import clip, redact
from aan.errors import AanError
lazy from aan.core import links

EventType = Literal["human_input_required", "request_resolved", "task_status"]
Status = Literal["running", "waiting", "blocked", "unknown", "completed", "failed", "cancelled"]
Outcome = Literal["handled", "cancelled", "superseded"]
ActionKind = Literal["login", "question", "review", "external_action", "host_confirmation"]

LARGEST = 16384
"""In bytes."""
LONGEST_TEXT, LONGEST_STEP, MOST_STEPS = 400, 500, 12
TYPES, STATUSES, OUTCOMES, ACTION_KINDS = map(get_args, (EventType, Status, Outcome, ActionKind))
WAITING = ("waiting", "blocked")
TERMINAL = ("completed", "failed", "cancelled")

_is_id = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}").fullmatch


class Action(Struct, frozen=True):
    """What the person is asked to do."""

    kind: ActionKind
    steps: tuple[str, ...]
    reply_prompt: str = ""
    """A question that they can answer by replying to the email."""
    completion_hint: str = ""


class Event(Struct, frozen=True, omit_defaults=True):
    """An event with its defaults filled in, its text redacted and its link normalised."""

    event_id: str
    task_id: str
    type: EventType
    request_id: str = ""
    summary: str = ""
    action_url: str = ""
    action: Action | None = None
    independent_work: bool = False
    status: Status | Literal[""] = ""
    outcome: Outcome | Literal[""] = ""

    @property
    def digest(self) -> bytes:
        """Tells a repeat from another event under the same id."""
        return hashlib.sha256(msgspec.json.encode(self)).digest()[:16]


_FIELDS = ("version", *Event.__struct_fields__)
_SLIPS = {
    r",[}\]]": "JSON takes no comma after the last item",
    r".?(?:/[/*]|#)": "JSON has no comments",
    r".?['“”]": "JSON takes only straight double quotes",
    r".?\\": "Write a backslash twice",
    r".?```": "Leave out the code fence",
    r"}{": "Send one event at a time",
}
"""What people get wrong, by the text from the character before the place where the parser stops."""


def too_large() -> AanError:
    return AanError(f"The event is over {LARGEST} bytes. Shorten it.", "event_too_large")


def parse(data: bytes, hosts: Callable[[], Collection[str]] = tuple) -> Event:
    """`hosts` gives those that a link may be on. No refusal repeats a value, which might be a secret."""
    fields = _object(_decode(data), "An event", _FIELDS, "invalid_event_fields")
    if type(fields.get("version")) is not int or fields["version"] != 1:
        raise AanError(
            "version must be the integer 1, without quotes or a point.", "unsupported_event_version"
        )
    event_id, task_id = _id(fields, "event_id"), _id(fields, "task_id")
    kind = _one_of(fields.get("type"), TYPES, "type", "invalid_event_type")
    if kind == "task_status" and fields.get("request_id", "") != "":
        raise AanError(
            "A task_status is about the whole task. Leave request_id out.", "unexpected_request_id"
        )
    request_id = "" if kind == "task_status" else _id(fields, "request_id")
    summary = _text(fields.get("summary", ""), "summary", LONGEST_TEXT, "invalid_summary")
    if (link := fields.get("action_url", "")) != "":
        link = links.normalise(link, hosts())
    action = _action(fields["action"]) if "action" in fields else None
    if action and kind != "human_input_required":
        raise AanError("Only a human_input_required event takes an action.", "unexpected_action")
    if action and action.kind == "login" and not link:
        message = "A login action needs an action_url: the official page on which to sign in."
        raise AanError(message, "login_requires_official_action_url")
    independent = fields.get("independent_work", False)
    if not isinstance(independent, bool):
        raise AanError("independent_work must be true or false, without quotes.", "invalid_independent_work")
    status, outcome = fields.get("status", ""), fields.get("outcome", "")
    for name, value in (("status", status), ("outcome", outcome)):
        if not isinstance(value, str):
            raise AanError(f"{name} must be a string, or be left out.", "invalid_state")
    if kind == "human_input_required":
        status = status or "waiting"
    event = Event(event_id, task_id, kind, request_id, summary, link, action, independent, status, outcome)
    _check_state(event)
    return event


def _decode(data: bytes) -> object:
    if len(data) > LARGEST:
        raise too_large()
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        near = error.doc[: error.pos].rstrip()[-1:] + error.doc[error.pos :]
        slip = next((f". {hint}" for pattern, hint in _SLIPS.items() if re.match(pattern, near)), "")
        where = f"{error.msg}: line {error.lineno}, column {error.colno}{slip}"
        cause = where if error.doc.strip() else "It is empty"
    except UnicodeDecodeError as error:
        cause = f"Byte {error.start + 1} is not UTF-8. Save it as UTF-8"
    except ValueError, RecursionError:
        cause = "It nests too deeply, or has too long a number"
    raise AanError(f"The event is not one JSON value. {cause}.", "invalid_json")


def _check_state(event: Event) -> None:
    if event.type == "human_input_required":
        _one_of(event.status, WAITING, "The status of a request", "request_must_wait")
    elif event.type == "task_status":
        _one_of(event.status, STATUSES, "status", "invalid_task_status")
    else:
        _one_of(event.outcome, OUTCOMES, "outcome", "invalid_resolution_outcome")
        names = ("status", "summary", "action_url", "independent_work")
        if extra := ", ".join(name for name in names if getattr(event, name)):
            message = f"A resolution carries only its outcome. Report {extra} in a task_status after it."
            raise AanError(message, "unexpected_resolution_fields")
    if event.outcome and event.type != "request_resolved":
        raise AanError("Only a request_resolved event takes an outcome.", "unexpected_outcome")
    if event.independent_work and event.status not in WAITING:
        message = f"independent_work can be true only while waiting or blocked, not with {event.status}."
        raise AanError(message, "unexpected_independent_work")


def _action(value: object) -> Action:
    fields = _object(value, "An action", Action.__struct_fields__, "invalid_action_fields")
    kind = _one_of(fields.get("kind"), ACTION_KINDS, "action.kind", "invalid_action_kind")
    listed = fields.get("steps")
    if not isinstance(listed, list) or not 1 <= len(listed) <= MOST_STEPS:
        raise AanError(f"action.steps must be a list of 1 to {MOST_STEPS} strings.", "invalid_action_steps")
    steps = []
    for number, step in enumerate(listed, 1):
        steps.append(_text(step, f"Step {number}", LONGEST_STEP, "invalid_action_step"))
        if not steps[-1]:
            raise AanError(f"Step {number} is blank.", "invalid_action_step")
    prompt, hint = (
        _text(fields.get(name, ""), f"action.{name}", LONGEST_TEXT, f"invalid_{name}")
        for name in ("reply_prompt", "completion_hint")
    )
    return Action(kind, tuple(steps), prompt, hint)


def _object(value: object, what: str, known: Sequence[str], code: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise AanError(f"{what} must be one JSON object.", code)
    for name in value:
        if name not in known:
            shown = clip(redact(name), 40)
            raise AanError(f"{what} has no field {shown!r}. Its fields are: {', '.join(known)}.", code)
    return value


def _id(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    if isinstance(value, str) and _is_id(value):
        return value
    rule = "a string of 1 to 128 ASCII letters, digits and _ . : - that starts with a letter or digit"
    cause = f"must be {rule}" if name in fields else f"is missing. It is {rule}"
    raise AanError(f"{name} {cause}.", f"invalid_{name}")


def _one_of(value: Any, choices: Sequence[str], name: str, code: str) -> Any:
    if value not in choices:
        raise AanError(f"{name} must be one of: {', '.join(choices)}.", code)
    return value


def _text(value: object, name: str, longest: int, code: str) -> str:
    if not isinstance(value, str):
        raise AanError(f"{name} must be a string, in quotes, and not null.", code)
    if len(value) > longest:
        raise AanError(f"{name} has {len(value)} characters, and the limit is {longest}.", code)
    return redact(value) if value else ""

import json
import re
from contextlib import suppress
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aan.core import events
from aan.errors import AanError
from tests.support.events import encode, event, report, request, resolution

SCHEMA = json.loads(files("aan.workflows").joinpath("event.schema.json").read_bytes())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
LINK = "https://example.com/a"


def parse(fields):
    return events.parse(fields if isinstance(fields, bytes) else encode(fields), lambda: {"example.com"})


def refusal(fields):
    with pytest.raises(AanError) as caught:
        parse(fields)
    return caught.value


def action(**fields):
    return {"kind": "review", "steps": ["Look"], **fields}


REFUSALS = [
    ([], "invalid_event_fields", "JSON object"),
    (request(colour="red"), "invalid_event_fields", "'colour'"),
    *((request(version=v), "unsupported_event_version", "version") for v in (..., 2, True, "1", None)),
    *(
        (request(event_id=v), "invalid_event_id", "event_id")
        for v in (..., "", "-a", "a b", "a\n", "a" * 129)
    ),
    *((request(task_id=v), "invalid_task_id", "task_id") for v in (..., 7, None, "é", "a/b")),
    *((event(v), "invalid_event_type", "task_status") for v in (..., "done", ["task_status"], None)),
    (request(...), "invalid_request_id", "missing"),
    (resolution(""), "invalid_request_id", "request_id"),
    *((report("running", request_id=v), "unexpected_request_id", "request_id") for v in ("r", None, 0)),
    (request(summary="x" * 401), "invalid_summary", "401 characters, and the limit is 400"),
    (request(summary=None), "invalid_summary", "string"),
    *((request(action_url=v), "unsafe_action_url", "string") for v in (None, False, 0)),
    *((request(action=v), "invalid_action_fields", "action") for v in (None, [], action(url=LINK))),
    *((request(action=v), "invalid_action_kind", "login") for v in ({}, action(kind={}), action(kind="x"))),
    *((request(action=action(steps=v)), "invalid_action_steps", "12") for v in ([], "Look", ["a"] * 13)),
    *(
        (request(action=action(steps=["a", v])), "invalid_action_step", "Step 2")
        for v in (" \0", 1, "x" * 501)
    ),
    (request(action=action(reply_prompt="x" * 401)), "invalid_reply_prompt", "401"),
    (request(action=action(completion_hint=None)), "invalid_completion_hint", "string"),
    (report("waiting", action=action()), "unexpected_action", "human_input_required"),
    (request(action=action(kind="login")), "login_requires_official_action_url", "action_url"),
    *((request(independent_work=v), "invalid_independent_work", "true or false") for v in (1, "true", None)),
    (request(status=None), "invalid_state", "status"),
    (resolution(outcome=1), "invalid_state", "outcome"),
    (request(status="running"), "request_must_wait", "waiting, blocked"),
    *((report(v), "invalid_task_status", "completed") for v in (..., "", "done", "Running")),
    *((resolution(outcome=v), "invalid_resolution_outcome", "handled") for v in (..., "approved", "ended")),
    (resolution(status="running"), "unexpected_resolution_fields", "status"),
    (resolution(summary="Done"), "unexpected_resolution_fields", "summary"),
    (resolution(action_url=LINK), "unexpected_resolution_fields", "action_url"),
    (resolution(independent_work=True), "unexpected_resolution_fields", "independent_work"),
    (request(outcome="handled"), "unexpected_outcome", "outcome"),
    (report("running", independent_work=True), "unexpected_independent_work", "running"),
]
VALID = [
    request("A" + "_.:-" * 31 + "z09", summary="字" * 400, status="", outcome="", action_url=""),
    request(action=action(kind="login", steps=["x " * 250] * 12), action_url=LINK, independent_work=True),
    resolution(outcome="superseded", status="", summary="", action_url="", independent_work=False),
    report("blocked", request_id="", independent_work=True),
]


@pytest.mark.parametrize(("fields", "code", "cause"), REFUSALS)
def test_a_bad_field_is_refused_with_its_code_and_cause_and_by_the_schema(fields, code, cause):
    error = refusal(fields)
    assert error.code == code
    assert cause in str(error)
    assert not VALIDATOR.is_valid(fields)


@pytest.mark.parametrize("fields", VALID)
def test_values_at_their_limits_pass(fields):
    assert parse(fields).event_id == fields["event_id"]
    VALIDATOR.validate(fields)


def test_faults_are_reported_in_the_order_of_the_contract():
    faults = [
        ("extra", 1, ..., "invalid_event_fields"),
        ("version", 1.0, 1, "unsupported_event_version"),
        ("event_id", "", "e", "invalid_event_id"),
        ("task_id", "", "t", "invalid_task_id"),
        ("type", "", "task_status", "invalid_event_type"),
        ("request_id", "r", ..., "unexpected_request_id"),
        ("summary", 1, "", "invalid_summary"),
        ("action_url", "ftp://x", "", "unsafe_action_url"),
        ("action", action(), ..., "unexpected_action"),
        ("independent_work", 1, True, "invalid_independent_work"),
        ("status", "x", "running", "invalid_task_status"),
        ("outcome", "handled", "", "unexpected_outcome"),
    ]
    fields = {name: bad for name, bad, _, _ in faults}
    for name, _, good, code in faults:
        assert refusal(fields).code == code
        fields = {key: value for key, value in (fields | {name: good}).items() if value is not ...}
    assert refusal(fields).code == "unexpected_independent_work"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \r\n", "empty"),
        (b'{"version": 1,\nevent_id}', "line 2"),
        (b"{}\n{}", "Extra data"),
        ('{"summary": "café"}'.encode("cp1252"), "UTF-8"),
        (b"[" * 16000, "deep|Expecting value"),  # newer Pythons get to its end
        (b"9" * 16000, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_json_is_refused_with_the_cause(data, cause):
    error = refusal(data)
    assert error.code == "invalid_json"
    assert re.search(cause, str(error))


def test_the_size_limit_is_16384_bytes():
    data = encode(request()).ljust(16384)
    assert parse(data).status == "waiting"
    assert refusal(data + b" ").code == "event_too_large"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    fields = request(summary="请审核 café")
    text = json.dumps(fields, indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    assert parse(text.encode(encoding)) == parse(fields)


def test_text_is_redacted_and_its_length_counted_before_that():
    text = 'a@b.io\r\nGITHUB_TOKEN=abc {"password": "x y"} src/aan/workflows/intake/and/other/long/paths/too'
    parsed = parse(
        request(summary=text, action=action(steps=[text], reply_prompt=text, completion_hint=text))
    )
    assert parsed.summary == (
        '[email redacted] GITHUB_TOKEN=[redacted] {"password=[redacted]}'
        " src/aan/workflows/intake/and/other/long/paths/too"
    )
    assert {*parsed.action.steps, parsed.action.reply_prompt, parsed.action.completion_hint} == {
        parsed.summary
    }
    assert len(parse(request(summary="a@b.io " * 57)).summary) > 400


def test_a_repeat_is_judged_after_defaults_redaction_and_link_normalising():
    one = request(event_id="e", summary="token=1", action_url="https://EXAMPLE.com:443")
    two = one | {"summary": "token=2", "action_url": "https://example.com/", "status": "waiting"}
    assert parse(one).digest == parse(two).digest != parse(one | {"status": "blocked"}).digest


@pytest.mark.parametrize("path", ["/task-list/", "/risk-review", "/desk-booking/7", "/tokens/new", "/请/%20"])
def test_an_ordinary_link_passes(path):
    fields = request(action_url=f"HTTPS://Example.COM:443{path}")
    assert parse(fields).action_url == f"https://example.com{path}"
    VALIDATOR.validate(fields)


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        ("http://example.com/hush", "https://"),
        ("javascript:hush()", "https://"),
        ("https:///hush", "host"),
        ("https://example.com.other.test/hush", "example.com.other.test, which is not an allowed host"),
        ("https://sub.example.com/hush", "--action-host"),
        ("https://me:hush@example.com/", "user name"),
        ("https://example.com:8443/hush", "port"),
        ("https://example.com:hush/", "malformed"),
        ("https://[example.com/hush", "malformed"),
        ("https://example.com/?code=hush", "query"),
        ("https://example.com/#hush", "fragment"),
        ("https://example.com\\@other.test/hush", "backslash"),
        ("https://example.com/\nBcc: hush", "control"),
        ("https://example.com/\u202ehush", "control"),
        ("https://example.com/hush" + "a" * 2048, "2048"),
        ("https://example.com/reset/Token/hush", "'token/'"),
        ("https://example.com/x;access_token=hush", "credential"),
        ("https://example.com/API%25255Fkey%3Dhush", "credential"),
        ("https://example.com/keys/sk-hush", "credential"),
        ("https://example.com/a_ghp_hush", "credential"),
    ],
    ids=lambda value: value[:40],
)
def test_an_unsafe_link_is_refused_without_being_repeated(link, cause):
    error = refusal(request(action_url=link))
    assert error.code == "unsafe_action_url"
    assert cause in str(error)
    assert "hush" not in str(error)


def test_the_schema_is_a_valid_schema():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


WORDS = [*events.TYPES, *events.STATUSES, *events.OUTCOMES, *events.ACTION_KINDS, "", " ", "r2", "x" * 401]
LINKS = st.lists(st.sampled_from([*"/?#:@ \\a[\n", "443", "%2f"]), max_size=4).map(
    lambda parts: "https://example.com" + "".join(parts)
)
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.5, *WORDS]) | st.text(max_size=6)
ACTIONS = st.builds(
    lambda changes: action() | changes,
    st.dictionaries(
        st.sampled_from(events.Action.__struct_fields__), SCALARS | st.lists(SCALARS), max_size=2
    ),
)
CHANGES = st.one_of(
    st.tuples(st.sampled_from(["version", "extra", *events.Event.__struct_fields__]), st.just(...) | SCALARS),
    st.tuples(st.just("action"), ACTIONS),
    st.tuples(st.just("action_url"), LINKS),
)


@settings(max_examples=700)
@given(st.sampled_from([*VALID, request(), resolution(), report("running")]), st.lists(CHANGES, max_size=2))
def test_the_schema_and_the_parser_agree(base, changes):
    fields = {name: value for name, value in (base | dict(changes)).items() if value is not ...}
    try:
        parse(fields)
    except AanError as error:
        assert "not an allowed host" in str(error) or not VALIDATOR.is_valid(fields)
    else:
        VALIDATOR.validate(fields)


@settings(max_examples=400)
@given(st.sampled_from(VALID), st.integers(0, 400), st.integers(0, 8), st.binary(max_size=8))
def test_damaged_bytes_give_an_event_that_can_be_stored_or_a_refusal(base, at, lost, junk):
    data = encode(base)
    with suppress(AanError):
        assert len(parse(data[:at] + junk + data[at + lost :]).digest) == 16


@given(st.text(st.characters() | st.sampled_from("\ud800\x1b\r\n\u202e"), max_size=60))
def test_any_summary_is_stored_as_one_line_that_cannot_steer_a_terminal(text):
    parsed = parse(request(summary=text))
    assert not set(parsed.summary) & set("\ud800\x1b\r\n\u202e")
    assert len(parsed.digest) == 16


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"version": 1,\r\n}', "comma"),
        ('// mine\n{"version": 1}', "no comments"),
        ("{“version”: 1}", "straight double quotes"),
        ('{"summary": "C:\\Data"}', "backslash twice"),
        ('```json\n{"version": 1}\n```', "code fence"),
        ('{"version": 1}\n{"version": 1}', "line 2, column 1. Send one event"),
    ],
)
def test_a_slip_in_hand_written_json_is_named(text, hint):
    with pytest.raises(AanError, match=hint):
        events.parse(text.encode())

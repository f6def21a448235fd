"""What the recordings do not show. ZCode and Antigravity are built from their documented formats."""

import json
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aan import agents
from aan.agents import metering
from aan.agents.protobuf import MalformedError, Message
from aan.store import usage
from tests.support.spending import NOON, built, encoded, epoch, sessions, spent, write
from tests.usage.test_recordings import RECORDINGS, billed, restore

AT = int(epoch(NOON))


def sql(path, script, *rows):
    """Runs a script, then each row: a statement and its values."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(script)
        for statement, *values in rows:
            db.execute(statement, values)


def test_every_agent_has_a_rule():
    assert len([metering.rule(name) for name in agents.LABELS]) == 8


def test_pi_counts_compactions_summaries_and_tools_that_call_a_model(ctx, home):
    used = {"input": 1, "cacheWrite": 10, "cacheRead": 100, "output": 1000}
    entries = [
        {"type": "session", "cwd": "/work/app"},
        {"type": "message", "message": {"role": "assistant", "model": "kimi-k2.5", "usage": used}},
        *({"type": kind, "usage": used} for kind in ("compaction", "branch_summary", "usage")),
        {"type": "message", "message": {"role": "toolResult", "usage": used}},
        {"type": "message", "message": {"role": "toolResult", "details": {"results": [{"usage": used}]}}},
        {"type": "message", "message": {"role": "toolResult", "details": {"results": 3}}},
    ]
    lines = [{"id": f"e{n}", "timestamp": NOON, **entry} for n, entry in enumerate(entries)]
    write(home / ".pi/agent/sessions/--work--/t_e0.jsonl", *lines)
    assert spent(ctx) == (66, 600, 6000)
    assert [model.name for model in built(ctx).models] == ["kimi-k2.5"]
    write(home / "chosen/t_e0.jsonl", {**lines[1], "timestamp": "2026-03-04T00:00:00Z"})
    write(home / ".pi/agent/settings.json", {"sessionDir": str(home / "chosen")})
    assert spent(ctx) == (77, 700, 7000)
    assert usage.troubled(ctx.db) == []


def test_kimi_counts_two_records_in_one_millisecond_and_every_scope(ctx, home):
    used = {"inputOther": 1, "inputCacheCreation": 10, "inputCacheRead": 100, "output": 1000}
    record = {"type": "usage.record", "model": "k", "usage": used, "time": AT * 1000}
    path = home / ".kimi-code/sessions/wd/session_1/agents/main/wire.jsonl"
    write(path, record, {"type": "forked"}, record)
    assert spent(ctx) == (11, 100, 1000)
    write(path, {**record, "usageScope": "session"})
    assert spent(ctx) == (22, 200, 2000)


def test_gemini_reads_an_older_chat_and_its_conversion_once(ctx, home):
    tokens = {"input": 110, "cached": 100, "output": 5, "thoughts": 2}
    message = {"id": "g1", "timestamp": NOON, "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
    chats = home / ".gemini/tmp/app/chats"
    write(chats / "session-1.json", json.dumps({"sessionId": "s", "messages": [message]}, indent=2).encode())
    assert spent(ctx) == (10, 100, 7)
    write(chats / "session-1.jsonl", {"sessionId": "s"}, message, {"$rewindTo": "g1"})
    assert spent(ctx) == (10, 100, 7)


def test_opencode_fills_a_row_in_later(ctx, home):
    restore(home, "opencode/plain")
    path, before = home / ".local/share/opencode/opencode.db", billed("opencode/plain")
    message = {"role": "assistant", "modelID": "m", "tokens": {"input": 0, "output": 0}}
    insert = "INSERT INTO message SELECT ?, id, time_updated, time_updated, ? FROM session"
    sql(path, "", (insert, "new", json.dumps(message)), (insert, "broken", "{"))
    assert spent(ctx, include_agents=True) == before
    message["tokens"] = {"input": 1, "output": 2, "reasoning": 3, "cache": {"read": 4, "write": 5}}
    update = "UPDATE message SET data = ?, time_updated = time_updated + 9000 WHERE id = 'new'"
    sql(path, "", (update, json.dumps(message)))
    assert spent(ctx, include_agents=True) == (before[0] + 6, before[1] + 4, before[2] + 5)
    assert [cursor.bad_lines for cursor in usage.troubled(ctx.db)] == [1]


ZCODE = f"""
CREATE TABLE session (id, parent_id, directory, task_type);
INSERT INTO session VALUES ('root', NULL, '/work/app', 'interactive'), ('fork', 'root', '/work/app', 'fork'),
    ('child', 'root', '/tmp', 'subagent_child'), ('nested', 'child', '/tmp', 'nested_workflow_child');
CREATE TABLE turn_usage (session_id, turn_id, started_at, input_tokens);
INSERT INTO turn_usage VALUES ('root', 't1', {AT}000, 999), ('child', 't2', {AT}000, 999);
CREATE TABLE model_usage (id, session_id, model_id, status, started_at, input_tokens, output_tokens,
    reasoning_tokens, cache_creation_input_tokens, cache_read_input_tokens);
"""


def zcode_request(name, session, status="completed", output=7):
    values = f"?, ?, 'zai/GLM-4.6', ?, {AT}000, 111, ?, 3, 10, 100"
    return f"INSERT INTO model_usage VALUES ({values})", name, session, status, output


def test_another_database_copied_over_opencodes_is_read_whole(ctx, home, tmp_path):
    restore(home, "opencode/plain")
    restore(tmp_path / "other", "opencode/resume")
    spent(ctx)
    name = ".local/share/opencode/opencode.db"
    older = "UPDATE {} SET time_created = time_created - 9000000, time_updated = time_updated - 9000000;"
    sql(tmp_path / "other" / name, older.format("session") + older.format("message"))
    (home / name).write_bytes((tmp_path / "other" / name).read_bytes())
    assert spent(ctx)[2] == billed("opencode/plain")[2] + billed("opencode/resume")[2]


def test_zcode_counts_every_status_and_gives_children_to_their_task(ctx, home):
    path = home / ".zcode/cli/db/db.sqlite"
    rows = [zcode_request(name, name) for name in ("root", "fork", "child", "nested")]
    sql(path, ZCODE, *rows, zcode_request("bad", "root", output=-1))
    spent(ctx)
    sql(path, "DELETE FROM model_usage", zcode_request("late", "root", "cancelled"))
    assert {name: (s.input, s.cache, s.output, s.turns, s.project) for name, s in sessions(ctx).items()} == {
        "root": (44, 400, 28, 1, "/work/app"),
        "fork": (11, 100, 7, 0, "/work/app"),
    }
    assert built(ctx).totals.unpriced_tokens == 0
    assert [cursor.bad_lines for cursor in usage.troubled(ctx.db)] == [1]


def test_zcode_with_another_layout_says_so(ctx, home):
    sql(home / ".zcode/cli/db/db.sqlite", "CREATE TABLE model_usage (id, tokens)")
    assert spent(ctx) == (0, 0, 0)
    assert "model_usage lacks" in usage.troubled(ctx.db)[0].error


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def proto(fields):
    """A dict is a message, and a list a repeated field."""
    data = b""
    for field, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                data += varint(field << 3) + varint(value)
            else:
                body = proto(value) if isinstance(value, dict) else value.encode()
                data += varint(field << 3 | 2) + varint(len(body)) + body
    return data


def conversation(home, name, steps, generations=(), about=()):
    script = "CREATE TABLE steps (idx, metadata); CREATE TABLE gen_metadata (idx, data);"
    script += "CREATE TABLE trajectory_metadata_blob (data)"
    rows = [("INSERT INTO trajectory_metadata_blob VALUES (?)", proto({2: {1: AT}, **dict(about)}))]
    for table, blobs in (("steps", steps), ("gen_metadata", generations)):
        blobs = [blob if isinstance(blob, bytes) else proto(blob) for blob in blobs]
        rows += [(f"INSERT INTO {table} VALUES (?, ?)", n, blob) for n, blob in enumerate(blobs)]
    sql(home / f".gemini/antigravity-cli/conversations/{name}.db", script, *rows)


def used(output=7, ids=()):
    return {1: 1016, 2: 1, 3: output, 4: 10, 5: 100, 9: 3, 10: 4, **dict(ids)}


def test_antigravity_merges_its_two_tables_and_counts_retries(ctx, home):
    retry = used(ids={11: "r0", 7: "m1"})
    steps = [
        {8: {1: AT + 86400}, 9: used(2, {11: "r1", 7: "m1"}), 28: [{2: retry}], 4: "tool arguments"},
        {1: {1: AT}, 9: used(ids={7: "m2"})},
        {1: {1: AT}, 9: used()},
        b"\x4a\x7f cut short",
    ]
    generations = [
        {1: {4: used(ids={11: "r1"}), 17: [{2: retry}], 19: "gemini-2.5-pro"}},
        {1: {4: used(ids={12: "p2", 7: "m2"})}},
        {1: {4: used()}},
    ]
    conversation(home, "c1", steps, generations, {1: {1: "file:///work/my%20app"}})
    found = built(ctx)
    assert [(p.date, p.input, p.cache, p.output) for p in found.periods] == [
        ("2026-03-03", 22, 200, 14),
        ("2026-03-04", 22, 200, 14),
    ]
    assert [s.name for s in found.models + found.projects] == ["gemini-2.5-pro", "/work/my app"]
    assert [cursor.bad_lines for cursor in usage.troubled(ctx.db)] == [1]


@pytest.mark.parametrize("ids", [{7: "m1"}, {12: "p1"}, {}])
def test_antigravity_counts_a_request_once_though_its_better_id_comes_later(ctx, home, ids):
    conversation(home, "c1", [{9: used(2, ids)}, b"\x4a\x7f cut short"])
    assert spent(ctx)[2] == 2
    path = home / ".gemini/antigravity-cli/conversations/c1.db"
    final = proto({9: used(7, {**ids, 11: "r1"})})
    sql(path, "", ("UPDATE steps SET metadata = ? WHERE idx = 0", final))
    assert spent(ctx)[2] == 7
    sql(path, "", ("INSERT INTO steps VALUES (2, ?)", proto({9: used(1, {11: "r2"})})))
    assert (spent(ctx)[2], built(ctx).totals.requests) == (8, 2)
    assert [cursor.bad_lines for cursor in usage.troubled(ctx.db)] == [1]


def test_antigravitys_requests_without_an_id_stay_apart_as_steps_are_added(ctx, home):
    conversation(home, "c1", [{9: used(1)}], [{1: {4: used(50)}}])
    assert spent(ctx)[2] == 51
    path = home / ".gemini/antigravity-cli/conversations/c1.db"
    sql(path, "", ("INSERT INTO steps VALUES (1, ?)", proto({9: used(2)})))
    assert spent(ctx)[2] == 53
    sql(path, "", ("INSERT INTO steps VALUES (2, ?)", proto({9: used(50)})))
    assert spent(ctx)[2] == 53


def test_antigravity_subagents_go_to_their_parent_and_aliases_stay_unpriced(ctx, home):
    step = {9: used(ids={7: "m1"}), 24: {8: "gemini-3-flash-a"}}
    conversation(home, "c1", [step], about={6: "c1"})
    conversation(home, "c2", [step], about={5: "c1"})
    conversation(home, "c3", [step])
    script = "CREATE TABLE conversation_summaries (conversation_id, parent_conversation_id);"
    sql(
        home / ".gemini/antigravity-cli/conversation_summaries.db",
        f"{script} INSERT INTO conversation_summaries VALUES ('c3', 'c2')",
    )
    assert {name: (s.output, s.cost_usd) for name, s in sessions(ctx).items()} == {"c1": (21, None)}


MESSAGES = st.recursive(
    st.integers(0, 2**64 - 1) | st.text(max_size=8),
    lambda values: st.dictionaries(st.integers(1, 30), values, max_size=6),
).filter(lambda value: isinstance(value, dict))


@given(MESSAGES)
def test_protobuf_gives_back_what_was_encoded(fields):
    def check(message, expected):
        for field, value in expected.items():
            if isinstance(value, dict):
                check(message.child(field), value)
            else:
                assert (message.number if isinstance(value, int) else message.text)(field) == value

    check(Message(b"\xf9\x07" + bytes(8) + proto(fields) + b"\xfd\x07" + bytes(4)), fields)


def test_protobuf_merges_a_message_that_is_written_in_parts():
    usage = Message(proto({9: [{2: 5, 3: 1}, {3: 7}]})).child(9)
    assert (usage.number(2), usage.number(3)) == (5, 7)


@settings(max_examples=500)
@given(st.binary(max_size=60))
def test_protobuf_refuses_noise_with_its_own_error(data):
    with suppress(MalformedError):
        message = Message(data)
        for field in range(1, 16):
            assert 0 <= message.number(field) < 2**64
            assert len(message.text(field)) <= len(data)
            message.children(field)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(MESSAGES.map(proto) | st.binary(max_size=20), max_size=4))
def test_no_blob_costs_antigravity_its_other_rows(home, blobs):
    path = home / ".gemini/antigravity-cli/conversations/c.db"
    path.unlink(missing_ok=True)
    conversation(home, "c", [*blobs, {9: used(777, {11: "the good one"})}], blobs)
    assert 777 in [entry.output for entry in metering.rule("agy").read(metering.Log(str(path)))]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.text(max_size=3), values, max_size=2),
    max_leaves=3,
)


def damaged(data, line):
    """The line with one value swapped for junk, or with some of its bytes."""
    if data.draw(st.booleans()):
        at = data.draw(st.integers(0, len(line) - 1))
        return (
            line[:at]
            + data.draw(st.binary(max_size=4))
            + line[at + data.draw(st.integers(0, 40)) : -1]
            + b"\n"
        )
    inner = record = json.loads(line)
    while isinstance(inner[name := data.draw(st.sampled_from(sorted(inner)))], dict) and inner[name]:
        if not data.draw(st.integers(0, 3)):
            break
        inner = inner[name]
    inner[name] = data.draw(JUNK)
    return encoded(record)


@pytest.mark.parametrize("agent", ["claude", "codex", "pi", "kimi", "gemini"])
@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_damaged_line_costs_the_lines_around_it(home, agent, data):
    recorded = RECORDINGS / agent / "subagent" / "home"
    source = max(recorded.rglob("*.jsonl"), key=lambda path: path.stat().st_size)
    lines = source.read_bytes().splitlines(keepends=True)
    read, path = metering.rule(agent).read, home / source.relative_to(recorded)
    whole = {(e.fresh, e.write, e.cache, e.output) for e in read(metering.Log(str(source)))}
    telling = [lines[0], *(line for line in lines if b"sage" in line or b"tokens" in line)]
    extra = damaged(data, data.draw(st.sampled_from(telling)))
    lines.insert(data.draw(st.sampled_from([0, 1, len(lines)])), extra)
    entries = list(read(log := metering.Log(str(write(path, *lines, mode="wb")))))
    assert len(whole - {(e.fresh, e.write, e.cache, e.output) for e in entries}) <= (agent == "claude")
    assert all(min(e.fresh, e.write, e.cache, e.output) >= 0 for e in entries)
    assert log.offset == path.stat().st_size

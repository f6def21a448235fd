"""Reads ZCode's runtime database, which the desktop app and the terminal program share."""

from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.reading import File, columns, database
from aan.agents.zcode.tables import Tables
from aan.core.observations import CHOSEN_TITLE, GENERATED_TITLE, PROMPT_TITLE, Facts, Observation
from aan.system import processes

FRESH_PART = 120_000
"""Milliseconds for which a message's part, written after the last turn ended, proves a new turn."""
OVERLAP = 5000
"""Milliseconds that each read goes back, because rows are not committed in the order of their times."""

_OUTCOMES = {"completed": "finished", "error": "failed", "cancelled": "interrupted"}
_TITLE_RANKS = {"generated": GENERATED_TITLE, "custom": CHOSEN_TITLE}
_say = partial(Observation, via="database", source="zcode")


def read(file: File) -> Iterator[Observation]:
    with database(file.path) as db:
        tables = Tables(db, file)
        roots = tables.roots()
        found = [*_sessions(tables, file), *_ended_turns(tables, file), *_running_turns(tables, file)]
        found = [o for o in found if o.session_id not in roots] + list(_requests(tables, file, roots))
        yield from found
        yield from _processes(tables, [o for o in found if o.kind in ("turn", "ask")], file)


def _sessions(tables: Tables, file: File) -> Iterator[Observation]:
    optional = "directory title title_source time_created time_archived time_deleted"
    known, hidden = file.memo.get("sessions", 0), set(file.memo.get("hidden", ()))
    rows = tables.rows("session", "id time_updated", optional)
    now_hidden = {row["id"] for row in rows if row["time_archived"] or row["time_deleted"]}
    for row in rows:
        title = "" if row["title_source"] == "default" else row["title"] or ""
        if (row["time_updated"] or 0) > known - OVERLAP:
            rank = _TITLE_RANKS.get(row["title_source"], PROMPT_TITLE)
            facts = Facts(title=title, title_rank=rank, project=row["directory"] or "")
            yield _say(file.modified_at, "facts", session_id=row["id"], facts=facts)
            yield _say((row["time_created"] or row["time_updated"]) / 1000, "open", session_id=row["id"])
    for name in hidden ^ now_hidden:
        yield _say(file.modified_at, "facts", session_id=name, facts=Facts(archived=name in now_hidden))
    file.memo["sessions"] = max([known, *(row["time_updated"] or 0 for row in rows)])
    file.memo["hidden"] = sorted(now_hidden)


def _ended_turns(tables: Tables, file: File) -> Iterator[Observation]:
    """A turn gets its row only when it ends."""
    since, needed = file.memo.get("turns", 0), "session_id turn_id status started_at completed_at"
    for row in tables.rows("turn_usage", needed, "", "completed_at > ?", since - OVERLAP):
        file.memo["turns"] = max(file.memo.get("turns", 0), row["completed_at"])
        if outcome := _OUTCOMES.get(row["status"]):
            say = partial(_say, session_id=row["session_id"], turn=row["turn_id"])
            yield say((row["started_at"] or row["completed_at"]) / 1000, "turn")
            yield say(row["completed_at"] / 1000, "end", value=outcome)


def _running_turns(tables: Tables, file: File) -> Iterator[Observation]:
    if not tables.has("part", "session_id time_created time_updated"):
        return
    db, fresh = tables.db, file.modified_at * 1000 - FRESH_PART
    # The table holds every message ever, and has no index by time.
    newest = "SELECT session_id, time_updated FROM part ORDER BY rowid DESC LIMIT 500"
    query = f"SELECT DISTINCT session_id FROM ({newest}) WHERE time_updated > ?"
    busy = [name for (name,) in db.execute(query, (fresh,))]
    ends = tables.last_ends() if busy else {}
    for name in busy:
        query = "SELECT min(time_created) FROM part WHERE session_id = ? AND time_created > ?"
        if began := db.execute(query, (name, ends.get(name, 0))).fetchone()[0]:
            yield _say(began / 1000, "turn", session_id=name)


def _requests(tables: Tables, file: File, roots: dict[str, str]) -> Iterator[Observation]:
    needed = "session_id turn_id tool_call_id tool_name started_at status approval_status"
    where = "status = 'running' AND (approval_status = 'requested' OR tool_name = 'AskUserQuestion')"
    if columns(tables.db, "turn_usage"):  # a killed process leaves its rows behind
        where += " AND NOT EXISTS (SELECT 1 FROM turn_usage t WHERE t.session_id = tool_usage.session_id"
        where += " AND t.turn_id = tool_usage.turn_id)"
    still_open = {}
    for row in tables.rows("tool_usage", needed, "", where):
        session = still_open[row["tool_call_id"]] = roots.get(row["session_id"]) or row["session_id"]
        yield _say(
            row["started_at"] / 1000,
            "ask",
            session_id=session,
            value="question" if row["tool_name"] == "AskUserQuestion" else "permission",
            detail=row["tool_name"] or "",
            agent="" if session == row["session_id"] else row["session_id"],
            ref=row["tool_call_id"],
        )
    for call, session in file.memo.get("open", {}).items():
        if call not in still_open:
            yield _say(file.modified_at, "answer", session_id=session, ref=call)
    file.memo["open"] = still_open


def _processes(tables: Tables, working: list[Observation], file: File) -> Iterator[Observation]:
    """Later builds name the process that has each session loaded."""
    latest = {o.session_id: o.at for o in sorted(working, key=lambda o: o.at)}
    for row in Tables(tables.db).rows("session_runtime_presence", "session_id process_id"):
        if row["session_id"] in latest and (
            process := surroundings.process(int(row["process_id"] or 0), file.modified_at)
        ):
            env = processes.variables(process.pid, surroundings.VARIABLES) if process.start else {}
            facts = surroundings.describe(process, env)
            yield _say(
                latest[row["session_id"]], "open", session_id=row["session_id"], process=process, facts=facts
            )

"""OpenCode's tokens: one request for each assistant message, less those that a fork copied."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from aan.agents.metering import UNDECODABLE, UNKNOWN_MODEL, Count, Entry, Log, Owner, Rule
from aan.agents.opencode import install
from aan.agents.reading import columns, database


class _Cache(Struct):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = field(default_factory=_Cache)


class _Message(Struct):
    role: str = ""
    model: str | None = field(default=None, name="modelID")
    tokens: _Tokens | None = None


_MESSAGES = msgspec.json.Decoder(_Message)
# A row starts with zeros and is updated in place. A fork's copies are older than their session.
_CHANGED = """
    SELECT m.rowid, m.id, m.time_created, m.time_updated, CAST(m.data AS BLOB), s.id, s.parent_id, s.directory
    FROM message m JOIN session s ON s.id = m.session_id
    WHERE (m.rowid > ? OR m.time_updated >= ?) AND m.time_created >= s.time_created
"""


def _read(log: Log) -> Iterator[Entry]:
    owners: dict[str, Owner] = {}
    with database(log.path) as db:
        if not columns(db, "message"):  # it is being created
            return
        rows = log.rows(db, "message")
        for row, name, created, updated, data, session, parent, folder in db.execute(_CHANGED, rows.since):
            is_new = rows.note(name, updated, row)
            try:
                message = _MESSAGES.decode(data or b"")
            except UNDECODABLE:
                log.bad_lines += is_new
                continue
            owners[session] = Owner(session, folder or "", parent=parent or "")
            if message.role == "assistant" and (t := message.tokens):
                output, model = (t.output or 0) + (t.reasoning or 0), message.model or UNKNOWN_MODEL
                counts = (t.input or 0, t.cache.write or 0, t.cache.read or 0, output)
                yield Entry(name, created / 1000, session, model, *counts)
            elif message.role == "user" and not parent:
                yield Entry(name, created / 1000, session)
    log.owners += owners.values()


RULE = Rule(
    install.databases,
    _read,
    depends_on=lambda env: filter(None, [install.data_folder(env), install.chosen_database(env)]),
    databases=True,
)

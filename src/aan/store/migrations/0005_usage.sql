-- The usage ledger is kept for good, because agents delete their transcripts.
-- Sessions, models and requests are numbered by digests of their names, so any process can book them.

-- `id` is the inbox's id, read as a number. `parent` is set for a subagent.
CREATE TABLE usage_sessions (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    session_id TEXT NOT NULL,
    project TEXT NOT NULL,
    origin TEXT,
    parent INTEGER
);

-- `card` is the model's list prices, kept so that a report need not load the price data.
CREATE TABLE usage_models (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    tariff TEXT NOT NULL,
    priced INTEGER NOT NULL,
    card BLOB NOT NULL
);

-- Every request, packed many to a row, and the index by which one is known when it is seen again.
CREATE TABLE usage_batches (id INTEGER PRIMARY KEY, requests BLOB NOT NULL);
CREATE TABLE usage_keys (key INTEGER PRIMARY KEY, batch INTEGER NOT NULL);

-- Their sums for each quarter of an hour since 1970: midnight falls between two in every time zone.
-- Model 0 counts the person's turns. `minutes` has a bit for each minute with a request.
CREATE TABLE usage_slots (
    slot INTEGER NOT NULL,
    session INTEGER NOT NULL,
    model INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    fresh INTEGER NOT NULL,
    write INTEGER NOT NULL,
    cache INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cost REAL NOT NULL,
    minutes INTEGER NOT NULL,
    PRIMARY KEY (slot, session, model)
) WITHOUT ROWID;

-- How far each file has been read.
CREATE TABLE usage_cursors (
    path BLOB PRIMARY KEY,
    stamp TEXT NOT NULL,
    offset INTEGER NOT NULL,
    seam INTEGER NOT NULL,
    memo BLOB NOT NULL,
    bad_lines INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    error TEXT NOT NULL
) WITHOUT ROWID;

-- A session's row expires, but who started it still decides where its tokens count.
CREATE TABLE usage_origins (id TEXT PRIMARY KEY, chosen TEXT, reported TEXT) WITHOUT ROWID;
CREATE TRIGGER usage_keeps_origin BEFORE DELETE ON sessions WHEN old.host = '' AND old.source != 'workflow'
BEGIN
    INSERT OR REPLACE INTO usage_origins
    SELECT old.id, json_extract(record, '$.chosen_origin'),
        coalesce(json_extract(record, '$.declared_origin'), json_extract(record, '$.inferred_origin'))
    FROM (SELECT CAST(old.record AS TEXT) AS record);
END;

-- What other hosts have used, dated and priced by them.
CREATE TABLE usage_hosts (
    host TEXT NOT NULL,
    date TEXT NOT NULL,
    source TEXT NOT NULL,
    model TEXT NOT NULL,
    project TEXT NOT NULL,
    origin TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cost REAL NOT NULL,
    unpriced INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    ledger TEXT NOT NULL,  -- a host that is rebuilt under its old name starts another
    sessions TEXT NOT NULL  -- the ids behind the row, as JSON
);
CREATE INDEX usage_hosts_by_date ON usage_hosts (date, host);

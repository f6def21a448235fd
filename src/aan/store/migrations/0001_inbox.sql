CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('seq', 0), ('database_id', lower(hex(randomblob(8))));

-- `record` is the whole Session as JSON. The other columns are copies of it, for queries.
CREATE TABLE sessions (
    id TEXT NOT NULL UNIQUE,
    seq INTEGER NOT NULL,  -- rises with every change to any session
    host TEXT NOT NULL,
    source TEXT NOT NULL,
    session_id TEXT NOT NULL,
    title TEXT NOT NULL,
    project TEXT NOT NULL,
    state TEXT NOT NULL,
    origin TEXT NOT NULL,
    need TEXT,
    detail TEXT NOT NULL,
    revision INTEGER NOT NULL,
    open_requests INTEGER NOT NULL,
    urgency INTEGER,  -- NULL once read
    listed INTEGER NOT NULL,
    activity_at REAL NOT NULL,
    attention_at REAL,
    visible_at REAL,
    stale_at REAL,
    snoozed_until REAL,
    wake_at REAL,
    live INTEGER NOT NULL,  -- a local agent's session that has a process or is in mid-turn
    pid INTEGER,
    pid_start TEXT,
    transcript TEXT NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX sessions_by_seq ON sessions (seq);
CREATE INDEX sessions_newest ON sessions (activity_at, id, visible_at) WHERE listed;
CREATE INDEX sessions_pending ON sessions (urgency, attention_at, id, visible_at) WHERE urgency IS NOT NULL;
CREATE INDEX sessions_running ON sessions (activity_at, id, visible_at) WHERE state = 'running' AND listed;
CREATE INDEX sessions_waking ON sessions (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX sessions_live ON sessions (pid, pid_start, transcript) WHERE live;

CREATE INDEX sessions_by_source ON sessions (host, source);

CREATE TABLE folder_origins (folder TEXT PRIMARY KEY, origin TEXT NOT NULL) WITHOUT ROWID;

-- Stretches in which a session had an open request. They outlive the session's row.
CREATE TABLE waits (
    session TEXT NOT NULL,
    started_at REAL NOT NULL,
    ended_at REAL NOT NULL,
    need TEXT NOT NULL,
    project TEXT NOT NULL,
    origin TEXT NOT NULL,
    PRIMARY KEY (session, started_at)
) WITHOUT ROWID;
CREATE INDEX waits_by_time ON waits (started_at);

-- How far each of the agents' files and folders has been read.
CREATE TABLE cursors (
    path TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    stamp TEXT NOT NULL,
    modified_at REAL NOT NULL,
    pinned INTEGER NOT NULL,
    root INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    memo BLOB NOT NULL,
    bad_lines INTEGER NOT NULL,
    unfinished INTEGER NOT NULL,
    error TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX cursors_newest ON cursors (modified_at);
CREATE INDEX cursors_failing ON cursors (source) WHERE error != '';
CREATE INDEX cursors_pinned ON cursors (path) WHERE pinned;

-- The present trouble of each part, such as a source or a channel. A healthy part has no row.
CREATE TABLE health (part TEXT PRIMARY KEY, since REAL NOT NULL, problem TEXT NOT NULL) WITHOUT ROWID;

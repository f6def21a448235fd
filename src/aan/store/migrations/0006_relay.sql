-- On a host ---------------------------------------------------------------------------------------

-- A deleted session keeps its place in the feed, so that followers drop it too.
CREATE TABLE tombstones (seq INTEGER PRIMARY KEY, session TEXT NOT NULL);
CREATE TRIGGER sessions_deleted AFTER DELETE ON sessions WHEN old.host = '' BEGIN
    UPDATE meta SET value = value + 1 WHERE key = 'seq';
    INSERT INTO tombstones SELECT value, old.id FROM meta WHERE key = 'seq';
END;

-- On a follower -----------------------------------------------------------------------------------

-- One row for each remote in the settings.
CREATE TABLE links (
    remote TEXT PRIMARY KEY,
    token TEXT NOT NULL DEFAULT (lower(hex(randomblob(8)))),  -- names the durable consumer
    up_at REAL NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    skipped INTEGER NOT NULL DEFAULT 0,
    skipped_at REAL NOT NULL DEFAULT 0,
    skipped_why TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    remote TEXT NOT NULL,
    database TEXT NOT NULL,
    cursor INTEGER NOT NULL,
    syncing INTEGER NOT NULL,  -- the feed is being read from its start
    skew REAL NOT NULL,  -- its clock, less ours
    heard_at REAL NOT NULL,
    service INTEGER NOT NULL
) WITHOUT ROWID;

-- What a host last said of each session. Where the row here differs, the host has yet to be told.
CREATE TABLE shadows (
    session TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    confirmed INTEGER NOT NULL,  -- 0 until the feed that is being read from its start names it
    dirty INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX shadows_by_host ON shadows (host);
CREATE INDEX shadows_dirty ON shadows (host) WHERE dirty;
CREATE TRIGGER remote_session_changed AFTER UPDATE ON sessions WHEN new.host != '' BEGIN
    UPDATE shadows SET dirty = 1 WHERE session = new.id;
END;
CREATE TRIGGER remote_session_deleted AFTER DELETE ON sessions WHEN old.host != '' BEGIN
    DELETE FROM shadows WHERE session = old.id;
END;

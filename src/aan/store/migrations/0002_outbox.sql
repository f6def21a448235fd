-- A need that the person should hear of. The policy looks at it at `due_at` and picks its channels.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    kind TEXT NOT NULL,
    need BLOB NOT NULL,
    created_at REAL NOT NULL,
    due_at REAL,
    open INTEGER NOT NULL DEFAULT 1,
    announced INTEGER NOT NULL DEFAULT 0,  -- the first alert is behind it
    progress BLOB NOT NULL DEFAULT '{}'
);
CREATE INDEX notices_open ON notices (session) WHERE open;
CREATE INDEX notices_due ON notices (announced, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX notices_announced ON notices (created_at) WHERE open AND announced;

-- One message on its way through one channel.
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    notice INTEGER,  -- NULL for a message that skips the policy
    session TEXT NOT NULL,
    mark TEXT NOT NULL DEFAULT '',  -- of a workflow's need, if the text is its own
    channel TEXT NOT NULL,
    message BLOB NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',  -- pending, processing, accepted, dead, superseded
    created_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_attempt REAL NOT NULL,  -- while processing, the end of the lease
    holder TEXT NOT NULL DEFAULT '',  -- of the lease: a pid and its start
    lapses INTEGER NOT NULL DEFAULT 0,  -- leases that ended with no outcome
    last_error TEXT NOT NULL DEFAULT '',
    evidence TEXT NOT NULL DEFAULT '',
    banner TEXT,  -- the desktop banner that shows it now
    obsolete INTEGER NOT NULL DEFAULT 0  -- a banner goes when all its messages are
);
CREATE INDEX deliveries_due ON deliveries (channel, next_attempt) WHERE state = 'pending';
CREATE INDEX deliveries_leased ON deliveries (holder) WHERE state = 'processing';
CREATE INDEX deliveries_dead ON deliveries (channel) WHERE state = 'dead';
CREATE INDEX deliveries_on_show ON deliveries (banner) WHERE banner IS NOT NULL;
CREATE INDEX deliveries_obsolete ON deliveries (banner) WHERE banner IS NOT NULL AND obsolete;
CREATE INDEX deliveries_by_session ON deliveries (session, notice);
CREATE INDEX deliveries_emailed ON deliveries (id) WHERE channel = 'email';

-- Why each alert was or was not sent.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX decisions_by_session ON decisions (session);

-- An empty project or kind stands for all of them.
CREATE TABLE mutes (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    until REAL,
    hold INTEGER NOT NULL,
    PRIMARY KEY (project, kind)
) WITHOUT ROWID;

-- Machines that follow this one, and alert in its place.
CREATE TABLE alert_followers (
    name TEXT PRIMARY KEY,
    heard_at REAL NOT NULL,
    idle REAL,
    locked INTEGER NOT NULL,
    escalates INTEGER NOT NULL
) WITHOUT ROWID;

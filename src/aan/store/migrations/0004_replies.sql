-- Answers that came by email. They are unverified input, and change no request.
CREATE TABLE replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    request_reference TEXT NOT NULL,
    body TEXT NOT NULL,
    received_at REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending_unverified',  -- or obsolete
    consumed_at REAL
);
CREATE INDEX replies_by_request ON replies (task_id, request_id);

-- The messages that each reply came in, by a digest of their Message-ID, which names the sender's host.
CREATE TABLE reply_messages (digest TEXT PRIMARY KEY, reply INTEGER NOT NULL) WITHOUT ROWID;

-- Mail that polling found and refused, so that its writer can learn why.
CREATE TABLE reply_refusals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    error TEXT NOT NULL,
    message TEXT NOT NULL
);

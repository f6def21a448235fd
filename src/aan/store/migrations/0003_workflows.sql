-- Every accepted event, as much of it as tells a repeat from a conflict.
CREATE TABLE events (event_id TEXT PRIMARY KEY, digest BLOB NOT NULL, at REAL NOT NULL) WITHOUT ROWID;

-- `id` is the task's reference, and the id of its row in `sessions`. `record` holds its pending requests.
CREATE TABLE tasks (
    id TEXT NOT NULL UNIQUE,
    observed_at REAL NOT NULL,
    unrouted INTEGER NOT NULL,  -- it has notices whose producer named no channel
    asks INTEGER NOT NULL,  -- a pending request has a reply prompt
    record BLOB NOT NULL
);
CREATE INDEX tasks_asking ON tasks (id) WHERE asks;
CREATE INDEX tasks_unrouted ON tasks (observed_at) WHERE unrouted;

-- Every request of a task. One that is pending has no outcome, and its revision is in the task's record.
CREATE TABLE task_requests (
    reference TEXT PRIMARY KEY,
    task_id TEXT NOT NULL,
    request_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    outcome TEXT NOT NULL
) WITHOUT ROWID;

-- Agents' sessions that `aan hook` has reported, under the task id that it gave the caller.
CREATE TABLE hooked_sessions (task_id TEXT PRIMARY KEY, session TEXT NOT NULL) WITHOUT ROWID;

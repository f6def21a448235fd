"""What may go of the inbox's own tables."""

from aan.core.sessions import WORKFLOW
from aan.store.database import Connection


def expired_sessions(db: Connection, before: float) -> list[str]:
    """Agents' sessions that have been quiet since then, unless a process or another host still has them.

    A session of which only a title or a folder is known has no activity, so the time of that fact counts.
    """
    query = """
        SELECT id FROM sessions WHERE activity_at < :before
        AND iif(host = '', source != :workflow AND NOT (live AND pid IS NOT NULL), NOT open_requests)
        AND (activity_at OR NOT EXISTS (
            SELECT 1 FROM json_each(CAST(record AS TEXT), '$.ranks')
            WHERE abs(json_extract(value, '$[1]')) >= :before
        ))
    """
    return [key for (key,) in db.execute(query, {"before": before, "workflow": WORKFLOW})]


def prune_waits(db: Connection, most: int) -> None:
    """Reports on any period show them, so they are bounded by number and not by age."""
    oldest = "SELECT started_at FROM waits ORDER BY started_at DESC LIMIT 1 OFFSET ?"
    db.execute(f"DELETE FROM waits WHERE started_at <= ({oldest})", (most,))

"""Writes agents' history for the usage tests, and reads the report back."""

import json
from datetime import date, datetime

from aan.usage import ledger, report

NOON = "2026-03-03T12:00:00Z"
DAY = date(2026, 3, 3)
SONNET = "claude-sonnet-4-5-20250929"


def epoch(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def write(path, *lines, mode="ab"):
    """Each line is a record, or bytes that are written as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        for line in lines:
            file.write(line if isinstance(line, bytes) else encoded(line))
    return path


def encoded(record):
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def transcript(home, session="s1"):
    return home / ".claude" / "projects" / "-work-app" / f"{session}.jsonl"


def reply(name, output=10, at=NOON, model=SONNET, usage=(), **fields):
    """A line of Claude Code's, with 100 fresh, 20 written and 1,000 cached tokens."""
    counts = {"input_tokens": 100, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 1000}
    message = {"id": name, "role": "assistant", "model": model, "content": [{"type": "text", "text": "Hi"}]}
    message["usage"] = {**counts, "output_tokens": output, **dict(usage)}
    return {"message": message, **_common("assistant", at), **fields}


def prompt(text="Fix the parser", at=NOON, **fields):
    return {"message": {"role": "user", "content": text}, "uuid": f"u{at}", **_common("user", at), **fields}


def _common(kind, at):
    return {"type": kind, "timestamp": at, "cwd": "/work/app", "entrypoint": "cli"}


def built(ctx, **options):
    ledger.catch_up(ctx)
    return report.build(
        ctx, **{"since": date(2026, 1, 1), "until": date(2027, 12, 31), "tz": "UTC", **options}
    )


def spent(ctx, **options):
    totals = built(ctx, **options).totals
    return totals.input, totals.cache, totals.output


def sessions(ctx, day=DAY, **options):
    ledger.catch_up(ctx, titles=True)
    return {s.session_id: s for s in report.day(ctx, day, "UTC", **options).sessions}

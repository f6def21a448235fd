"""The service's ingest loop."""

import json
import threading

from aan.inbox import listing
from aan.service import watching
from tests.support.outside import wait_until


def test_a_hook_leads_to_the_files_of_an_agent_that_had_no_folder_to_watch(user, monkeypatch):
    monkeypatch.setattr(watching, "LIKELY_INTERVAL", 3600)
    monkeypatch.setattr(watching, "SWEEP_SHARE", 1e-9)
    ctx, stop = user.context(), threading.Event()
    ctx.is_service = True
    ctx.db  # noqa: B018
    watcher = watching.Watcher(ctx)
    thread = threading.Thread(target=watcher.run, args=(stop,))
    thread.start()
    try:
        wait_until(lambda: ctx.reconciled_at)
        (user.home / ".codex").mkdir()
        (user.home / ".codex/session_index.jsonl").write_text(
            json.dumps({"id": "s1", "thread_name": "Named"}) + "\n"
        )
        user.hook("codex", "UserPromptSubmit")
        wait_until(
            lambda: [row.title for row in listing.page(ctx, listing.Query("all")).sessions] == ["Named"]
        )
    finally:
        stop.set()
        watcher.wake.set()
        thread.join()

"""Takes a real agent through scenarios, and scores what the service makes of each step."""

import time
from collections import Counter

import msgspec

from aan.inbox import listing
from aan.store import sessions

PATIENCE = 45


class Journey:
    """A wrong step does not end the journey, so that one run scores them all. `finish` then fails."""

    def __init__(self, lab, name, record):
        self.lab, self.box, self.name, self._record = lab, lab.box, name, record
        self.ctx = lab.user.context()
        self.faults = []
        self._alerts = 0

    def rows(self):
        """As the service left them: reading through the command line would catch up in its place."""
        page = listing.page(self.ctx, listing.Query("all", include_agents=True))
        return msgspec.to_builtins(page.sessions)

    def stored(self, row):
        return sessions.get(self.ctx.db, row["id"])

    def expect(self, step, alerts=(), unlike=(), rows=None, **fields):
        """Wait for a row with these values, other than `unlike`, and for the alerts since the last step."""
        deadline, others = time.monotonic() + PATIENCE, [row["id"] for row in unlike]
        while True:
            found = self.rows()
            row = next((r for r in found if fields.items() <= r.items() and r["id"] not in others), None)
            right = row is not None and rows in (None, len(found))
            raised = Counter(self.lab.alerts()[self._alerts :])
            missed, false = Counter(alerts) - raised, raised - Counter(alerts)
            if (right and not missed) or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        self._alerts += raised.total()
        score = {"right": right, "due": len(alerts), "missed": missed.total(), "false": false.total()}
        self._record("step", {"agent": self.name, "step": step, **score})
        if not right or missed or false:
            wanted = f"{step}: wanted {fields} and the alerts {list(alerts)}, got {dict(raised)} and {found}"
            self.faults.append(f"{wanted}\n{self.lab.explain()}")
        return row or (found[0] if found else {"id": ""})

    def answer(self, pane, dialog, keys):
        """Press the keys until the dialog closes. On a busy machine it can be drawn before it listens."""
        for _ in range(8):
            self.box.press(pane, *keys)
            if self.box.wait_until_gone(pane, dialog, 5):
                return
        raise TimeoutError(f"{dialog!r} stayed on:\n{self.box.screen(pane)}")

    def finish(self):
        faults, self.faults = self.faults, []
        assert not faults, "\n\n".join([faults[0], *(fault.partition("\n")[0] for fault in faults[1:])])

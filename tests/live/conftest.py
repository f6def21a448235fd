"""Real agents in the lab, with aan set up as a person would do it."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.sandbox import AGENTS_DIR, Sandbox, cut_network
from tests.support.outside import missing, need, wait_until
from tests.support.user import User


class Lab:
    """`box` is the sandbox, and `user` runs aan inside it."""

    def __init__(self, box, user):
        self.box, self.user = box, user
        self.service = None
        self._trusted = True

    def prepare(self, name, setup=True):
        """Configure an agent for the scripted model. Returns its module of `tests.lab.agents`."""
        if not (AGENTS_DIR / "node_modules" / ".bin" / name).exists():
            missing(f"{name}: run tests/lab/install.sh")
        agent = importlib.import_module(f"tests.lab.agents.{name}")
        agent.prepare(self.box)
        if setup:
            self.setup(name)
        return agent

    def setup(self, name):
        self.user.run("setup", name)
        self._trusted = name != "codex"

    def serve(self, **env):
        self.service = self.user.serve(env=env)
        return self.service

    def launch(self, agent, command=None):
        """Start the agent in a new pane, trust its hooks if it asks, and wait for its prompt."""
        pane = self.box.open_pane(command or agent.COMMAND)
        if not self._trusted and hasattr(agent, "HOOK_REVIEW"):
            self.box.wait_for(pane, agent.HOOK_REVIEW, 120)
            self.box.press(pane, *agent.TRUST_HOOKS)
            self._trusted = True
        self.box.wait_for(pane, agent.READY, 120)
        return pane

    def rows(self):
        """Newest first, with sessions that agents started."""
        return self.user.sessions("--include-agents")

    def expect(self, seconds=40, **fields):
        """Wait for a row with these values, and return it."""

        def found():
            return next((row for row in self.rows() if fields.items() <= row.items()), None)

        return wait_until(found, seconds, lambda: f"No row has {fields}.\n{self.explain()}")

    def alerts(self):
        """The state that each notice so far reports, oldest first, for sessions that the person started."""
        query = (
            "SELECT json_extract(CAST(notices.need AS TEXT), '$.state') FROM notices"
            " JOIN sessions ON sessions.id = session WHERE origin = 'user' ORDER BY notices.id"
        )
        return [state for (state,) in self.user.context().db.execute(query)]

    def explain(self):
        records = [
            json.loads(record) for (record,) in self.user.context().db.execute("SELECT record FROM sessions")
        ]
        evidence = ["\n".join(map(str, [r.get("state"), *r.get("evidence", [])])) for r in records]
        panes = self.box.run("tmux", "list-panes", "-a", "-F", "#{pane_id}").stdout.split()
        screens = [self.box.screen(pane).strip() for pane in panes]
        return "\n".join([*evidence, *screens, self.service.output if self.service else ""])

    def attach(self):
        """Attach a tmux client on a terminal of its own, and return the other end of that terminal."""
        outer, inner = os.openpty()
        self.user.start("tmux", "attach", stdin=inner, stdout=inner, stderr=inner, start_new_session=True)
        self.user.start("cat", stdin=outer, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(inner)
        self.box.cleanups.append(lambda: os.close(outer))
        wait_until(lambda: self.box.tmux("list-clients"))
        return outer

    def shown_pane(self):
        return self.box.tmux("list-clients", "-F", "#{pane_id}").strip()


@pytest.fixture
def lab():
    if sys.platform != "linux" or os.geteuid() != 0:
        missing("Linux and root, for a network namespace")
    need("tmux", "ip")
    cut_network()
    with Sandbox(extra_path=str(Path(sys.executable).parent)) as box, User(box.env) as user:
        yield Lab(box, user)

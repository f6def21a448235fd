"""An inbox on an injected clock, for running the policy and the outbox in this process."""

import io
import itertools
import os
import threading
import time
from contextlib import contextmanager

import pytest

from aan.core.observations import Facts, Observation
from aan.core.sessions import session_key
from aan.delivery import dispatcher, planning, sending
from aan.inbox import changes
from aan.store import notices, outbox
from aan.workflows import intake
from tests.support.events import encode
from tests.support.servers import MailServer, PushServer


class Desk:
    def __init__(self, user):
        self.user, self.now, self.printed = user, time.time() + 1, io.StringIO()
        self._turns = itertools.count()
        self.use("stdout")

    def use(self, channels, *envs, settings=""):
        self.user.configure(f"channels = {channels.split(',')}\n{settings}")
        for env in envs:
            self.user.env |= env
        self.ctx = self.user.context(clock=lambda: self.now)

    def say(self, name, kind, **fields):
        self.now += 0.01
        changes.observe(self.ctx, [Observation(self.now, kind, "hook", "claude", name, **fields)])
        return session_key("claude", name)

    def start(self, name="s", project="/home/dev/shop", **facts):
        self.say(name, "facts", facts=Facts(title="Tidy the parser", project=project, **facts))
        return self.say(name, "turn", turn=f"t{next(self._turns)}")

    def ask(self, name="s", **facts):
        self.start(name, **facts)
        return self.say(name, "ask", value="permission", detail="Bash", match="m")

    def answer(self, name="s"):
        self.say(name, "answer")

    def finish(self, name="s", after=1, **facts):
        self.start(name, **facts)
        self.now += after
        return self.say(name, "end", value="finished")

    def emit(self, *events):
        for event in events:
            self.now += 0.01
            receipt = intake.take(self.ctx, encode(event))
        return receipt.reference

    def work(self, after=0):
        """Let time pass, and make one pass as `aan worker` does. Returns the counts that are not zero."""
        self.now += after
        planning.plan(self.ctx)
        return {name: n for name, n in sending.deliver_due(self.ctx, out=self.printed).items() if n}

    @contextmanager
    def dispatching(self):
        """Runs the service's dispatcher meanwhile."""
        stop, resident = threading.Event(), dispatcher.Dispatcher(self.ctx, self.printed)
        thread = threading.Thread(target=resident.run, args=(stop,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            resident.wake.set()
            thread.join()

    @property
    def titles(self):
        return [
            line
            for line in self.printed.getvalue().splitlines()
            if line.startswith(("Claude Code:", "aan c"))
        ]

    def rows(self, channel):
        return [row for row in outbox.recent(self.ctx.db)[::-1] if row.channel.startswith(channel)]

    def decisions(self, key):
        return "\n".join(text for _, text in notices.decisions(self.ctx.db, key))


@pytest.fixture
def desk(user):
    return Desk(user)


@pytest.fixture
def mail():
    with MailServer() as server:
        os.environ["SSL_CERT_FILE"] = server.authority.file  # OpenSSL reads it, not aan
        yield server


@pytest.fixture
def phone():
    with PushServer() as server:
        yield server

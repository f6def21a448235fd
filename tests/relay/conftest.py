import os
import shutil
import time
from pathlib import Path

import pytest

from aan.relay import format
from aan.relay.feed import Feed
from aan.relay.follower import Arrival, Follower
from aan.store import relay
from tests.support.machines import Nats, Sshd, other_home
from tests.support.outside import need
from tests.support.user import User


@pytest.fixture
def box(user):
    """A person on a second machine."""
    with User(other_home(user.env, "box")) as person:
        yield person


@pytest.fixture
def sshd(user, box):
    """The user's `ssh`, whatever the target, logs in to `box`."""
    with Sshd(need("sshd", "ssh-keygen"), os.path.realpath(need("ssh")), box.env) as server:
        server.wrapper = Path(user.env["PATH"].split(os.pathsep)[0], "ssh")
        server.client(server.wrapper)
        yield server


@pytest.fixture
def nats(user):
    pytest.importorskip("nats")
    with Nats(need("nats-server"), user.home.parent) as server:
        yield server


class Pair:
    """A host and its follower in this process, on a clock and a link that the test controls."""

    def __init__(self, user, box):
        from aan.delivery.followers import Report

        self.now, self.skew, self.report = time.time() + 1, 0.0, Report()
        self._box = box
        user.configure('[remotes.box]\nssh = "box"\n')
        self.here = user.context(clock=self._tick)
        self.there = box.context(clock=lambda: self._tick() + self.skew)
        with self.here.transaction() as db:
            relay.open_link(db, "box")
        self.connect()

    def _tick(self):
        self.now += 0.0001
        return self.now

    def connect(self):
        """Start both ends afresh, as after a cut or a kill."""
        self.feed, self.follower = Feed(self.there), Follower(self.here, "box", lambda: self.report)
        self.feed.hear(self.follower.opening("box"))

    def recreate(self):
        self.there.close()
        shutil.rmtree(self.there.paths.state)
        self.connect()

    def pages(self):
        return [data for data, _ in iter(self.feed.next, None)]

    def deliver(self, *pages, host="box", repeated=False, backlog=False):
        self.follower.take([Arrival(host, data, self.now, repeated) for data in pages], backlog)

    def reply(self):
        replies = self.follower.replies()
        for _, data in replies:
            self.feed.hear(data)
        return replies

    def settle(self):
        for _ in range(20):
            pages = self.pages()
            self.deliver(*pages)
            if not self.reply() and not pages:
                return
        raise AssertionError("the two ends never stop talking")

    def beat(self):
        self.now += format.BEAT
        self.feed.hear(format.encode(format.Call()))
        self.settle()

    def skipped(self):
        return relay.links(self.here.db)["box"]


@pytest.fixture
def pair(user, box):
    return Pair(user, box)

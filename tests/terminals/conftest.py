"""Stand-ins for agents, and the steps that every terminal's tests share."""

import json
import sys
from pathlib import Path

import pytest

from aan.inbox import jump, listing
from tests.support.outside import fake_program, wait_until
from tests.support.tmux import STAND_IN, hints_of


@pytest.fixture(autouse=True)
def _posix():
    if sys.platform == "win32":
        pytest.skip("needs ttys and job control")


class Desk:
    """Calls the operations in this process, which is several times quicker than the commands."""

    def __init__(self, user):
        self.user, self.ctx = user, user.context()
        (user.home / "project").mkdir()

    def finish(self, pid, session="s1", env=None, **fields):
        """The agent with this pid ends a turn. Its hook sees its variables, and `env` over them."""
        self.user.hook("claude", "Stop", session, pid=pid, env=hints_of(pid) | (env or {}), **fields)

    def session(self, name="s1"):
        listing.refresh(self.ctx)
        return listing.find(self.ctx, name)[0]

    def open(self, name="s1", describe=False):
        session = self.session(name)
        return jump.open_session(self.ctx, session, session.revision, describe)

    def goes(self, name="s1", outcome="focused"):
        done = self.open(name)
        assert done.outcome == outcome, done
        assert not self.session(name).unread
        return done

    def refuses(self, code, name="s1"):
        done = self.open(name)
        assert (done.outcome, done.code) == ("refused", code), done
        assert self.session(name).unread
        return done

    def is_looking(self, name="s1"):
        return jump.is_looking(self.ctx, self.session(name))

    def install(self, program="claude"):
        """An agent that records how it was started, and stays."""
        record = (
            "import json, os, sys; print(json.dumps({'arguments': sys.argv[1:], 'folder': os.getcwd(),"
            " 'pid': os.getppid(), 'env': dict(os.environ)}))"
        )
        log = self.user.home / "starts"
        script = f'{sys.executable} -I -S -c "{record}" "$@" >> {log}\n{" ".join(STAND_IN)}'
        return fake_program(program, script)

    def starts(self, count=1):
        def lines():
            log = Path(self.user.home, "starts")
            found = log.read_text().splitlines() if log.exists() else []
            return len(found) >= count and found

        return [json.loads(line) for line in wait_until(lines)]

    def ended(self, session="s1", env=None, **fields):
        """A session with an unread result, whose process is gone."""
        agent = self.user.sleeper()
        self.user.hook("claude", "Stop", session, pid=agent.pid, env=env, **fields)
        listing.refresh(self.ctx)
        agent.kill()
        agent.wait()


@pytest.fixture
def desk(user):
    return Desk(user)

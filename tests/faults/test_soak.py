"""Real hooks, emits and reads go on while one fault after another strikes the real service."""

import http.client
import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from aan.core.tasks import task_reference
from aan.inbox import spool
from aan.store import outbox
from tests.support import faults
from tests.support.events import TOKEN, call, report, request
from tests.support.outside import wait_until
from tests.support.user import AAN

ROUNDS = 2
TOOL = {"tool_name": "Bash", "tool_input": {"command": "make"}}
TURNS = {
    "waiting": ("UserPromptSubmit", "PermissionRequest"),
    "running": ("UserPromptSubmit", "PermissionRequest", "PostToolUse"),
    "finished": ("UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop"),
    "failed": ("UserPromptSubmit", "StopFailure"),
}


class Soak:
    def __init__(self, user, seed):
        self.user, self.seed, self.done = user, seed, threading.Event()
        self.disk, self.clock = faults.Disk(user), faults.Clock(user)
        user.env["AAN_WEBHOOK_TOKEN"] = TOKEN
        user.run("setup", "claude")
        self.paths = user.context().paths
        self.services, self.commands = [user.serve()], set()
        self.expected, self.accepted = {}, set()
        self.agent_turn = threading.Lock()
        """Held by each hook, and by a fault in which a hook's event does not count as accepted."""

    def work(self, job):
        chance = random.Random(f"{self.seed} {job.__name__}")
        while not self.done.wait(0.2):
            job(chance, f"{job.__name__}-{chance.getrandbits(40):010x}")

    def agent(self, chance, name):
        state = chance.choice(list(TURNS))
        for event in TURNS[state]:
            with self.agent_turn:
                self.clock.hook(event, name, **TOOL)
        self.expected[name] = state

    def emitter(self, chance, name):
        self._produce(chance, name, lambda event: self._run("emit", "--queue-only", input=json.dumps(event)))

    def poster(self, chance, name):
        def post(event):
            with suppress(OSError, http.client.HTTPException, json.JSONDecodeError):
                return call(self.services[-1].port, body=event)[0] == 202

        self._produce(chance, name, post)

    def reader(self, chance, name):
        self._run(chance.choice(["count", "inbox"]))

    def _produce(self, chance, name, send):
        """Each event is sent until it is accepted, as a producer must."""
        state = chance.choice(["waiting", "completed", "failed"])
        for event in (report("running"), request() if state == "waiting" else report(state)):
            event |= {"task_id": name, "event_id": f"{name}-{event.get('status', 'ask')}"}
            wait_until(lambda event=event: send(event), 120)
            self.accepted.add(event["event_id"])
        self.expected[name] = state

    def _run(self, *words, input=""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.commands.add(process := self.user.start(*AAN, *words, text=True, **pipes))
        error = process.communicate(input)[1]
        self.commands.discard(process)
        assert "Traceback" not in error, error
        return process.returncode == 0

    @contextmanager
    def killed(self):
        for process in (self.services[-1].process, *self.commands.copy()):
            process.kill()
        yield

    @contextmanager
    def full_disk(self):
        with self.agent_turn, self.disk.full():
            self.clock.hook("SessionStart", "unheard")
            yield

    def locked(self):
        return faults.locked(self.paths.database)

    def suspended(self):
        return faults.suspended(self.services[-1].process)

    @contextmanager
    def no_watches(self):
        faults.limit_inotify("watches", 0)
        self.services[-1].process.kill()
        self.revive()
        yield
        faults.limit_inotify("watches", 10_000)

    @contextmanager
    def clock_ahead(self):
        with self.agent_turn:  # an event that waits across this leap seems older than its process
            wait_until(lambda: not spool.waiting(self.paths), 60)
            self.clock.jump(7200)
        yield

    @contextmanager
    def clock_back(self):
        self.clock.jump(-10800)
        yield

    def revive(self):
        self.services[-1].process.wait()
        self.services.append(self.user.serve())

    def strike(self):
        chance = random.Random(self.seed)
        kinds = (
            self.full_disk,
            self.locked,
            self.suspended,
            self.no_watches,
            self.clock_ahead,
            self.clock_back,
        )
        for fault in chance.sample([*kinds, self.killed, self.killed] * ROUNDS, (len(kinds) + 2) * ROUNDS):
            time.sleep(
                chance.uniform(0.2, 1)
            )  # the moment and the length of a fault, not a wait for anything
            with fault():
                time.sleep(chance.uniform(0.2, 2))
                if dies := fault == self.killed or chance.random() < 0.3:
                    self.services[-1].process.kill()
            if dies:
                self.revive()
            assert self.services[-1].process.poll() is None, self.services[-1].output

    def unannounced(self):
        printed = "".join(service.output for service in self.services)
        assert "Traceback" not in printed, printed
        return [
            name
            for name, state in self.expected.items()
            if state != "running"
            and (name if name.startswith("agent") else task_reference(name)) not in printed
        ]


def soak(user, seed):
    run = Soak(user, int(seed))
    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(run.work, job) for job in (run.agent, run.emitter, run.poster, run.reader)]
        try:
            run.strike()
        finally:
            run.done.set()
        for worker in workers:
            worker.result()

    assert {name.partition("-")[0] for name in run.expected} == {"agent", "emitter", "poster"}
    wait_until(lambda: not run.unannounced(), 60, run.unannounced)
    found = {row["session_id"]: row["state"] for row in user.sessions("--limit", "100000")}
    found.pop("unheard", None)
    assert found == run.expected, found.items() ^ run.expected.items()
    db = user.context().db
    assert {name for (name,) in db.execute("SELECT event_id FROM events")} == run.accepted
    wait_until(lambda: not {"pending", "processing"} & set(outbox.totals(db)), 60, lambda: outbox.totals(db))
    assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


@pytest.mark.live
@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_accepted_is_lost_every_need_is_announced_and_the_state_converges(seed):
    faults.in_namespace(soak, seed, seconds=480)

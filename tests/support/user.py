"""Drives aan from outside, as a person and their agents do."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from aan import agents
from aan.context import Context
from aan.inbox import setup
from aan.service.main import running_port
from tests.support.outside import wait_until

AAN = [sys.executable, "-m", "aan"]


class Service:
    def __init__(self, process, output):
        self.process, self._output, self.port = process, output, None

    @property
    def output(self):
        """Everything that it has printed, on either stream."""
        return Path(self._output).read_text("utf-8")

    def stop(self):
        self.process.terminate()
        return self.process.wait(20)


class User:
    def __init__(self, env):
        self.env = env
        self.home = Path(env["HOME"])
        self._children = []
        self._contexts = []

    def context(self, **options):
        """For calling the operations in this process, on the same state."""
        self._contexts.append(Context(self.env, **options))
        return self._contexts[-1]

    def configure(self, text):
        path = Path(self.context().paths.config)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")

    def run(self, *words, status=0, input="", env=None, cwd=None):
        """Run `aan`, and check its exit status unless that is None."""
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 120, "cwd": cwd or self.home}
        done = subprocess.run([*AAN, *map(str, words)], input=input, env=self.env | (env or {}), **options)
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def sessions(self, *words, view="all"):
        return self.json("inbox", "--view", view, *words)["sessions"]

    def start(self, *command, **options):
        """Start a process that is killed when the test ends."""
        self._children.append(subprocess.Popen(command, **{"env": self.env, "cwd": self.home, **options}))
        return self._children[-1]

    def sleeper(self):
        """A process that stands in for an agent's."""
        return self.start(sys.executable, "-I", "-S", "-c", "import time; time.sleep(600)")

    def serve(self, *words, env=None):
        """Start `aan serve`, or the given command line, on a free port, and wait until it listens."""
        ctx = self.context()
        Path(ctx.paths.state, "port").unlink(missing_ok=True)
        handle, output = tempfile.mkstemp(dir=self.home.parent)
        with open(handle, "wb") as file:
            command = [*AAN, *(words or ["serve"]), "--port", "0"]
            process = self.start(
                *command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=self.env | (env or {})
            )
        service = Service(process, output)
        wait_until(lambda: process.poll() is not None or running_port(ctx), 60, lambda: service.output)
        assert process.poll() is None, service.output
        service.port = running_port(ctx)
        return service

    def hook(self, agent, event, session="s1", pid=None, env=None, **fields):
        """Run the agent's real hook with this payload. The agent's process is `pid`, or else this one."""
        ctx = self.context()
        launcher = setup.launcher(ctx, agents.get(agent).name)
        if not Path(launcher.script).exists():
            setup.place_hook(ctx)
        payload = {
            "hook_event_name": event,
            "session_id": session,
            "cwd": str(self.home / "project"),
            **fields,
        }
        command = [launcher.python, "-I", "-S", launcher.script, str(pid or os.getpid())]
        subprocess.run(command, input=json.dumps(payload).encode(), env=self.env | (env or {}), check=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self._children:
            child.kill()
            child.wait()
        for ctx in self._contexts:
            ctx.close()

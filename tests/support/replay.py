"""Plays a recording of a real agent back through the hook, the agent's files and the ingester."""

import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from aan import agents, hook
from aan.agents.codex import status as codex_status
from aan.inbox import changes, listing
from aan.inbox.ingest import Ingester
from aan.store import sessions
from aan.system import processes

RECORDINGS = Path(__file__).parent.parent / "recordings"
_ISO = re.compile(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z")


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


class Replay:
    """`states` is the state of the newest session before each action of the person, and at the end.

    `alerts` lists what was queued for a session that is in sight. Times are moved so that it happens now.
    """

    def __init__(self, user, agent, scenario, hooks=True, status=True):
        self.user, self.agent, self.folder = user, agent, RECORDINGS / agent / scenario
        self.start = self.now = time.time() + 30
        self.ctx = user.context(clock=lambda: self.now)
        self.ingester = Ingester(self.ctx)
        self.states, self.alerts, self.timeline = [], [], []
        self._processes, self._threads, self._loaded, self._last_notice = {}, {}, {}, 0
        recorded = lines(self.folder / "hooks.jsonl"), lines(self.folder / "status.jsonl")
        self._shift = self.start - self._recorded_start(*recorded)
        self._launches = json.loads((self.folder / "process.json").read_text())
        steps = [step for step in recorded[0] if hooks or "user" in step] + (recorded[1] if status else [])
        for step in sorted(steps + self._file_steps(), key=lambda step: step["t"]):
            self._play(step)
        self.now += 2
        self._play({"t": self.now - self.start, "user": "end"})

    @property
    def rows(self):
        return listing.page(self.ctx, listing.Query("all", include_agents=True)).sessions

    def _recorded_start(self, hooks, statuses):
        """Each status was seen a little after it was stamped, so the latest estimate is the best."""
        stamps = [
            (s["daemon"]["emittedAtMs"], s["t"]) for s in statuses if "emittedAtMs" in s.get("daemon", {})
        ]
        stamps += [
            (entry.get("statusUpdatedAt") or 0, s["t"]) for s in statuses for entry in s.get("registry", [])
        ]
        return max(ms / 1000 - t for ms, t in stamps)

    def _moved(self, text):
        def move(found):
            at = datetime.fromisoformat(found[0]).timestamp() + self._shift
            return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")

        return _ISO.sub(move, text).replace("/home/dev/", json.dumps(f"{self.user.home.as_posix()}/")[1:-1])

    def _file_steps(self):
        steps = []
        for path in (self.folder / "home").rglob("*.jsonl"):
            texts = [self._moved(line) for line in path.read_text("utf-8").splitlines(keepends=True)]
            records = [json.loads(text) for text in texts]
            stamps = [record.get("timestamp") or record.get("updated_at") for record in records]
            times = [
                datetime.fromisoformat(stamp).timestamp() - self.start if stamp else 0 for stamp in stamps
            ]
            # A fork's copied lines are written when it starts.
            copied = any("requestSessionId" in record for record in records)
            t = (
                max(
                    t
                    for t, r in zip(times, records, strict=True)
                    if r.get("type") == "user" and r.get("origin")
                )
                if copied
                else min(filter(None, times))
            )
            for text, at in zip(texts, times, strict=True):
                t = max(t, at)
                steps.append(
                    {"t": t, "append": (self.user.home / path.relative_to(self.folder / "home"), text)}
                )
        return steps

    def _process(self, recorded_pid):
        if recorded_pid not in self._processes:
            self._processes[recorded_pid] = self.user.sleeper()
        return self._processes[recorded_pid]

    def _play(self, step):
        self.now = self.start + step["t"]
        if "user" in step:
            self._ingest()
            newest = self.rows[:1]
            self.states.append((step["user"].partition(" --")[0], newest[0].state if newest else None))
            if step["user"] == "kill -9" and self.agent == "claude":  # Codex's daemon outlives its terminal
                for process in self._processes.values():
                    process.kill()
                    process.wait()
        elif "payload" in step:
            self._hook(step)
        elif "append" in step:
            path, text = step["append"]
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(text.encode())
            os.utime(path, (self.now, self.now))
        elif "registry" in step:
            self._registry(step["registry"])
        elif "daemon" in step:
            self._daemon(step["daemon"])
        self._ingest()

    def _hook(self, step):
        launch = max(
            (p for p in self._launches if p["t"] <= step["t"] + 0.001),
            key=lambda p: p["t"],
            default=self._launches[0],
        )
        env = {name: self._moved(value) for name, value in launch["env"].items() if name.startswith("CLAUDE")}
        pid = self._process(int(env.pop("CLAUDE_PID", 0))).pid
        capture = agents.get(self.agent).observer.capture
        data = self._moved(json.dumps(step["payload"])).encode()
        fields = hook.summarise(data, capture.keep, capture.digest, capture.prefixes)
        hook.leave(self.ctx.paths.spool, self.agent, int(self.now * 1e9), pid, fields, env)

    def _registry(self, entries):
        folder = self.user.home / ".claude" / "sessions"
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            if int(path.stem) not in [self._process(entry["pid"]).pid for entry in entries]:
                path.unlink()
        for entry in entries:
            pid = self._process(entry["pid"]).pid
            moved = {key: value + self._shift * 1000 for key, value in entry.items() if key.endswith("At")}
            entry = {**entry, **moved, "pid": pid, "procStart": processes.start_of(pid), "pidDomain": None}
            (folder / f"{pid}.json").write_text(self._moved(json.dumps(entry)))
            os.utime(folder / f"{pid}.json", (self.now, self.now))

    def _daemon(self, message):
        params = message.get("params", {})
        if message.get("method") == "thread/started":
            self._threads[params["thread"]["id"]] = params["thread"]
        elif message.get("method") == "thread/status/changed":
            root = next(name for name, thread in self._threads.items() if not thread["ephemeral"])
            message = {**message, "emittedAtMs": message["emittedAtMs"] + self._shift * 1000}

            def look_up(name):
                return self._threads.setdefault(name, {"id": name, "sessionId": root, "ephemeral": False})

            changes.observe(self.ctx, codex_status.from_notification(message, self._loaded, look_up, None))

    def _ingest(self):
        self.ingester.run(scan="all", sample=False)
        query = "SELECT id, session, json_extract(CAST(need AS TEXT), '$.state') FROM notices WHERE id > ?"
        for notice, key, state in self.ctx.db.execute(query, (self._last_notice,)).fetchall():
            self._last_notice = notice
            if sessions.get(self.ctx.db, key).visible_at == 0:
                self.alerts.append(state)
        state = next((row.state for row in self.rows), None)
        if not self.timeline or self.timeline[-1][1] != state:
            self.timeline.append((round(self.now - self.start, 2), state))

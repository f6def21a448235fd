"""Replays the recordings of Pi, Kimi, OpenCode and Gemini, through the observers that setup writes."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from aan import agents, hook
from aan.agents import script
from aan.agents.launcher import Launcher
from aan.inbox.ingest import Ingester
from tests.support.outside import need
from tests.support.replay import RECORDINGS, Replay, lines

_MILLISECONDS = re.compile(r"\b17989\d{8}\b")
_ENDS_PROCESS = ("(exit status", "(shell prompt", "close the pane")


def run_script(user, agent, steps, spool):
    """Run an agent's JavaScript observer over steps that each have `at`, `pid` and `payload`."""
    observer = user.home.parent / "observer.mjs"
    observer.write_text(script.source(agent, Launcher("", "", str(spool))), "utf-8")
    command = [need("node"), Path(__file__).with_name("host.mjs"), agent, observer]
    done = subprocess.run(command, input=json.dumps(steps), env=user.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


class Playback(Replay):
    """`hooks` and `files` choose the evidence. The rest is as in `Replay`."""

    def __init__(self, user, agent, scenario, hooks=True, files=True):
        self.user, self.agent, self.folder = user, agent, RECORDINGS / agent / scenario
        self.start = self.now = time.time() + 30
        self.ctx = user.context(clock=lambda: self.now)
        self.ingester = Ingester(self.ctx)
        self.states, self.alerts, self.timeline = [], [], []
        self._processes, self._last_notice = {}, 0
        recorded = lines(self.folder / "hooks.jsonl")
        self._shift = round(self.start - self._began(recorded), 3)
        steps = self._with_launches(json.loads(self._moved(json.dumps(recorded))))
        events = [step for step in steps if "payload" in step and hooks]
        if agent in ("pi", "opencode"):
            events = self._through_script(events)
        steps = [step for step in steps if "user" in step] + events + (self._file_steps() if files else [])
        for step in sorted(steps, key=lambda step: step["t"]):
            self._play(step)
        self._play({"t": self.now - self.start + 2, "user": "end"})

    def _began(self, steps):
        """Each event was recorded a little after its own time, so the latest estimate is the best."""
        if self.agent == "kimi":
            wires = [record for path in self.folder.rglob("main/wire.jsonl") for record in lines(path)]
            started = next(s for s in steps if s.get("payload", {}).get("hook_event_name") == "TurnStarted")
            return min(r["time"] for r in wires if r["type"] == "turn.prompt") / 1000 - started["t"] + 0.02
        estimates = []
        for step in steps:
            payload = step.get("payload", {})
            if payload.get("type") == "session.created":
                estimates.append(payload["properties"]["info"]["time"]["created"] / 1000 - step["t"])
            elif "timestamp" in payload:
                estimates.append(_seconds(payload["timestamp"]) - step["t"])
        return max(estimates)

    def _moved(self, text):
        return _MILLISECONDS.sub(lambda ms: str(int(ms[0]) + round(self._shift * 1000)), super()._moved(text))

    def _with_launches(self, steps):
        """Most of OpenCode's recordings are a server plugin's, so what the terminal showed is added."""
        launch, command, found = 0, "", []
        for step in steps:
            action, payload = step.get("user", ""), step.get("payload", {})
            if action.startswith("start"):
                launch, command = launch + 1, action
                sleep = [sys.executable, "-I", "-S", "-c", "import time; time.sleep(600)"]
                self._processes[launch] = self.user.start(*sleep, *action.split()[1:])
            if not (payload and command.startswith("start opencode run")):  # it loads no TUI plugin
                found.append({**step, "launch": launch})
            if self.agent == "opencode" and self.folder.name != "tui-plugin" and " run " not in command:
                info = payload["properties"]["info"] if payload.get("type") == "session.created" else {}
                resumed = command.partition("--session ")[2] if payload.get("hook") == "init" else ""
                shown = resumed or ("parentID" not in info and info.get("id"))
                if shown or action == "type /new":
                    route = {"name": "session", "params": {"sessionID": shown}} if shown else {"name": "home"}
                    found.append(
                        {
                            "t": step["t"] + 0.002,
                            "launch": launch,
                            "payload": {"hook": "route", "route": route},
                        }
                    )
        return found

    def _through_script(self, events):
        spool = self.user.home.parent / "staged"
        for name in ("drafts", "ready"):
            (spool / name).mkdir(parents=True)
        steps = [{**e, "at": self.start + e["t"], "pid": self._process(e["launch"]).pid} for e in events]
        run_script(self.user, self.agent, steps, spool)
        return [
            {"t": json.loads(path.read_bytes())["at"] - self.start, "spooled": path}
            for path in (spool / "ready").iterdir()
        ]

    def _file_steps(self):
        steps = []
        for path in sorted(path for path in (self.folder / "home").rglob("*") if path.is_file()):
            target, text = (
                self.user.home / path.relative_to(self.folder / "home"),
                self._moved(path.read_text("utf-8")),
            )
            if self.agent == "gemini":  # the recorder shortened the context with which every chat starts
                text = re.sub(r"<omitted \d+ bytes>", "<session_context>", text)
            if path.suffix == ".sql":
                steps += self._database_steps(target.with_suffix(""), text)
            elif path.suffix != ".jsonl":
                made = json.loads(text).get("createdAt") if path.name == "state.json" else None
                steps.append({"t": made / 1000 - self.start if made else 0, "append": (target, text)})
            else:
                records = [json.loads(line) for line in text.splitlines()]
                # A fork's copied lines are written when it starts.
                t = max([self._written(r) for r in records if r.get("type") == "forked"], default=0)
                for line, record in zip(text.splitlines(keepends=True), records, strict=True):
                    t = max(t, self._written(record))
                    steps.append({"t": t, "append": (target, line)})
        return steps

    def _written(self, record):
        stamps = [record.get(name) for name in ("timestamp", "time", "created_at", "startTime")]
        stamps += [call["timestamp"] for call in record.get("toolCalls", [])]
        return max((_seconds(stamp) - self.start for stamp in stamps if stamp), default=0)

    def _database_steps(self, path, dump):
        """Each row is inserted at its time. A message is completed later, and so is a part."""
        path.parent.mkdir(parents=True)
        steps = []
        with closing(sqlite3.connect(":memory:")) as source, closing(sqlite3.connect(path)) as db:
            source.executescript(dump)
            db.executescript(
                ";".join(sql for (sql,) in source.execute("SELECT sql FROM sqlite_master") if sql)
            )
            source.row_factory = sqlite3.Row
            began = dict(map(tuple, source.execute("SELECT id, time_created FROM session")))
            for table in ("session", "message", "part"):
                for row in map(dict, source.execute(f"SELECT * FROM {table}")):
                    data = json.loads(row.get("data", "{}"))
                    versions = [(row["time_updated" if table == "part" else "time_created"], row)]
                    if table == "session":
                        versions = [(row["time_created"], {**row, "time_updated": row["time_created"]})]
                        versions.append((row["time_updated"], row))
                    elif completed := table == "message" and data["time"].get("completed"):
                        draft = {**row, "data": json.dumps({"role": "assistant", "time": {}})}
                        versions = [(row["time_created"], draft), (completed, row)]
                    for at, version in versions:
                        t = max(at, began.get(row.get("session_id"), 0)) / 1000 - self.start
                        steps.append({"t": t, "row": (path, table, version)})
        return steps

    def _play(self, step):
        if "spooled" in step:
            os.replace(step["spooled"], Path(self.ctx.paths.ready, step["spooled"].name))
        elif "row" in step:
            path, table, row = step["row"]
            with closing(sqlite3.connect(path)) as db, db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", [*row.values()])
            os.utime(path, (self.start + step["t"],) * 2)
        super()._play(step)
        if step.get("user", "").startswith(_ENDS_PROCESS):
            self._process(step["launch"]).kill()
            self._process(step["launch"]).wait()

    def _hook(self, step):
        capture = agents.get(self.agent).observer.capture
        data = json.dumps(step["payload"]).encode()
        fields = hook.summarise(data, capture.keep, capture.digest, capture.prefixes)
        pid = self._process(step["launch"]).pid
        hook.leave(self.ctx.paths.spool, self.agent, int(self.now * 1e9), pid, fields, {})


def _seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp() if isinstance(stamp, str) else stamp / 1000

"""Brings the inbox up to date with the spool, the agents' files and their processes. It never delivers."""

import sqlite3
from collections.abc import Collection, Iterable
from functools import partial
from typing import Literal

from msgspec.structs import replace

from aan import agents
from aan.context import Context
from aan.core.observations import Observation
from aan.core.sessions import Session
from aan.errors import AanError
from aan.inbox import changes, freshness, scanning, spool
from aan.inbox.scanning import Changed, Tree
from aan.store import cursors, database, faults, glance, health, sessions, upkeep
from aan.system import locks, processes
from aan.system.paths import stamp

Scan = Literal["none", "likely", "all"]

SPOOL_BATCH = 5000
FILE_BATCH = 250
LOCK_WAIT = 15.0
"""Seconds for which to wait for another ingester that commits nothing. One that works is waited out."""


def catch_up(ctx: Context) -> None:
    """What every read does first. It costs a few `stat` calls when there is no news."""
    now = ctx.clock()
    if ctx.is_service or freshness.is_fresh(ctx.db, ctx.paths, ctx.variables, now):
        return
    served = locks.is_held(ctx.paths.service_lock)
    swept_at, _, variables = glance.last_pass(ctx.db)
    ingester = Ingester(ctx)
    recent = swept_at and (served or 0 <= now - swept_at < freshness.SWEEP_INTERVAL)
    ingester.run(scan="likely" if recent and variables == ingester.variables else "all", sample=not served)


class Ingester:
    """One runs at a time. It commits observations with their cursors, and only then empties the spool."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx
        self.env = ctx.env
        self.ignored = ctx.settings.ignore_agents
        self.agents = [agent for agent in agents.every() if agent.name not in self.ignored]
        self.trees = [Tree(agent.name, files) for agent in self.agents for files in agent.files(self.env)]
        names = sorted({name for agent in self.agents for name in agent.variables})
        self.variables = "\n".join(f"{name}={self.env.get(name, '')}" for name in names)
        self.samplers = [agent for agent in self.agents if agent.sample]
        self.live: dict[str, Session] = {}
        self._seq: int | None = None
        self._problems: dict[str, str] = {}

    def run(
        self, paths: Collection[str] = (), scan: Scan = "none", check: bool = True, sample: bool = True
    ) -> None:
        """Read the spool, `paths` and what `scan` finds. `check` looks for dead processes and due timers."""
        lock = locks.Lock(self.ctx.paths.ingest_lock)
        self.ctx.db  # noqa: B018 - creates the folder that holds the lock
        progress = None
        while not lock.acquire(LOCK_WAIT if progress else 0):
            if progress == (progress := stamp(f"{self.ctx.paths.database}-wal") or "none"):
                message = (
                    "Another aan process holds the inbox and has stalled. If it is suspended, resume it."
                )
                raise AanError(message, "inbox_busy")
        try:
            self._read(paths, scan)
            if check:
                self._check(sample)
            self._record(scan)
        finally:
            lock.release()

    def _read(self, paths: Collection[str], scan: Scan) -> None:
        """A backlog is folded a batch at a time, with the spool between batches so that alerts stay quick."""
        names = spool.waiting(self.ctx.paths)
        while len(names) > SPOOL_BATCH:
            self._commit(names[:SPOOL_BATCH], [])
            names = names[SPOOL_BATCH:]
        changed = self._changed(paths, scan)
        # Folders go last: one that is recorded as read hides the files in it from a quick scan.
        changed.sort(
            key=lambda item: (not item.is_file, item.depth > item.tree.files.pinned, -item.modified_at)
        )
        self._commit(names, changed[:FILE_BATCH])
        for start in range(FILE_BATCH, len(changed), FILE_BATCH):
            self._commit(spool.waiting(self.ctx.paths)[:SPOOL_BATCH], changed[start : start + FILE_BATCH])

    def _changed(self, paths: Iterable[str], scan: Scan) -> list[Changed]:
        db = self.ctx.db
        if scan == "likely":
            paths = {*paths, *(path for path, known in glance.watched(db).items() if stamp(path) != known)}
        found: dict[str, Changed] = {}
        for tree in self.trees:
            for path in [tree.root] if scan == "all" else paths:
                if (depth := tree.depth(path)) is not None:
                    found |= {c.path: c for c in scanning.changes(db, tree, path, depth, scan == "all")}
        return list(found.values())

    def _commit(self, names: list[str], changed: list[Changed]) -> None:
        """Input that cannot be applied would block all behind it for ever, so it is found by halving."""
        if not names and not changed:
            return
        try:
            self._apply(names, changed)
        except sqlite3.OperationalError, OSError, AanError:
            raise
        except Exception as error:
            if faults.is_damage(error):
                raise
            if (half := (len(names) + len(changed)) // 2) > 0:
                files = max(0, half - len(names))
                self._commit(names[:half], changed[:files])
                self._commit(names[half:], changed[files:])
            elif damage := upkeep.damage(self.ctx.db):
                raise faults.damaged(damage) from error
            else:
                why = f"{type(error).__name__}: {error}"[:300]
                self._apply(names, [replace(item, error=why) for item in changed], why)

    def _apply(self, names: list[str], changed: list[Changed], refusal: str = "") -> None:
        ctx = self.ctx
        found, bad = spool.read(ctx.paths, [] if refusal else names, self.env, ctx.clock())
        bad |= dict.fromkeys(names if refusal else (), refusal)
        found = [o for o in found if o.source not in self.ignored]
        named = {o.facts.transcript for o in found if o.facts and o.facts.transcript}
        more = self._changed(named - {item.path for item in changed}, "none")
        read = [scanning.read(ctx.db, item) for item in changed + more]
        with ctx.transaction() as db:
            changes.observe(ctx, found + [*observations for observations, _ in read])
            cursors.save(db, [cursor for _, cursor in read])
            for source in {cursor.source for _, cursor in read}:
                health.report(db, f"{source} data", cursors.first_error(db, source), ctx.clock())
            for name, why in bad.items():
                problem = f"{name} was set aside: {why}"[:300].encode(errors="replace").decode()
                health.report(db, "spool", problem, ctx.clock())
        spool.discard(ctx.paths, names, bad)

    def _check(self, sample: bool) -> None:
        ctx = self.ctx
        if ended := self._ended(self._refresh()):
            self._read((), "likely")  # what a process wrote before it ended decides how it ended
            ended = self._ended(self._refresh())
        if (waking := sessions.waking(ctx.db, ctx.clock())) or ended:
            changes.observe(ctx, ended, waking)
        for agent in self.samplers if sample else ():
            # A second look serves the sessions whose process the first one found.
            for _ in range(2):
                live = [session for session in self._refresh() if session.source == agent.name]
                if not agent.sample:
                    break
                try:
                    found = list(agent.sample(self.env, live, ctx.clock()))
                except Exception as error:  # one source must not stop the others
                    self._problems[f"{agent.name} status"] = f"{type(error).__name__}: {error}"[:300]
                    break
                self._problems[f"{agent.name} status"] = ""
                if found:
                    changes.observe(ctx, found)
                if not any(o.kind == "open" for o in found):
                    break

    def _refresh(self) -> Collection[Session]:
        db = self.ctx.db
        if (seq := sessions.last_seq(db)) != self._seq:
            if self._seq is None or seq - self._seq > 1000:
                self.live = {session.id: session for session in sessions.live(db)}
            else:
                for _, session in sessions.changed_since(db, self._seq):
                    self.live.pop(session.id, None)
                    if sessions.is_live(session):
                        self.live[session.id] = session
            self._seq = seq
        return self.live.values()

    def _ended(self, live: Collection[Session]) -> list[Observation]:
        now = self.ctx.clock()
        dead = {p for p in {s.process for s in live} if p and processes.start_of(p.pid) != p.start}
        gone = partial(Observation, kind="gone", via="process")
        return [
            gone(max(now, s.activity_at + 0.001), source=s.source, session_id=s.session_id, process=s.process)
            for s in live
            if s.process in dead
        ]

    def _record(self, scan: Scan) -> None:
        ctx = self.ctx
        samplers = {agent.name for agent in self.samplers}
        sampling = any(s.source in samplers and s.state in ("running", "waiting") for s in self._refresh())
        known = (
            {problem.part: problem.problem for problem in health.problems(ctx.db)} if self._problems else {}
        )
        problems = {part: text for part, text in self._problems.items() if text != known.get(part, "")}
        self._problems = {}
        if scan != "all" and not problems and sampling == glance.last_pass(ctx.db)[1]:
            return
        with ctx.transaction() as db:
            database.put(db, "sampling", sampling)
            for part, text in problems.items():
                health.report(db, part, text, ctx.clock())
            if scan == "all":
                database.put(db, "swept_at", ctx.clock())
                database.put(db, "variables", self.variables)
                self._forget_trouble(db)

    def _forget_trouble(self, db: database.Connection) -> None:
        """That of an ignored agent, and of a service that has ended: nothing else would clear it."""
        for name in self.ignored:  # its files would also look like news to every read
            cursors.forget_source(db, name)
        over = tuple(f"{name} " for name in self.ignored)
        if not self.ctx.is_service and not locks.is_held(self.ctx.paths.service_lock):
            over += ("service ", "settings", "file watches")
        for problem in health.problems(db):
            if problem.part.startswith(over):
                health.report(db, problem.part, "", self.ctx.clock())

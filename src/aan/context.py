"""Everything that an operation needs to know about this run: folders, settings, database and clock."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from aan.errors import AanError
from aan.store import database, faults
from aan.system import config
from aan.system.paths import Paths, identity, stamp
from aan.system.settings import Settings


class Context:
    """Safe to share between threads: each gets its own connection."""

    def __init__(
        self,
        variables: Mapping[str, str] | None = None,
        database_path: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.variables = dict(os.environ if variables is None else variables)
        """The environment as given. Global options are put here as their `AAN_*` variables."""
        self.paths = Paths(self.variables, database_path)
        self.clock = clock
        self.listeners: list[Callable[[], None]] = []
        """Called after each commit, in the thread that made it, so they must be quick."""
        self.is_service = False
        self.reconciled_at = 0.0
        """In the service: when the inbox was last checked against the agents. After a sleep it is old."""
        self.fatal: Exception | None = None
        """In the service: why it has stopped by itself."""
        self.settings_problem = ""
        """In the service: why the settings are not those of the file."""
        self._local = threading.local()
        self._writer = threading.RLock()
        self._settings: tuple[str, Settings] = ("", Settings())

    @property
    def settings(self) -> Settings:
        """Follows the file. While it is broken, a running service keeps the last good settings."""
        if (current := stamp(self.paths.config)) != self._settings[0]:
            try:
                self._settings, self.settings_problem = (current, config.load(self.paths.config)), ""
            except AanError as error:
                if not self.is_service:
                    raise
                self._settings, self.settings_problem = (current, self._settings[1]), str(error)
        return self._settings[1]

    @property
    def env(self) -> dict[str, str]:
        """The environment, over the variables that setup saved."""
        return {"HOME": self.paths.home, **self.settings.environment, **self.variables}

    @property
    def host(self) -> str:
        name = os.uname().nodename if hasattr(os, "uname") else self.variables.get("COMPUTERNAME", "")
        return self.env.get("AAN_HOST") or name.partition(".")[0] or "localhost"

    @property
    def db(self) -> database.Connection:
        if not self.is_open:
            paths = self.paths
            paths.create()
            was_ours = os.path.exists(paths.ingest_lock) or os.path.exists(paths.bell)
            self._local.db = database.connect(paths.database, was_ours)
            self._local.file = identity(paths.database)
        db: database.Connection = self._local.db
        return db

    @property
    def is_open(self) -> bool:
        """Whether this thread has used the database."""
        return hasattr(self._local, "db")

    @contextmanager
    def transaction(self) -> Iterator[database.Connection]:
        """Commits on success, and tells the service. One inside another is part of the outer one."""
        db = self.db
        if db.in_transaction:
            yield db
            return
        before = db.total_changes
        try:
            with self._writer, db:  # threads queue here, because SQLite's own wait is a slow poll
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.DatabaseError as error:
            if self.is_service and faults.is_damage(error):  # whichever part meets it, and whatever it does
                self.fatal = error
            raise
        if identity(self.paths.database) != self._local.file:  # the commit went to a file that nobody reads
            del self._local.db
            message = f"{self.paths.database} was replaced or removed while in use. Try again."
            raise AanError(message, "database_replaced")
        if db.total_changes != before:
            self.changed()

    def changed(self) -> None:
        for listener in tuple(self.listeners):
            listener()
        if not self.is_service:
            # Its sweep covers a lost ring. The file is not truncated, which ext4 answers with a disk write.
            with (
                suppress(OSError),
                open(os.open(self.paths.bell, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as bell,
            ):
                bell.write(b"!")

    def close(self) -> None:
        """Close this thread's connection."""
        if self.is_open:
            self._local.db.close()
            del self._local.db

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from aan.core.observations import Observation
from aan.inbox import changes
from aan.store import database, format
from tests.support.user import AAN


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.mark.parametrize("command", ["count", "inbox", "serve"])
@pytest.mark.parametrize("kind", ["foreign", "text", "newer"])
def test_a_database_that_is_not_ours_or_is_newer_is_refused_untouched(user, kind, command):
    path = user.home / "given.db"
    if kind == "foreign":
        execute(path, "CREATE TABLE recipes (name)")
    elif kind == "text":
        path.write_text("Not a database, but long enough to have been one. " * 10)
    else:
        user.run("--db", path, "count")
        execute(path, "PRAGMA user_version = 999")
    before = path.read_bytes()
    error = user.run(command, status=1, env={"AAN_DB": str(path)}).stderr
    assert ("newer aan" if kind == "newer" else "not an aan database") in error
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")
def test_a_link_or_a_database_that_others_can_read_is_refused(user):
    path = user.home / "given.db"
    user.run("--db", path, "count")
    (user.home / "link.db").symlink_to(path)
    assert "unsafe_database_path" in user.run("--db", "link.db", "inbox", "--json", status=1).stderr
    path.chmod(0o644)
    assert "chmod 600" in user.run("--db", path, "inbox", status=1).stderr


def test_processes_that_start_together_create_one_database(user):
    started = [user.start(*AAN, "count", stdout=subprocess.PIPE, stderr=subprocess.STDOUT) for _ in range(6)]
    assert [process.communicate()[0].strip() for process in started] == [b"0"] * 6


def test_a_migration_commits_with_its_version_or_not_at_all(user, monkeypatch):
    path = str(user.home / "given.db")
    with closing(database.connect(path)) as db:
        database.put(db, "kept", 1)
    folder = shutil.copytree(format.MIGRATIONS, user.home / "migrations")
    monkeypatch.setattr(format, "MIGRATIONS", str(folder))
    monkeypatch.setattr(database, "MIGRATIONS", str(folder))
    (folder / "9999_next.sql").write_text("CREATE TABLE added (a);\nnonsense;\n")
    with pytest.raises(sqlite3.OperationalError):
        database.connect(path)
    (folder / "9999_next.sql").write_text("CREATE TABLE added (a);\n")
    with closing(database.connect(path)) as db:
        assert database.get(db, "kept") == 1
        assert db.execute("PRAGMA user_version").fetchone() == (len(format.migrations()),)


@pytest.mark.parametrize("command", [["inbox", "--view", "all", "--limit", "999"], ["doctor"]])
def test_a_damaged_database_is_set_aside_and_its_readable_rows_are_kept(user, command):
    user.run("count")
    ctx = user.context()
    changes.observe(
        ctx, [Observation(ctx.clock(), "end", "hook", "claude", f"s{n}", "finished") for n in range(300)]
    )
    page = ctx.db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'sessions_newest'").fetchone()[0]
    ctx.close()
    path = Path(ctx.paths.database)
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)

    done = user.run(*command, status=None)
    assert "The database was damaged" in " ".join((done.stdout + done.stderr).split())
    (kept,) = [p for p in path.parent.glob("state.db.damaged-*") if not p.name.endswith(("-wal", "-shm"))]
    assert b"\xff" * 4096 in kept.read_bytes()
    assert user.run("count").stdout == "300\n"

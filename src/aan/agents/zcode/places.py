"""Where ZCode keeps its files."""

from pathlib import Path

from aan.agents.protocol import Env


def folder(env: Env) -> Path:
    return Path(env["HOME"], ".zcode")


def runtime_database(env: Env) -> Path:
    moved = env.get("ZCODE_SESSION_DB_PATH") or env.get("ZCODE_SESSION_DB")
    return Path(moved).absolute() if moved else folder(env) / "cli" / "db" / "db.sqlite"


def task_index(env: Env) -> Path:
    return Path(
        env.get("ZCODE_DATA_BASE_DIR") or env["HOME"], ".zcode", "v2", "tasks-index.sqlite"
    ).absolute()

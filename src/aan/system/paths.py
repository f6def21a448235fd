"""Where aan keeps things. `aan count` imports this, so it uses strings and nothing but `os`."""

import os
import sys


class Paths:
    """The spool, locks and observers belong to one database, so `state` moves with it.

    `shared_state` stays where it is.
    """

    def __init__(self, env: dict[str, str], database: str | None = None) -> None:
        self.home = env.get("USERPROFILE" if sys.platform == "win32" else "HOME") or os.path.expanduser("~")
        if sys.platform == "win32":
            state = config = env.get("LOCALAPPDATA") or os.path.join(self.home, "AppData", "Local")
        elif sys.platform == "darwin":
            state = config = os.path.join(self.home, "Library", "Application Support")
        else:
            state, config = os.path.join(self.home, ".local", "state"), os.path.join(self.home, ".config")
        self.config_folder = os.path.join(_absolute(env, "XDG_CONFIG_HOME") or config, "aan")
        self.config = os.path.join(self.config_folder, "config.toml")
        self.shared_state = self.state = os.path.join(_absolute(env, "XDG_STATE_HOME") or state, "aan")
        self.database = os.path.join(self.state, "state.db")
        chosen = database or env.get("AAN_DB")
        if chosen and (chosen := os.path.abspath(os.path.expanduser(chosen))) != self.database:
            self.database, self.state = chosen, f"{chosen}.d"
        self.observers = os.path.join(self.state, "observers")
        self.spool = os.path.join(self.state, "spool")
        self.ready = os.path.join(self.spool, "ready")
        self.signals = os.path.join(self.state, "signals")
        self.bell = os.path.join(self.signals, "changed")
        self.ingest_lock = os.path.join(self.state, "ingest.lock")
        self.service_lock = os.path.join(self.state, "service.lock")
        self.port = os.path.join(self.state, "port")

    def create(self) -> None:
        drafts, rejected = os.path.join(self.spool, "drafts"), os.path.join(self.spool, "rejected")
        parent = os.path.dirname(self.database)
        for folder in (parent, self.state, self.spool, self.ready, drafts, rejected, self.signals):
            os.makedirs(folder, 0o700, exist_ok=True)


def _absolute(env: dict[str, str], name: str) -> str:
    """The XDG rules void a relative folder, which would give each working folder a state of its own."""
    return env[name] if os.path.isabs(env.get(name, "")) else ""


def identity(path: str) -> tuple[int, int] | None:
    """Changes when another file takes this name, and not when the file is written."""
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_dev, info.st_ino


def stamp(path: str) -> str:
    """Changes whenever a file, a database or a folder's listing does. Empty if there is none."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    log = stamp(f"{path}-wal") if path.endswith((".db", ".sqlite")) else ""
    # Merely reading a database can create an empty write-ahead log.
    return f"{info.st_mtime_ns} {info.st_size} {info.st_ino}" + ("" if " 0 " in log else f" {log}".rstrip())

"""Pi's folders, and the extension that observes it."""

from pathlib import Path

from aan.errors import AanError
lazy from aan.agents import hookfile, script
lazy from aan.agents.launcher import Launcher
lazy from aan.agents.protocol import Edit, Env


def folder(env: Env) -> Path:
    return Path(env.get("PI_CODING_AGENT_DIR") or Path(env["HOME"], ".pi", "agent")).expanduser().absolute()


def sessions(env: Env) -> Path:
    """The default holds a folder for each project. One that the person chose holds the files themselves."""
    chosen = env.get("PI_CODING_AGENT_SESSION_DIR")
    if not chosen:
        try:
            chosen = hookfile.load(folder(env) / "settings.json").get("sessionDir")
        except AanError, OSError:  # Pi too falls back to its defaults
            chosen = None
    # A relative one is in each project, where only the extension's events can be followed.
    path = Path(chosen).expanduser() if isinstance(chosen, str) else Path()
    return path if path.is_absolute() else folder(env) / "sessions"


def plan(env: Env, launcher: Launcher | None) -> list[Edit]:
    return script.plan(folder(env) / "extensions" / "aan.js", "pi", launcher)

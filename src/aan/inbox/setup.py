"""Installs and removes the agents' observers."""

import os
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from aan import agents, hook
from aan.agents import surroundings
from aan.agents.launcher import Launcher, script_name
from aan.agents.protocol import Agent, Edit, Observer
from aan.context import Context
from aan.core.checks import Check
from aan.errors import AanError
from aan.store import database, sessions
from aan.system import config, programs
from aan.system.files import read_text, write_text
lazy from aan.agents.claude import desktop

_SCRIPT = """\
# Written by `aan setup`. It is a stub because Python caches the bytecode of imported files only.
import sys
sys.path.insert(0, {folder!a})
import aan_hook
aan_hook.run{arguments!a}
"""
_SAVED_SETTINGS = (
    "AAN_CHANNELS", "AAN_ACTION_HOSTS", "AAN_INCLUDE_SUMMARY", "AAN_INCLUDE_ACTION", "AAN_HOST",
    "AAN_SMTP_HOST", "AAN_SMTP_PORT", "AAN_SMTP_SECURITY", "AAN_SMTP_FROM",
    "AAN_SMTP_TO", "AAN_SMTP_REPLY_TO",
)  # fmt: skip


class Step(Struct, frozen=True):
    """What setup does for one agent."""

    agent: str
    action: Literal["install", "remove"]
    edits: list[Edit] = []
    error: str = ""
    replaces: list[str | None] = []
    """What each edit's file held when the edit was planned."""


class _Record(Struct):
    offered: set[str] = set()
    """Agents that have had an observer. `aan up` does not put back one that is gone."""
    created: set[str] = set()
    """Files and folders that did not exist before setup."""


def found(ctx: Context) -> list[Agent]:
    env = ctx.env
    return [
        agent for agent in agents.every() if agent.folder(env).exists() or programs.find(agent.program, env)
    ]


def desktop_apps(ctx: Context) -> list[str]:
    """The agents' desktop apps that have been seen here."""
    seen = {
        "Claude Desktop": desktop.folder(ctx.env).exists(),
        "Codex Desktop": sessions.has_link(ctx.db, "codex:"),
    }
    return [name for name, present in seen.items() if present]


def launcher(ctx: Context, agent: str) -> Launcher:
    """Its paths are the same after an upgrade, because Codex asks for trust again when a command changes."""
    folder = ctx.paths.observers
    python = _interpreter() if sys.platform == "win32" else os.path.join(folder, "python")
    return Launcher(python, os.path.join(folder, script_name(agent)), ctx.paths.spool)


def plan(ctx: Context, names: list[str], remove: bool = False) -> list[Step]:
    """With no names, for every agent that is found. It changes nothing."""
    chosen = [agents.get(name) for name in dict.fromkeys(names)] or (
        agents.every() if remove else _followed(ctx)
    )
    return [_step(ctx, agent, remove) for agent in chosen]


def plan_start(ctx: Context) -> list[Step]:
    """What `aan up` proposes: new agents get an observer, and one that the person removed stays removed."""
    offered = _load(ctx).offered
    return [
        _step(ctx, agent, False)
        for agent in _followed(ctx)
        if agent.name not in offered or _has_observer(ctx, agent)
    ]


def apply(ctx: Context, steps: list[Step]) -> list[Step]:
    """Returns the steps with the errors that they met. One agent's failure does not stop the others."""
    if any(step.action == "install" for step in steps):
        place_hook(ctx)
        save_environment(ctx)
    record = _load(ctx)
    done = [_apply(_current(ctx, step), record) for step in steps]
    with ctx.transaction() as db:
        database.put(db, "setup", msgspec.json.encode(record))
    return done


def observing(ctx: Context, agent: Agent) -> Literal["ignored", "files", "observer", "missing"]:
    """How aan learns of an agent: not at all, by files alone, by its observer, or short of one."""
    if agent.name in ctx.settings.ignore_agents:
        return "ignored"
    if not agent.observer:
        return "files"
    if agent.observer.plan(ctx.env, None):
        return "observer"
    return "missing" if agent.observer.plan(ctx.env, launcher(ctx, agent.name)) else "files"


def checks(ctx: Context, name: str) -> list[Check]:
    observer = agents.get(name).observer
    try:
        return observer.checks(ctx.env) if observer else []
    except (AanError, OSError) as error:
        return [Check(name, "error", str(error))]


def place_hook(ctx: Context) -> None:
    """Copy the hook out of the package, so that it runs whatever becomes of this installation."""
    ctx.db  # noqa: B018 - what happens from now on is news, and what came before is history
    folder = Path(ctx.paths.observers)
    _write_if_changed(folder / "aan_hook.py", Path(hook.__file__).with_suffix(".py").read_text("utf-8"))
    for agent in agents.every():
        if agent.observer and agent.observer.capture.keep:  # the others are JavaScript
            _write_if_changed(folder / script_name(agent.name), _script(ctx, agent.name, agent.observer))
    link, interpreter = folder / "python", _interpreter()
    if sys.platform != "win32" and os.path.realpath(link) != interpreter:
        draft = folder / f"python.{os.getpid()}"
        draft.symlink_to(interpreter)
        draft.replace(link)


def refresh_hook(ctx: Context) -> None:
    """After an upgrade of aan or of Python, the copy is old or its interpreter is gone."""
    if os.path.exists(os.path.join(ctx.paths.observers, "aan_hook.py")):
        place_hook(ctx)


def save_environment(ctx: Context) -> None:
    """A login service has no shell. Secrets are never saved."""
    names = [*_SAVED_SETTINGS, *(name for agent in agents.every() for name in agent.variables)]
    saved = {name: ctx.variables[name] for name in names if ctx.variables.get(name)}
    folders = [
        os.path.dirname(path) for agent in agents.every() if (path := programs.find(agent.program, ctx.env))
    ]
    if folders:
        saved["AAN_SAVED_PATH"] = os.pathsep.join(dict.fromkeys(folders))
    config.update(ctx.paths.config, {("environment", name): value for name, value in saved.items()})


def _followed(ctx: Context) -> list[Agent]:
    return [agent for agent in found(ctx) if agent.name not in ctx.settings.ignore_agents]


def _step(ctx: Context, agent: Agent, remove: bool) -> Step:
    step = Step(agent.name, "remove" if remove else "install")
    wanted = None if remove else launcher(ctx, agent.name)
    try:
        edits = agent.observer.plan(ctx.env, wanted) if agent.observer else []
        return msgspec.structs.replace(step, edits=edits, replaces=[read_text(edit.path) for edit in edits])
    except AanError as error:
        return msgspec.structs.replace(step, error=str(error))
    except OSError as error:
        return msgspec.structs.replace(step, error=f"{error.filename} could not be read: {error.strerror}.")


def _current(ctx: Context, step: Step) -> Step:
    """An agent may have written its settings while the person was reading the plan."""
    with suppress(AanError, OSError):
        if step.replaces == [read_text(edit.path) for edit in step.edits]:
            return step
    return _step(ctx, agents.get(step.agent), step.action == "remove")


def _has_observer(ctx: Context, agent: Agent) -> bool:
    try:
        return bool(agent.observer and agent.observer.plan(ctx.env, None))
    except AanError, OSError:
        return True  # so that the error is shown


def _apply(step: Step, record: _Record) -> Step:
    if step.error:
        return step
    try:
        for edit in step.edits:
            ours = str(edit.path) in record.created and not edit.path.is_symlink()
            if edit.text is None or (ours and step.action == "remove" and edit.text.strip() in ("", "{}")):
                edit.path.unlink(missing_ok=True)
                record.created.discard(str(edit.path))
                _remove_empty_folders(edit.path, record)
            else:
                record.created |= {str(p) for p in (edit.path, *edit.path.parents) if not os.path.lexists(p)}
                write_text(edit.path, edit.text)
    except OSError as error:
        return msgspec.structs.replace(step, error=f"{edit.path} could not be written: {error.strerror}.")
    if step.action == "install" or step.edits:
        record.offered.add(step.agent)
    return step


def _remove_empty_folders(file: Path, record: _Record) -> None:
    """Gemini CLI warns of an extension's folder that has no manifest."""
    for folder in takewhile(lambda parent: str(parent) in record.created, file.parents):
        with suppress(OSError):
            folder.rmdir()
            record.created.discard(str(folder))


def _load(ctx: Context) -> _Record:
    if not os.path.exists(ctx.paths.database):
        return _Record()
    return msgspec.json.decode(database.get(ctx.db, "setup", b"{}"), type=_Record)


def _interpreter() -> str:
    """The one outside any virtual environment, which an upgrade may rebuild."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _script(ctx: Context, name: str, observer: Observer) -> str:
    capture = observer.capture
    variables = (*surroundings.VARIABLES, *capture.variables)
    arguments = (ctx.paths.spool, name, capture.keep, capture.digest, capture.prefixes, variables)
    return _SCRIPT.format(folder=ctx.paths.observers, arguments=arguments)


def _write_if_changed(path: Path, text: str) -> None:
    if read_text(path) != text:
        write_text(path, text)

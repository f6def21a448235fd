"""Translates what the extension forwards."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from aan.agents import surroundings
from aan.agents.pi import install, transcript
from aan.agents.protocol import Env, HookEvent
from aan.agents.reading import File
from aan.core.observations import Observation, Origin

_ORIGINS: dict[str, Origin] = {"tui": "user", "print": "agent", "json": "agent", "rpc": "agent"}


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    name, mode, file = get("event"), get("mode", ""), get("file", "")
    if not get("session") or (mode in ("print", "json") and not file):  # a subagent is a Pi with no file
        return
    process = surroundings.process(event.pid, event.at)
    new = partial(Observation, via="hook", source="pi", session_id=get("session", ""), process=process)
    say = partial(new, event.at)
    yield say(
        "facts", facts=surroundings.describe(process, event.env, get("cwd", ""), file, _ORIGINS.get(mode))
    )

    if name in ("agent_settled", "ui_prompt_start") and not _is_followed(Path(file), env):
        with suppress(OSError):
            yield from (o for o in transcript.read(File(file)) if o.kind == "facts")

    if name == "session_start":
        yield say("open")
    elif name in ("before_agent_start", "agent_start"):  # the second comes alone for a retry or an extension
        yield say("turn", automatic=name == "agent_start")
    elif name == "ui_prompt_start":
        if not get("idle"):  # otherwise it is a menu that the person opened
            yield say("ask", value="permission" if get("kind") == "confirm" else "question", match="dialog")
    elif name == "ui_prompt_end":
        yield say("answer", match="dialog")
    elif name == "agent_settled" and get("aborted") and get("hangup"):
        # Pi aborts the turn when its terminal closes, and has just logged that as it logs Esc.
        yield new(event.at + 0.001, "turn", automatic=True)
        yield new(event.at + 0.001, "gone")
    elif name == "agent_settled":
        stop = "aborted" if get("aborted") else get("stop", "")
        yield say("end", value={"aborted": "interrupted", "error": "failed"}.get(stop, "finished"))
    elif name == "session_shutdown":
        if get("reason") != "reload":
            yield say("gone" if get("hangup") else "exit")
    else:
        raise ValueError(f"Pi's event {name!r} is not known")


def _is_followed(file: Path, env: Env) -> bool:
    """`--session-dir` can name any folder. A file there is read for its title when there is news."""
    return file.parent == install.sessions(env) or file.parent.parent == install.folder(env) / "sessions"

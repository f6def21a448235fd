"""Pi: an extension reports turns and dialogs, and the session files give titles and history."""

import os

from aan.agents.pi import events, install, transcript
from aan.agents.protocol import Agent, Capture, Env, Files, Observer
from aan.core.sessions import Session


def _files(env: Env) -> list[Files]:
    default, chosen = install.folder(env) / "sessions", install.sessions(env)
    files = [Files(default, "*/*.jsonl", transcript.read)]
    return files if chosen == default else [*files, Files(chosen, "*.jsonl", transcript.read, pinned=0)]


def _resume(session: Session) -> list[str]:
    """An id is looked for in the session folder alone, and `--session-dir` may have named another."""
    return ["--session", session.transcript if os.path.isfile(session.transcript) else session.session_id]


AGENT = Agent(
    name="pi",
    program="pi",
    proof="run for real in CI",
    folder=install.folder,
    files=_files,
    resume=_resume,
    observer=Observer(Capture(keep=()), events.translate, install.plan, commands=lambda env: []),
    variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
)

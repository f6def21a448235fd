"""Kimi Code: hooks and the session files both give turns and requests, and the files give the rest."""

from aan.agents.kimi import hooks, install, state, wire
from aan.agents.protocol import Agent, Env, Files, Observer


def _files(env: Env) -> list[Files]:
    sessions = install.folder(env) / "sessions"
    return [
        Files(sessions, "*/*/agents/*/wire.jsonl", wire.read),
        Files(sessions, "*/*/state.json", state.read),
        Files(sessions, "*/*/presence/*.json", state.read_presence),
    ]


AGENT = Agent(
    name="kimi",
    program="kimi",
    proof="run for real in CI",
    folder=install.folder,
    files=_files,
    resume=lambda session: ["--session", session.session_id],
    observer=Observer(hooks.CAPTURE, hooks.translate, install.plan, install.commands, install.checks),
    variables=("KIMI_CODE_HOME",),
)

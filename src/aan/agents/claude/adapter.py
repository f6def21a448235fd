"""Claude Code: hooks say why a turn ended, the registry what is happening now, transcripts the rest."""

from aan.agents.claude import desktop, hooks, install, registry, transcript
from aan.agents.protocol import Agent, Env, Files, Observer


def _files(env: Env) -> list[Files]:
    folder = install.folder(env)
    return [
        Files(folder / "sessions", "*.json", registry.read),
        Files(folder / "projects", "*/*.jsonl", transcript.read),
        Files(desktop.folder(env), "*/*/local_*.json", desktop.read, pinned=2),
    ]


AGENT = Agent(
    name="claude",
    program="claude",
    proof="run for real in CI",
    folder=install.folder,
    files=_files,
    resume=lambda session: ["--resume", session.session_id],
    observer=Observer(hooks.CAPTURE, hooks.translate, install.plan, install.commands, install.checks),
    variables=("CLAUDE_CONFIG_DIR",),
)

"""Gemini CLI: hooks open turns and requests, and the transcript and the terminal's title close them."""

from aan.agents.gemini import hooks, install, title, transcript
from aan.agents.protocol import Agent, Files, Observer

AGENT = Agent(
    name="gemini",
    program="gemini",
    proof="run for real in CI",
    folder=install.folder,
    files=lambda env: [Files(install.folder(env) / "tmp", "*/chats/session-*.jsonl", transcript.read)],
    resume=lambda session: ["--resume", session.session_id],
    observer=Observer(hooks.CAPTURE, hooks.translate, install.plan, install.commands, install.checks),
    variables=("GEMINI_CLI_HOME",),
    sample=title.sample,
)

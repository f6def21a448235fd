"""Antigravity: hooks give the turns, the status line the permission prompts, and a database the titles."""

from aan.agents.agy import hooks, install, summaries
from aan.agents.protocol import Agent, Files, Observer

AGENT = Agent(
    name="agy",
    program="agy",
    proof="built from documentation, not run",
    folder=lambda env: summaries.trees(env)[0],
    files=lambda env: [Files(tree / summaries.NAME, "", summaries.read) for tree in summaries.trees(env)],
    resume=lambda session: ["--conversation", session.session_id],
    observer=Observer(hooks.CAPTURE, hooks.translate, install.plan, install.commands, install.checks),
)

"""Codex: rollouts give the turns, hooks the requests, and the daemon or the title the moment of approval."""

from aan.agents.codex import hooks, install, rollout, sampling
from aan.agents.protocol import Agent, Env, Files, Observer


def _files(env: Env) -> list[Files]:
    folder = install.folder(env)
    return [
        Files(folder / "sessions", "*/*/*/rollout-*.jsonl", rollout.read, pinned=2),
        Files(folder / "archived_sessions", "rollout-*.jsonl", rollout.read, pinned=0),
        Files(folder / "session_index.jsonl", "", rollout.read_names),
    ]


AGENT = Agent(
    name="codex",
    program="codex",
    proof="run for real in CI",
    folder=install.folder,
    files=_files,
    resume=lambda session: ["resume", session.session_id],
    observer=Observer(hooks.CAPTURE, hooks.translate, install.plan, install.commands, install.checks),
    variables=("CODEX_HOME",),
    sample=sampling.sample,
    locate=sampling.locate,
    launch_arguments=("--no-daemon",),
)

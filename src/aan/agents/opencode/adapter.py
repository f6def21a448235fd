"""OpenCode: a TUI plugin reports turns, requests and the session on screen, and the database the rest."""

from aan.agents.opencode import events, history, install
from aan.agents.protocol import Agent, Capture, Env, Files, Observer


def _files(env: Env) -> list[Files]:
    usual, chosen = (
        Files(install.data_folder(env), install.DATABASES, history.read),
        install.chosen_database(env),
    )
    return [usual, Files(chosen, "", history.read)] if chosen else [usual]


AGENT = Agent(
    name="opencode",
    program="opencode",
    proof="run for real in CI",
    folder=install.folder,
    files=_files,
    resume=lambda session: ["--session", session.session_id],
    observer=Observer(Capture(keep=()), events.translate, install.plan, lambda env: [], install.checks),
    variables=("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_DB"),
)

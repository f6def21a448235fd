"""ZCode: its two databases give every state. Hooks, where the person has them on, add the terminal."""

from functools import partial

from aan.agents.protocol import Agent, Env, Files, Observer
from aan.agents.zcode import hooks, index, places, runtime


def _files(env: Env) -> list[Files]:
    database = places.runtime_database(env)
    return [
        Files(database, "", runtime.read),
        Files(places.task_index(env), "", partial(index.read, runtime_database=database)),
    ]


AGENT = Agent(
    name="zcode",
    program="zcode",
    proof="built from documentation, not run",
    folder=places.folder,
    files=_files,
    resume=lambda session: ["--resume", session.session_id, "--cwd", session.project],
    observer=Observer(hooks.CAPTURE, hooks.translate, hooks.plan, hooks.commands, hooks.checks),
    variables=("ZCODE_SESSION_DB_PATH", "ZCODE_SESSION_DB", "ZCODE_DATA_BASE_DIR"),
)

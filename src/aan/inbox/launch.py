"""Starts agents, here or in a new tab."""

import os
import sys
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from aan import agents
from aan.agents.protocol import Agent
from aan.context import Context
from aan.core.jumps import Jump
from aan.errors import AanError
from aan.inbox import bindings, reach
from aan.system import programs
from aan.system.shell import command_line
from aan.terminals import commands, starter, tabs

_WORKS_BY_HAND = (
    "no_terminal_to_open", "tab_not_started", "terminal_failed", "terminal_silent", "not_permitted",
    "program_missing", "agent_missing",
)  # fmt: skip
"""The refusals after which the same command may well work in the person's own shell."""


def installed(ctx: Context) -> list[str]:
    """The agents that can be started."""
    return [agent.name for agent in agents.every() if programs.find(agent.program, ctx.env)]


def run(ctx: Context, name: str, arguments: Sequence[str], as_given: bool = False) -> int:
    """Become the agent, so that the terminal, signals, exit status and the run's lock are its own."""
    agent = agents.get(name)
    program, env = _program(ctx, agent), dict(ctx.variables)
    if os.path.dirname(program) not in env.get("PATH", "").split(os.pathsep):
        env["PATH"] = programs.search_path(ctx.env)  # its interpreter is not likely to be on the PATH either
    added = [] if as_given else [word for word in agent.launch_arguments if word not in arguments]
    try:
        env["AAN_RUN"] = bindings.register(ctx, name)
    except (OSError, UnicodeError) as error:
        print(f"aan: {agent.program} starts without a binding: {error}", file=sys.stderr, flush=True)
        env.pop("AAN_RUN", None)
    ctx.close()
    try:
        return starter.hand_over([program, *added, *arguments], env)
    except OSError as error:
        raise AanError(f"{program} could not be started: {error.strerror}.", "agent_failed") from None


def new_session(ctx: Context, agent: str, folder: str) -> Jump:
    """A managed launch in a new tab."""
    chosen = agents.get(agent)
    if folder == "~" or folder.startswith(("~/", f"~{os.sep}")):
        folder = ctx.paths.home + folder[1:]
    folder = os.path.abspath(folder or ctx.paths.home)

    def action() -> Jump:
        check(ctx, chosen, folder, [])
        tab = reach.choose_tab(ctx)
        start(ctx, tab, [agent], folder, folders(ctx, chosen))
        return Jump("launched", f"Started {agents.LABELS[agent]} in {tab.name}.")

    return offering(reach.attempt(action), command_line(["aan", "run", agent], folder))


def check(ctx: Context, agent: Agent, folder: str, arguments: list[str]) -> None:
    """Raises if the agent could not start there."""
    if not os.path.isabs(folder):
        raise AanError("Its folder is not known, so it cannot be resumed.", "folder_missing")
    if not os.path.isdir(folder):
        fault = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise AanError(f"{folder} {fault}.", "folder_missing")
    commands.batch_safe(_program(ctx, agent), arguments)


def folders(ctx: Context, agent: Agent) -> dict[str, str]:
    """The variables that move the agent's files. A terminal's server would not hand ours to a new tab."""
    env = ctx.env
    return {name: env[name] for name in agent.variables if env.get(name)}


def start(ctx: Context, tab: tabs.Tab, words: list[str], folder: str, variables: Mapping[str, str]) -> None:
    """`aan run WORDS...` in the tab."""
    reach.run_in(ctx, tab, [*tabs.python(), "aan", "run", *words], folder, variables)


def offering(done: Jump, command: str) -> Jump:
    return replace(done, command=command) if done.code in _WORKS_BY_HAND else done


def _program(ctx: Context, agent: Agent) -> str:
    if path := programs.find(agent.program, ctx.env):
        return os.path.abspath(path)
    label = agents.LABELS[agent.name]
    raise AanError(f"{label} is not installed: there is no `{agent.program}` on the PATH.", "agent_missing")

"""What an agent's process and environment say about its session."""

from collections.abc import Mapping

from aan import terminals
from aan.core.observations import Facts, Origin, Place, Process
from aan.system import processes

VARIABLES = (*terminals.HINTS, "SESSION_MANAGER_ORIGIN", "AAN_RUN")
"""Taken from every agent's environment."""
_ORIGINS: dict[str, Origin] = {"user": "user", "agent": "agent"}


def process(pid: int, seen_at: float) -> Process | None:
    """The process that had this pid at that time."""
    return Process(pid, processes.start_if_older(pid, seen_at)) if 1 < pid < 2**32 else None


def describe(
    on_terminal: Process | None,
    env: Mapping[str, str],
    project: str = "",
    transcript: str = "",
    inferred_origin: Origin | None = None,
) -> Facts:
    """`env` must be that of the process on the terminal, not of a daemon."""
    hints = {name: env[name] for name in terminals.HINTS if name in env}
    return Facts(
        project=project,
        transcript=transcript,
        run=env.get("AAN_RUN", ""),
        declared_origin=_ORIGINS.get(env.get("SESSION_MANAGER_ORIGIN", "").strip().lower()),
        inferred_origin=inferred_origin,
        place=Place(on_terminal, hints) if on_terminal or hints else None,
    )

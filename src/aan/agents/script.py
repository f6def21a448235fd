"""Builds the JavaScript observers, which run inside an agent and write to the spool themselves."""

import json
from pathlib import Path

from aan import hook
from aan.agents import hookfile, surroundings
from aan.agents.launcher import Launcher
from aan.agents.protocol import Edit
from aan.system.files import read_text

_HEADING = (
    "// Written by `aan setup`, and taken out by `aan setup --remove`. It forwards states, never text.\n"
)


def source(agent: str, launcher: Launcher) -> str:
    """One file that needs nothing of aan's: Pi does not start if an import fails."""
    here = Path(__file__).parent
    options = {
        "source": agent,
        "spool": launcher.spool,
        "most": hook.MAX_SPOOL,
        "variables": surroundings.VARIABLES,
    }
    parts = [(here / name).read_text("utf-8") for name in ("forward.js", f"{agent}/observer.js")]
    return "\n".join([f"{_HEADING}const AAN = {json.dumps(options)};\n", *parts])


def plan(path: Path, agent: str, launcher: Launcher | None) -> list[Edit]:
    old, new = read_text(path), source(agent, launcher) if launcher else None
    if old is not None and not old.startswith(_HEADING[:25]):
        if launcher:
            raise hookfile.refusal(path, "aan needs this name, and did not write this file")
        return []
    return [] if old == new else [Edit(path, new)]

"""One package for each agent. Its `adapter` module is imported on first use."""

import importlib

from aan.errors import AanError
lazy from aan.agents.protocol import Agent

LABELS = {
    "claude": "Claude Code",
    "codex": "Codex",
    "pi": "Pi",
    "kimi": "Kimi Code",
    "opencode": "OpenCode",
    "agy": "Antigravity",
    "zcode": "ZCode",
    "gemini": "Gemini CLI",
}


def get(name: str) -> Agent:
    if name not in LABELS:
        raise AanError(f"There is no agent {name!r}. The agents are: {', '.join(LABELS)}.", "unknown_agent")
    agent: Agent = importlib.import_module(f"aan.agents.{name}.adapter").AGENT
    return agent


def every() -> list[Agent]:
    return [get(name) for name in LABELS]

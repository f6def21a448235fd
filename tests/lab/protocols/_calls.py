"""The tool calls behind each act, for whichever tool names Pi, Kimi, OpenCode or Gemini offers."""

from typing import Any

from tests.lab.model import Act

Call = tuple[str, dict[str, Any]]

SHELLS = ("bash", "Bash", "run_shell_command")
COMMAND = "touch {file}"
SUBTASK = "run a command for the parent"
QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}
QUESTIONS: dict[str, dict[str, Any]] = {
    "AskUserQuestion": {"questions": [QUESTION]},
    "question": {"questions": [QUESTION]},
    "ask_user": {"questions": [{**QUESTION, "type": "choice"}]},
}
SUBAGENTS: dict[str, dict[str, Any]] = {
    "Agent": {"description": "Lab subtask", "prompt": SUBTASK},
    "task": {"description": "Lab subtask", "prompt": SUBTASK, "subagent_type": "general"},
    "subagent": {"agent": "worker", "task": SUBTASK},
    "invoke_agent": {"agent_name": "generalist", "prompt": SUBTASK},
}


def calls(act: Act, offered: set[str], n: int) -> list[Call]:
    """Empty when the act is plain text, or when the agent has no tool for it."""
    if act in ("run", "run_two"):
        files = [f"lab-{n}"] if act == "run" else [f"lab-{n}-a", f"lab-{n}-b"]
        shells = [name for name in SHELLS if name in offered][:1]
        return [(name, {"command": COMMAND.format(file=file)}) for name in shells for file in files]
    table = {"ask": QUESTIONS, "delegate": SUBAGENTS}.get(act, {})
    return [(name, arguments) for name, arguments in table.items() if name in offered][:1]

"""Claude Code against the scripted model. Hooks go in ~/.claude/settings.json."""

import json

from tests.lab.sandbox import Sandbox

KEY = "sk-ant-lab-dummy-00000000000000000000"

COMMAND = ["claude", "--permission-mode", "default"]
READY = r"for shortcuts"
PERMISSION = r"Do you want to proceed\?"
QUESTION = r"enter to select"
APPROVE = ["Enter"]
DENY = ["Up", "Enter"]
AFTER_DENIAL = "interrupted"
INTERRUPT = ["Escape"]
NEW = "/clear"
EXIT = "/exit"


def prepare(box: Sandbox) -> None:
    box.env.update(
        ANTHROPIC_BASE_URL=box.model.url,
        ANTHROPIC_API_KEY=KEY,
        CLAUDE_CODE_MAX_RETRIES="1",
        CLAUDE_CODE_TMPDIR=str(box.root),
        DISABLE_AUTOUPDATER="1",
    )
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {str(box.project): {"hasTrustDialogAccepted": True}},
    }
    (box.home / ".claude").mkdir(exist_ok=True)
    (box.home / ".claude.json").write_text(json.dumps(state))


def headless(prompt: str) -> list[str]:
    return [*COMMAND, "-p", prompt]


def resume(session_id: str) -> list[str]:
    return [*COMMAND, "--resume", session_id]

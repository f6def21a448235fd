"""Pi, with extensions that add approvals, questions and subagents."""

import json
from pathlib import Path

from tests.lab.sandbox import AGENTS_DIR, Sandbox

COMMAND = ["pi"]
READY = r"lab-model"
PERMISSION = r"Allow bash\?"
QUESTION = r"→ Red"
APPROVE = ["Enter"]
DENY = ["Escape"]
AFTER_DENIAL = "finished"
INTERRUPT = ["Escape"]
NEW = "/new"
EXIT = "/quit"


def prepare(box: Sandbox) -> None:
    folder = box.home / ".pi/agent"
    folder.mkdir(parents=True, exist_ok=True)
    provider = {
        "baseUrl": f"{box.model.url}/v1",
        "api": "openai-completions",
        "apiKey": "dummy",
        "models": [{"id": "lab-model"}],
    }
    (folder / "models.json").write_text(json.dumps({"providers": {"lab": provider}}))
    subagent = AGENTS_DIR / "node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent"
    extensions = [str(Path(__file__).with_name("pi_dialogs.js")), str(subagent / "index.ts")]
    settings = {"defaultProvider": "lab", "defaultModel": "lab-model", "extensions": extensions}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "agents").mkdir(exist_ok=True)
    (folder / "agents/worker.md").write_text("---\nname: worker\ndescription: Does a task\n---\nDo it.\n")
    box.env["PI_OFFLINE"] = "1"


def headless(prompt: str) -> list[str]:
    return ["pi", "-p", prompt]


def resume(session_id: str) -> list[str]:
    return ["pi", "--session", session_id]

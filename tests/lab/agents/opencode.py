"""OpenCode."""

import json

from tests.lab.sandbox import Sandbox

COMMAND = ["opencode"]
READY = r"lab-model[\s\S]*ctrl\+p"
PERMISSION = r"Permission required"
QUESTION = r"Type your own answer"
APPROVE = ["Enter"]
DENY = ["Escape"]
AFTER_DENIAL = "interrupted"
INTERRUPT = ["Escape", "[27u"] * 2  # Esc twice, as CSI u: two bare ones sent together count as one key
NEW = "/new"
EXIT = "/exit"


def prepare(box: Sandbox) -> None:
    folder = box.home / ".config/opencode"
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{box.model.url}/v1", "apiKey": "dummy"},
        "models": {"lab-model": {}},
    }
    config = {
        "model": "lab/lab-model",
        "provider": {"lab": provider},
        "enabled_providers": ["lab"],
        "permission": {"bash": "ask"},
        "autoupdate": False,
    }
    # Plugins load only after OpenCode has installed its plugin package here, so mark that as done.
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    manifest = {"dependencies": {"@opencode-ai/plugin": "*"}}
    (folder / "package.json").write_text(json.dumps(manifest))
    (folder / "package-lock.json").write_text(json.dumps({"packages": {"": manifest}}))
    (folder / "opencode.json").write_text(json.dumps(config))
    box.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"


def headless(prompt: str) -> list[str]:
    return ["opencode", "run", prompt]


def resume(session_id: str) -> list[str]:
    return ["opencode", "--session", session_id]

"""Kimi Code. Hooks can be appended to config.toml as [[hooks]] tables."""

from tests.lab.sandbox import Sandbox

COMMAND = ["kimi"]
READY = r"context: "
PERMISSION = r"Approve once"
QUESTION = r"Warm|Submit"  # an option, then a second page. The question itself stays on screen.
APPROVE = ["Enter"]
DENY = ["3"]
AFTER_DENIAL = "finished"
INTERRUPT = ["Escape"]
NEW = "/new"
EXIT = "/exit"

CONFIG = """\
default_model = "lab-model"
default_permission_mode = "manual"
telemetry = false

[providers.lab]
type = "openai"
base_url = "{url}/v1"
api_key = "dummy"

[models.lab-model]
provider = "lab"
model = "lab-model"
max_context_size = 200000
"""


def prepare(box: Sandbox) -> None:
    folder = box.home / ".kimi-code"
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(CONFIG.format(url=box.model.url))
    box.env |= {"KIMI_CODE_NO_AUTO_UPDATE": "1", "KIMI_CODE_TRUST_WORKSPACE": "1"}


def headless(prompt: str) -> list[str]:
    return ["kimi", "-p", prompt]


def resume(session_id: str) -> list[str]:
    return ["kimi", "--session", session_id]

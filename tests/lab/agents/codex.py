"""Codex against the scripted model. Hooks go in ~/.codex/hooks.json."""

import contextlib
import json
import os
import signal

from tests.lab.sandbox import Sandbox

COMMAND = ["codex"]
READY = r"default · ~/project"
PERMISSION = r"Would you like to run the following command\?"
QUESTION = r"enter to submit answer"  # "ask me" works only after typing /plan
APPROVE = ["y"]
DENY = ["n"]
AFTER_DENIAL = "interrupted"
INTERRUPT = ["Escape"]
NEW = "/new"
EXIT = "/exit"
HOOK_REVIEW = r"Hooks need review"  # comes before READY when hooks are new or changed
TRUST_HOOKS = ["2", "Enter"]

CONFIG = """\
model = "lab-model"
model_provider = "lab"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false

[model_providers.lab]
name = "lab"
base_url = "{url}/v1"
env_key = "LAB_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1

[projects."{project}"]
trust_level = "trusted"
"""


def prepare(box: Sandbox) -> None:
    box.env["LAB_API_KEY"] = "dummy"
    (box.home / ".codex").mkdir(exist_ok=True)
    (box.home / ".codex/config.toml").write_text(CONFIG.format(url=box.model.url, project=box.project))
    box.cleanups.append(lambda: stop_daemon(box))


def stop_daemon(box: Sandbox) -> None:
    """The first terminal session starts a server and its updater, and both outlive it."""
    for file in sorted((box.home / ".codex/app-server-daemon").glob("*.pid")):
        with contextlib.suppress(OSError, ValueError):
            os.kill(json.loads(file.read_text())["pid"], signal.SIGKILL)
            file.unlink()
    (box.home / ".codex/app-server-control/app-server-control.sock").resolve().unlink(missing_ok=True)


def headless(prompt: str) -> list[str]:
    return ["codex", "exec", "--skip-git-repo-check", prompt]


def resume(session_id: str) -> list[str]:
    return ["codex", "resume", session_id]

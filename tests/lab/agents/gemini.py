"""Gemini CLI."""

import json

from tests.lab.sandbox import Sandbox

COMMAND = ["gemini"]
READY = r"(?s)\A(?!.*(Initializing|Resuming|Executing Hook)).*Type your message"
PERMISSION = r"Allow once"
QUESTION = r"Enter to select"
APPROVE = ["Enter"]
DENY = ["Escape"]
AFTER_DENIAL = "interrupted"
INTERRUPT = ["Escape"]
NEW = "/clear"
EXIT = "/quit"

SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


def prepare(box: Sandbox) -> None:
    folder = box.home / ".gemini"
    folder.mkdir(exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(SETTINGS))
    (folder / "trustedFolders.json").write_text(json.dumps({str(box.project): "TRUST_FOLDER"}))
    box.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": box.model.url}


def headless(prompt: str) -> list[str]:
    return ["gemini", "-p", prompt]


def resume(session_id: str) -> list[str]:
    return ["gemini", "--resume", session_id]

"""Translates Gemini CLI's hook events. A denial, Esc and the moment of approval fire none."""

import os
import sys
from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.protocol import Capture, Env, HookEvent
from aan.core.observations import Observation, Origin, Process
from aan.system import processes

CAPTURE = Capture(
    keep=(
        *("hook_event_name", "session_id", "transcript_path", "cwd", "stop_hook_active"),
        *("tool_name", "notification_type", "details.type", "reason"),
    ),
    digest=("details.command", "tool_input.command"),
)
_DIALOGS = {"run_shell_command": "exec", "ask_user": "ask_user", "write_file": "edit", "replace": "edit"}


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not get("session_id"):
        return
    name = get("hook_event_name")
    process = surroundings.process(event.pid, event.at)
    new = partial(Observation, via="hook", source="gemini", session_id=get("session_id", ""), process=process)
    say = partial(new, event.at)
    # On resume, SessionStart names a file that does not last.
    transcript = "" if name == "SessionStart" else get("transcript_path", "")
    yield say(
        "facts", facts=surroundings.describe(process, event.env, get("cwd", ""), transcript, _origin(process))
    )

    if name == "SessionStart":
        yield say("open")
    elif name == "BeforeAgent":
        yield say("turn")
    elif name == "Notification":
        if get("notification_type") == "ToolPermission":
            dialog = get("details.type", "")
            need = "question" if dialog == "ask_user" else "permission"
            yield say("ask", value=need, detail=dialog, match=_match(dialog, get("#details.command", "")))
    elif name == "AfterTool":
        tool = get("tool_name", "")
        dialog = "mcp" if tool.startswith("mcp_") else _DIALOGS.get(tool, "")
        yield say("answer", match=_match(dialog, get("#tool_input.command", "")))
    elif name == "AfterAgent":
        if get("stop_hook_active") == "true":  # another hook refused the last end, and the work went on
            yield new(event.at - 0.001, "turn", automatic=True)
        # It fires after an error too. By then the error is in the transcript, which is read with this event.
        yield say("end", value="finished")
    elif name == "SessionEnd":
        # /quit waits for the turn and Ctrl-C cancels it first, so an exit in mid-turn is a hang-up.
        yield say("gone" if get("reason") == "exit" else "exit")
    else:
        raise ValueError(f"Gemini's event {name!r} is not known")


def _match(dialog: str, command: str) -> str:
    """A request names neither its call nor its tool, only the kind of its dialog."""
    if dialog == "exec":
        return f"exec/{command}"
    return dialog if dialog in ("ask_user", "edit", "mcp") else "other"


def _origin(process: Process | None) -> Origin | None:
    """None leaves it to the transcript: the process is gone, or may have had its prompt through a pipe."""
    if not process or not process.start or not (words := processes.arguments(process.pid)):
        return None
    options = {word.partition("=")[0] for word in words}
    if options & {"-p", "--prompt"}:
        return "agent"
    in_editor = options & {"--acp", "--experimental-acp"}
    stdin = os.path.realpath(f"/proc/{process.pid}/fd/0") if sys.platform == "linux" else "/dev/tty"
    return "user" if in_editor or stdin.startswith(("/dev/pts", "/dev/tty")) else None

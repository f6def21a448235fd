"""Translates Codex's hook events."""

from collections.abc import Iterator
from functools import lru_cache, partial

from aan.agents import surroundings
from aan.agents.codex import install
from aan.agents.protocol import Capture, Env, HookEvent
from aan.core.observations import Facts, Observation, Process
from aan.system import processes

CAPTURE = Capture(
    keep=(
        *("hook_event_name", "session_id", "transcript_path", "cwd", "turn_id", "agent_id"),
        *("tool_name", "tool_use_id", "stop_hook_active"),
    ),
    digest=("tool_input.command", "tool_input"),
)


@lru_cache(maxsize=256)
def is_server(process: Process) -> bool:
    """The shared daemon, or a desktop app's server: it runs the threads of terminals other than its own."""
    return "app-server" in processes.arguments(process.pid)[1:]


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not get("session_id"):
        return
    name, agent = get("hook_event_name"), get("agent_id", "")
    tool, turn = get("tool_name", ""), get("turn_id", "")
    process = surroundings.process(event.pid, event.at)
    new = partial(Observation, via="hook", source="codex", session_id=get("session_id", ""), process=process)
    say = partial(new, event.at)
    project, transcript = ("", "") if agent else (get("cwd", ""), get("transcript_path", ""))
    if process and not (process.start and is_server(process)):
        yield say("facts", facts=surroundings.describe(process, event.env, project, transcript))
    else:  # the environment is that of whichever terminal started the daemon
        yield say("facts", facts=Facts(project=project, transcript=transcript))

    # PermissionRequest has no call id, and adds a description to a command's input.
    match = f"{agent}/{tool}/{get('#tool_input.command') or get('#tool_input', '')}"
    call = get("tool_use_id", "")
    if name == "SessionStart":
        yield say("open")
    elif name in ("UserPromptSubmit", "SubagentStart"):
        yield say("turn", turn=turn, agent=agent, screened=install.is_screened(env, project))
    elif name == "PermissionRequest":
        yield say("ask", value="permission", detail=tool, agent=agent, match=match)
    elif name == "PreToolUse" and "request_user_input" in tool:
        yield say("ask", value="question", agent=agent, ref=call, background=tool.endswith("_async"))
    elif name == "PostToolUse" and "request_user_input" not in tool:
        yield say("answer", agent=agent, match=match)
    elif name == "PostToolUse" and not tool.endswith("_async"):  # that one returns at once, unanswered
        yield say("answer", agent=agent, ref=call)
    elif name in ("Stop", "SubagentStop", "Interrupt"):
        if get("stop_hook_active") == "true" and not agent:  # another hook refused the last Stop
            yield new(event.at - 0.001, "turn", turn=turn, automatic=True)
        outcome = "interrupted" if name == "Interrupt" else "finished"
        yield say("end", value=outcome, turn=turn, agent=agent, refusable=name == "Stop")
    elif name == "SessionEnd" and not agent:
        yield say("gone")

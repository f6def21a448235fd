"""Translates Claude Code's hook events."""

from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.claude import desktop, install
from aan.agents.protocol import Capture, Env, HookEvent
from aan.core.observations import Facts, Observation, Origin

_OTHER_AGENTS = ("ZCODE_SESSION_ID", "GEMINI_SESSION_ID", "GROK_SESSION_ID")

CAPTURE = Capture(
    keep=(
        *("hook_event_name", "session_id", "transcript_path", "cwd", "prompt_id", "agent_id", "source"),
        *("reason", "tool_name", "mcp_server_name", "stop_hook_active", "background_tasks.type"),
        *("hookEventName", "cursor_version", "client_type"),
    ),
    digest=("tool_input",),
    prefixes=(("prompt", "<task-notification>"),),
    variables=(
        *("CLAUDE_PID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_HOST_SESSION_ID"),
        *("CLAUDE_PROJECT_DIR", *_OTHER_AGENTS),
    ),
)


def origin(entrypoint: str) -> Origin | None:
    """`claude -p` and the SDKs are started by programs. The editors and Desktop have their own names."""
    return None if not entrypoint else "agent" if entrypoint.startswith("sdk-") else "user"


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not get("session_id") or _from_another_agent(event):
        return
    name, agent, tool = get("hook_event_name"), get("agent_id", ""), get("tool_name", "")
    pid = event.env.get("CLAUDE_PID", "")
    process = surroundings.process(int(pid) if pid.isdecimal() else event.pid, event.at)
    new = partial(Observation, via="hook", source="claude", session_id=get("session_id", ""), process=process)
    say = partial(new, event.at)
    project = event.env.get("CLAUDE_PROJECT_DIR") or get("cwd", "")
    inferred = origin(event.env.get("CLAUDE_CODE_ENTRYPOINT", ""))
    transcript = "" if agent else get("transcript_path", "")
    yield say("facts", facts=surroundings.describe(process, event.env, project, transcript, inferred))

    if link := _link(event):
        yield say("facts", facts=Facts(link=link))

    turn = get("prompt_id", "")
    # PermissionRequest has no call id. A question's input gains its answers, so it pairs by name alone.
    asks = tool == "AskUserQuestion"
    match = f"{agent}/{tool}/{'' if asks else get('#tool_input', '')}"
    if name == "SessionStart":
        yield say("open")
    elif name == "UserPromptSubmit" and not agent:
        yield say(
            "turn", turn=turn, automatic="^prompt" in event.fields, screened=install.is_screened(env, project)
        )
    elif name == "PermissionRequest" or (name == "PreToolUse" and asks):
        yield say("ask", value="question" if asks else "permission", detail=tool, agent=agent, match=match)
    elif name in ("PostToolUse", "PostToolUseFailure"):
        yield say("answer", agent=agent, match=match)
    elif name == "PostToolBatch":  # the only hook after a denial with a comment
        yield say("answer", agent=agent)
    elif name == "Elicitation":
        yield say("ask", value="question", agent=agent, match=f"mcp/{get('mcp_server_name')}")
    elif name == "ElicitationResult":
        yield say("answer", agent=agent, match=f"mcp/{get('mcp_server_name')}")
    elif name == "Stop":
        if get("stop_hook_active") == "true":  # another hook refused the last Stop, and the work went on
            yield new(event.at - 0.001, "turn", turn=turn, automatic=True)
        # A background command may be a server that never ends, so only subagents hold the result back.
        held = "subagent" in get("background_tasks.type", "").split()
        # The registry is known to go idle after a turn in the terminal, but not under an app or an SDK.
        refusable = event.env.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
        yield say("end", value="finished", turn=turn, agent=agent, background=held, refusable=refusable)
    elif name in ("StopFailure", "Interrupt"):
        yield say("end", value="failed" if name == "StopFailure" else "interrupted", turn=turn, agent=agent)
    elif name == "SubagentStop" and agent:
        yield say("end", value="finished", agent=agent)
    elif name == "SessionEnd":
        yield say("gone" if get("reason") == "other" else "exit")  # "other" is a hang-up or a signal


def _link(event: HookEvent) -> str:
    """A Claude started from an app's terminal inherits the app's id, so the entry point decides."""
    entrypoint = event.env.get("CLAUDE_CODE_ENTRYPOINT")
    if entrypoint == "claude-vscode":
        return f"vscode://anthropic.claude-code/open?session={event.fields['session_id']}"
    if entrypoint == "claude-desktop":
        return desktop.link(event.env.get("CLAUDE_CODE_HOST_SESSION_ID", ""))
    return ""


def _from_another_agent(event: HookEvent) -> bool:
    """Some agents import and run Claude's hooks. A real Claude in their shell has their variables too."""
    session = event.fields["session_id"]
    others = [event.env[name] for name in _OTHER_AGENTS if name in event.env]
    transcript = event.fields.get("transcript_path", "").replace("\\", "/")
    return (
        session in others
        or (bool(others) and event.env.get("CLAUDE_CODE_SESSION_ID") != session)
        or any(key in event.fields for key in ("hookEventName", "cursor_version", "client_type"))
        or any(
            f"/{name}/" in transcript for name in (".codex", ".gemini", ".cursor", ".kimi-code", ".copilot")
        )
    )

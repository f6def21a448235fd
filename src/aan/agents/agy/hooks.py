"""Translates Antigravity's hook events, and what it sends to a status line."""

from collections.abc import Iterator
from functools import partial

from aan.agents import surroundings
from aan.agents.agy import install, summaries
from aan.agents.protocol import Capture, Env, HookEvent
from aan.core.observations import Facts, Observation, Origin
from aan.system import processes

CAPTURE = Capture(
    keep=(
        *("conversationId", "hookEventName", "workspacePaths", "transcriptPath", "invocationNum"),
        *("toolCall.name", "terminationReason", "fullyIdle"),
        *("conversation_id", "cwd", "agent_state", "tool_confirmation_pending"),
    )
)
_OUTCOMES = {"ERROR": "failed", "USER_CANCELED": "interrupted"}


def translate(event: HookEvent, env: Env) -> Iterator[Observation]:
    get = event.fields.get
    if not (conversation := get("conversationId") or get("conversation_id")):
        return
    session = summaries.root_of(conversation, env)
    agent = "" if session == conversation else conversation
    process = surroundings.process(event.pid, event.at)
    say = partial(
        Observation, event.at, via="hook", source="agy", session_id=session, agent=agent, process=process
    )
    name = get("event") or get("hookEventName")
    if name not in ("StatusLine", *install.EVENTS, *install.TOOL_EVENTS):
        raise ValueError(f"Antigravity's event {name!r} is not known")

    if name == "StatusLine":  # no hook fires for a permission prompt or for Escape
        if get("tool_confirmation_pending") == "true":
            yield say("ask", value="permission", match=f"{agent}/dialog")
        elif get("agent_state") in ("idle", "error"):
            yield say("status", value="idle")
        else:
            yield say("answer", match=f"{agent}/dialog")
        if not agent:
            yield say("facts", facts=surroundings.describe(process, event.env, get("cwd", "")))
        return

    if not agent:
        project = get("workspacePaths", "").partition("\n")[0] or get("cwd", "")
        if "/antigravity/" in get("transcriptPath", "").replace("\\", "/"):  # the desktop app has no terminal
            yield say("facts", facts=Facts(project=project))
        else:
            yield say("facts", facts=surroundings.describe(process, event.env, project, "", _origin(event)))
    asks = get("toolCall.name") == "ask_question"
    if name == "SessionStart" and not agent:
        yield say("open")
    elif name == "PreInvocation" and get("invocationNum", "0") == "0":
        yield say("turn")
    elif name == "PreInvocation":  # the model is called again only once its tools have ended
        yield say("answer")
    elif name == "PreToolUse" and asks:
        yield say("ask", value="question", match=f"{agent}/question")
    elif name == "PostToolUse" and asks:
        yield say("answer", match=f"{agent}/question")
    elif name == "Stop":
        outcome = _OUTCOMES.get(get("terminationReason", "").upper(), "finished")
        yield say("end", value=outcome, background=outcome == "finished" and get("fullyIdle") == "false")


def _origin(event: HookEvent) -> Origin | None:
    """`agy -p` has no workspace unless it is given one."""
    if words := processes.arguments(event.pid) if event.pid else []:
        return "agent" if {"-p", "--print", "--prompt"} & set(words[1:]) and "agy" in words[0] else "user"
    return None if "workspacePaths" in event.fields or "transcriptPath" not in event.fields else "agent"

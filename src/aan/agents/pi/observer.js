export default function (pi) {
  let stop;
  pi.on("agent_end", quiet((event) => {
    stop = event.messages.findLast((message) => message.role === "assistant")?.stopReason;
  }));
  for (const name of [
    "session_start", "session_shutdown", "before_agent_start", "agent_start", "agent_settled",
    "ui_prompt_start", "ui_prompt_end",
  ]) {
    pi.on(name, quiet((event, ctx) => forward({
      event: name, reason: event.reason, kind: event.kind, aborted: event.aborted, stop,
      session: ctx.sessionManager.getSessionId(), file: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd, mode: ctx.mode, idle: ctx.isIdle(), hangup: hungUp(),
    })));
  }
}

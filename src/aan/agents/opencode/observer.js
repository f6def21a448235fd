const EVENTS = [
  "session.status", "session.error", "session.deleted", "permission.asked", "permission.replied",
  "question.asked", "question.replied", "question.rejected",
];

async function tui(api) {
  const parents = new Map();
  const turns = new Map(); // of each session at work: the event that began its turn, and the last one since
  const visited = new Set();
  let shown;

  const rootOf = (id) => {
    const parent = parents.get(id) ?? api.state.session.get(id)?.parentID;
    return parent ? rootOf(parent) : id;
  };
  const send = (session, facts) => forward({
    ...facts, session, cwd: api.state.session.get(session)?.directory,
    shown: session === shown, visited: visited.has(session), working: turns.has(session),
  });
  const look = () => {
    const [before, id] = [shown, api.route.current.params?.sessionID];
    shown = api.route.current.name === "session" && id?.startsWith("ses") ? rootOf(id) : undefined;
    if (before === shown) return;
    if (before) send(before, { event: "left" });
    if (!turns.has(before)) visited.delete(before);
    if (shown) visited.add(shown);
    if (shown) send(shown, { event: "shown" });
  };
  const pass = ({ id, type, properties: p }) => {
    const [own, turn] = [p.sessionID, turns.get(p.sessionID)];
    const word = p.status?.type ?? p.error?.name ?? p.reply ?? type;
    if (!own || (p.status && word === (turn?.last ?? "idle"))) return;
    look();
    if (word === "idle") turns.delete(own);
    else if (turn || p.status) turns.set(own, { id: turn?.id ?? id, last: word });
    send(rootOf(own), {
      id, event: type, word, last: turn?.last, turn: turn?.id ?? (p.status && id), child: own !== rootOf(own) && own,
      request: p.requestID ?? p.id, tool: p.permission,
      // In auto mode the terminal answers a permission itself, and does not list it.
      unlisted: type === "permission.asked" && api.state.session.permission?.(own).every((r) => r.id !== p.id),
    });
  };

  for (const type of ["session.created", "session.updated"]) {
    api.event.on(type, quiet(({ properties: { info } }) => info.parentID && parents.set(info.id, info.parentID)));
  }
  for (const type of EVENTS) api.event.on(type, (event) => queueMicrotask(quiet(() => pass(event))));
  const timer = setInterval(quiet(look), 250); // a change of session on screen fires no event
  api.lifecycle.onDispose(quiet(() => {
    clearInterval(timer);
    const hangup = hungUp() && !process.argv.includes("attach"); // a server would carry the turn on
    for (const session of visited) send(session, { event: "quit", hangup });
  }));
}

export default { id: "aan", tui };

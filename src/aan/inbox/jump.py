"""Takes the person to a session: to its pane, else to its app, else by resuming it."""

from msgspec.structs import replace

from aan.context import Context
from aan.core.jumps import Jump
from aan.core.sessions import WORKFLOW, Session
from aan.errors import AanError
from aan.inbox import bindings, listing, marks, reach
from aan.store import sessions
from aan.system.shell import command_line
from aan.terminals import route
lazy from aan.inbox import remote_jump, resuming
lazy from aan.terminals import links, zcode

__all__ = ["Jump", "is_looking", "open_binding", "open_next", "open_session"]


def open_session(ctx: Context, session: Session, revision: int, describe: bool = False) -> Jump:
    """Verify, jump, and acknowledge `revision`. A refusal leaves it unread, and so does `describe`."""
    return _settle(ctx, reach.attempt(lambda: _go(ctx, session, describe)), session, revision, describe)


def open_next(ctx: Context, describe: bool = False) -> Jump:
    """Go to the most urgent session that can be reached."""
    passed: list[Jump] = []
    down: dict[str, Jump] = {}
    # A host that is down takes a long time to say so. It is tried last, and only once.
    for row in sorted(listing.most_urgent(ctx), key=lambda row: row.stale and row.host != ctx.host):
        if not (session := sessions.get(ctx.db, row.id)):
            continue
        done = down.get(session.host) or open_session(ctx, session, row.revision, describe)
        if done.code.startswith("remote_"):
            down[session.host] = done = replace(done, id=session.id)
        # After these two, something on the screen has changed already.
        if done.outcome != "refused" or done.code in ("window_not_raised", "tab_not_started"):
            notes = [f"Passed over {other.id}: {other.message}" for other in passed[:3]]
            return replace(done, message="\n".join([done.message, *notes]))
        passed.append(done)
    if not passed:
        return Jump("refused", "Nothing needs you.", code="nothing_pending")
    others = f" Nor can the other {len(passed) - 1} be reached." if passed[1:] else ""
    return replace(passed[0], message=f"{passed[0].id}: {passed[0].message}{others}")


def open_binding(ctx: Context, run_id: str, session_id: str, describe: bool = False) -> Jump:
    """Go to a managed launch, if it is alive and is still in that session. It is never resumed."""
    if not (run := next((run for run in bindings.live(ctx) if run.id == run_id), None)):
        return Jump("refused", f"No run {run_id!r} is alive. See `aan bindings`.", code="stale_binding")
    session = bindings.session_of(ctx, run)
    if not session or session_id not in (session.session_id, session.id):
        now = f"is now in the session {session.session_id}" if session else "has not reported a session yet"
        return Jump("refused", f"That binding is stale: run {run.id} {now}.", code="stale_binding")
    if not reach.place_of(ctx, session):
        return Jump("refused", f"Run {run.id} no longer shows that session.", code="stale_binding")
    return _settle(ctx, reach.focus_place(ctx, run.place, describe), session, session.revision, describe)


def is_looking(ctx: Context, session: Session) -> bool:
    """True only if the session's pane and window provably have the focus. It says nothing of presence."""
    if session.host or session.state == "exited" or not session.place:
        return False
    if not route.is_watched(reach.surroundings(ctx), session.place):
        return False
    now = reach.place_of(ctx, session)  # slow for some agents, so it comes last
    return now is not None and now.process == session.place.process


def _settle(ctx: Context, done: Jump, session: Session, revision: int, describe: bool) -> Jump:
    if done.outcome != "refused" and not describe:
        marks.acknowledge(ctx, [(session.id, revision)], jumped=True)
    return replace(done, id=session.id)


def _go(ctx: Context, session: Session, describe: bool) -> Jump:
    if session.host:
        return remote_jump.go(ctx, session, describe)
    if session.source == WORKFLOW:
        return _to_page(ctx, session, describe)
    place = reach.place_of(ctx, session)
    if place and reach.on_terminal(session, place):
        return reach.focus_place(ctx, place, describe)
    if session.archived:
        raise AanError("It is archived. Restore it in its app first.", "archived")
    if session.link:
        return reach.attempt(lambda: _to_app(ctx, session, describe), resuming.command(ctx, session))
    return resuming.doubt(ctx, session, place) or resuming.resume(ctx, session, describe)


def _to_app(ctx: Context, session: Session, describe: bool) -> Jump:
    env = reach.surroundings(ctx)
    if session.link == links.ZCODE_SEARCH:
        search = zcode.searcher(env, session)
        if describe:
            return Jump("search_opened", "Would search ZCode's tasks for its title.")
        search()
        return Jump("search_opened", "Searched ZCode's tasks for its title. Pick it from the results.")
    return _open_link(ctx, session.link, f"it in {links.app_of(session.link)}", describe)


def _to_page(ctx: Context, task: Session, describe: bool) -> Jump:
    details = command_line(["aan", "status", f"--task={task.session_id}"])
    if not task.link:
        return Jump("refused", "It is a workflow's task, with no pane and no link.", details, "no_terminal")
    where = f"its page on {links.site_of(task.link)}"
    return reach.attempt(lambda: _open_link(ctx, task.link, where, describe), details)


def _open_link(ctx: Context, link: str, what: str, describe: bool) -> Jump:
    start = links.opener(reach.surroundings(ctx), link)
    if not describe:
        start()
    return Jump("app_opened", f"{'Would open' if describe else 'Opened'} {what}.")

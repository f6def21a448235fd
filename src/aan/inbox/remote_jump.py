"""A follower's half of a remote jump: have the host select the pane, then go to the tab that shows it.

The host only picks among this machine's own connections. It names no process and no command.
"""

import secrets
import sys
from contextlib import suppress

import msgspec
from msgspec.structs import replace
lazy import psutil

from aan.context import Context
from aan.core.jumps import Jump
from aan.core.redact import clip, redact
from aan.core.sessions import Session
from aan.errors import AanError
from aan.inbox import reach
from aan.inbox.remote_pane import Selection, tab_key
from aan.store import relay
from aan.system import ssh
from aan.system.remotes import Remote
from aan.system.shell import command_line
from aan.terminals import seats

WAIT = 30.0


def go(ctx: Context, session: Session, describe: bool) -> Jump:
    host, remote = session.host, ctx.settings.remotes.get(session.host)
    key = relay.remote_id(ctx.db, session.id)
    if not remote or not remote.ssh:
        message = f"It is on {host}, which is not followed over SSH, so there is no way to its terminal."
        return Jump("refused", message, code="no_terminal")
    if not key:
        return Jump("refused", f"{host} no longer knows the session.", code="unknown_session")
    tabs = _tabs(remote)
    try:
        chosen = _ask(ctx, remote, ["select", key, *tabs, *(["--describe"] if describe else [])])
    except AanError as error:
        return Jump("refused", str(error), code=error.code)
    if chosen.refusal:
        return Jump(
            "refused", f"On {host}: {clip(redact(chosen.refusal[:1000]), 200)}", code="refused_by_host"
        )
    where = f"{clip(redact(chosen.pane[:200]), 40)} on {host}"
    if chosen.tab in tabs:
        done = reach.focus_process(ctx, tabs[chosen.tab], describe)
        if done.outcome != "refused":
            shows = "would show" if describe else "shows"
            return replace(done, message=f"{done.message} It {shows} {where}.")
        if done.code == "window_not_raised" or not chosen.attachable:
            return done
    opens = f"{'Would open' if describe else 'Opened'} a new tab that"
    if chosen.attachable:
        done = Jump("focused", f"{opens} attaches to {where}.")
    elif chosen.resumable:
        done = Jump("resumed", f"{opens} resumes it on {host}.")
    else:
        return Jump("refused", f"No connection from here shows {where}.", code="no_terminal")
    attach = ssh.command(remote, ctx.env, "attach", key, f"--tab={secrets.token_hex(6)}", terminal=True)

    def action() -> Jump:
        tab = reach.choose_tab(ctx)
        if not describe:
            reach.run_in(ctx, tab, attach, ctx.paths.home, {})
        return done

    return reach.attempt(action, command_line(attach))


def _ask(ctx: Context, remote: Remote, words: list[str]) -> Selection:
    with ssh.Connection(remote, ctx.env, *words) as connection:
        for line in connection.lines_until_exit(WAIT):
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):  # login scripts print too
                return msgspec.json.decode(line, type=Selection)
        raise connection.failure()


def _tabs(remote: Remote) -> dict[str, int]:
    """The pid of each ssh that is on a terminal here, by the keys under which a host may know it."""
    found: dict[str, set[int]] = {}
    for process in psutil.process_iter(["name"]):
        if process.info["name"] not in ("ssh", "ssh.exe") or not _is_on_a_terminal(process.pid):
            continue
        with suppress(psutil.Error, OSError):
            words = process.cmdline()
            keys = [words[-1].rpartition("--tab=")[2][:12]] if words and "--tab=" in words[-1] else []
            sockets = process.net_connections("all")
            # A connection that other ssh commands share says nothing of which of them is meant.
            if not any(isinstance(one.laddr, str) and one.laddr for one in sockets):
                for one in (one for one in sockets if one.status == psutil.CONN_ESTABLISHED):
                    keys.append(tab_key(*one.laddr, *one.raddr))
                    # Address translation changes the addresses, but most often keeps the ports.
                    keys += [tab_key(one.laddr[1], one.raddr[1])] if remote.ssh in words else []
            for key in filter(str.isalnum, keys):
                found.setdefault(key, set()).add(process.pid)
    return {key: pids.pop() for key, pids in found.items() if len(pids) == 1}


def _is_on_a_terminal(pid: int) -> bool:
    seat = seats.of(pid)
    return seat is not None and (bool(seat.tty) or sys.platform == "win32")

"""What `aan doctor` says about terminals and desktops."""

import os
import sys

from aan import terminals
from aan.core.checks import Check, Proof
from aan.errors import AanError
from aan.terminals import kitty, route, seats, tmux, windows
from aan.terminals.protocol import Env

NOT_RUN: Proof = "built from documentation, not run"
_APPS = ("Claude Desktop and Codex Desktop links", "ZCode search")


def proofs() -> list[tuple[str, str, Proof]]:
    """Each back end, with what it reaches and how far it is proven."""
    every = [*map(terminals.terminal, terminals.TERMINALS)]
    desktops = [*map(terminals.desktop, terminals.DESKTOPS)]
    return [
        *((one.label, one.reach, one.proof) for one in every),
        *((one.label, one.reach, one.proof) for one in desktops),
        (_APPS[0], "session", NOT_RUN),
        (_APPS[1], "search results", NOT_RUN),
    ]


def checks(env: Env) -> list[Check]:
    found = [*_this_terminal(env), *_desktop(env)]
    if "KITTY_WINDOW_ID" in env and "KITTY_LISTEN_ON" not in env and "TMUX" not in env:
        found.append(
            Check("kitty", "warning", "Remote control is off, so only its window is raised.", kitty.FIX)
        )
    if "TMUX" in env and "SSH_TTY" in env and not _reports_focus(env):
        finding = "It is not told when its terminal loses the focus, so the pane in view alerts too."
        found.append(Check("tmux", "note", finding, "Add `set -g focus-events on` to tmux.conf."))
    for proof in dict.fromkeys(proof for *_, proof in proofs()):
        names = "; ".join(label for label, _, level in proofs() if level == proof)
        found.append(Check("jump back ends", "note", f"{proof[0].upper()}{proof[1:]}: {names}."))
    return found


def _this_terminal(env: Env) -> list[Check]:
    """Plans a jump to `aan doctor` itself."""
    seat = seats.of(os.getpid(), {name: env[name] for name in terminals.HINTS if name in env})
    if not seat or not seat.has_terminal:
        return []
    fix = "Run agents in tmux or zellij, or see docs/terminals.md."
    try:
        way = route.plan_from(env, seat)
    except AanError as error:
        fix = "Run `aan permissions automation`." if error.code == "not_permitted" else fix
        return [Check("jump", "warning", f"An agent in this terminal could not be reached. {error}", fix)]
    if way.obstacle:
        return [Check("jump", "warning", f"A jump here would select {way}. {way.obstacle}", fix)]
    return [
        Check("jump", "ok", f"A jump here would go to {way}{'' if way.exact else ', but not to the tab'}.")
    ]


def _desktop(env: Env) -> list[Check]:
    desktop = next(windows.desktops(env), None)
    if not desktop or "SSH_TTY" in env:
        return []
    if desktop.label == "X11" and "WAYLAND_DISPLAY" in env and sys.platform == "linux":
        finding = "This Wayland desktop offers no way to raise a window."
        return [Check("windows", "note", finding, "Bind a key in tmux or zellij to `aan next`.")]
    try:
        desktop.active(env)
    except AanError as error:
        fix = desktop.fix or f"Check that `{desktop.program}` works in this session."
        return [Check("windows", "warning", f"{desktop.label} windows cannot be raised. {error}", fix)]
    return [Check("windows", "ok", f"{desktop.label} answers ({desktop.proof}).")]


def _reports_focus(env: Env) -> bool:
    try:
        return tmux.run(env, tmux.socket_of(env), "show-options", "-sv", "focus-events").strip() == "on"
    except AanError:
        return True  # the check of the jump says that tmux does not answer

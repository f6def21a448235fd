"""kitty, over its remote-control socket. Its own client takes longer to start than an alert may wait."""

import socket
from functools import partial

import msgspec
from msgspec import Struct

from aan.errors import AanError
from aan.terminals import commands
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat
lazy from aan.terminals import windows

FIX = "Set `allow_remote_control socket-only` and `listen_on unix:${XDG_RUNTIME_DIR}/kitty` in kitty.conf."
_START, _END = b"\x1bP@kitty-cmd", b"\x1b\\"
_VERSION = (0, 20, 0)
"""kitty refuses a client that is newer than itself."""


class _Window(Struct):
    id: int
    pid: int | None = None
    title: str = ""
    is_focused: bool = False


class _Tab(Struct):
    windows: list[_Window]
    is_focused: bool = False


class _Frame(Struct):
    """What kitty calls an OS window."""

    tabs: list[_Tab]
    is_focused: bool = False


class _Answer(Struct):
    ok: bool
    data: object = None
    error: str = ""


def _ask(hints: Env, command: str, **payload: object) -> str:
    kind, _, address = hints["KITTY_LISTEN_ON"].partition(":")
    if kind != "unix" or not hasattr(socket, "AF_UNIX"):
        raise AanError(f"kitty does not listen on a Unix socket. {FIX}", "terminal_failed")
    request = msgspec.json.encode({"cmd": command, "version": _VERSION, "payload": payload})
    received = b""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(commands.TIMEOUT)
            connection.connect("\0" + address[1:] if address.startswith("@") else address)
            connection.sendall(_START + request + _END)
            while not received.endswith(_END) and (more := connection.recv(1 << 16)):
                received += more
    except OSError as error:
        raise AanError(f"kitty does not answer on {address}: {error}.", "terminal_failed") from None
    answer = commands.parse(received.removeprefix(_START).removesuffix(_END), _Answer, "kitty")
    if not answer.ok:
        raise AanError(f"kitty refused: {answer.error[:200].rstrip('.')}. {FIX}", "terminal_failed")
    return str(answer.data)


def _lookup(seat: Seat) -> tuple[_Window, bool] | None:
    """The window whose own process is the seat's, and whether it has the keyboard."""
    pids = {job.pid for job in seat.jobs}
    for frame in commands.parse(_ask(seat.hints, "ls"), list[_Frame], "kitty"):
        for tab in frame.tabs:
            for window in tab.windows:
                if window.pid in pids:
                    return window, frame.is_focused and tab.is_focused and window.is_focused
    return None


def find(env: Env, seat: Seat) -> Pane | None:
    if not (found := _lookup(seat)):
        return None
    window, focused = found

    def focus() -> None:
        _ask(seat.hints, "focus-window", match=f"id:{window.id}")
        # A Wayland compositor may refuse kitty's own request, and still take one from the person's tools.
        if not commands.soon(lambda: (now := _lookup(seat)) and now[1], 0.5):
            if not (frame := windows.find(env, seat, window.title)):
                raise AanError("The desktop did not let kitty raise its window.", "no_window_control")
            frame.focus()

    return Pane(f"kitty window {window.id}", focus, lambda: focused, lambda: window.title)


def opener(env: Env, hints: Env) -> Opener:
    _ask(hints, "ls")
    launch = partial(_ask, hints, "launch", type="tab")
    return lambda command: launch(args=command)


TERMINAL = Terminal("kitty", "run for real in CI", find, opener)

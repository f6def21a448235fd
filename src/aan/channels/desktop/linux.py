"""Linux and the BSDs: the desktop's notification service over D-Bus, else `notify-send`."""

import html
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from aan.channels.desktop import ACCEPTED, Desktop, commands
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.checks import Proof
from aan.system import bus, language, programs

_NAME = "org.freedesktop.Notifications"
_SERVICE = (_NAME, "/org/freedesktop/Notifications", _NAME)
_ICON = "utilities-terminal"
_NEVER_EXPIRES, _DEFAULT_EXPIRY = 0, -1


class Banners:
    description = "the desktop's notification service; a click jumps, and an answered notice is withdrawn"
    proof: Proof = "run for real in CI"

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        # Kept in files, so that the next process can withdraw what this one has shown.
        self._folder = Path(surroundings.paths.state, "banners")
        self._shown: dict[tuple[str, int], Message] = {}
        _ = language.translations(language.choose(surroundings.settings.language, surroundings.env)).gettext
        self._open = _("Open")
        self._markup: bool | None = None
        """Whether the daemon reads markup in a body. None until it has been asked."""
        self._connect()

    def send(self, message: Message) -> str:
        try:
            if not self._bus.is_open:
                self._reconnect()
            if self._markup is None:
                self._markup = "body-markup" in self._bus.call(_SERVICE, "GetCapabilities")[0]
            # Not `replaces_id`: a banner that is updated in place does not come forward again.
            self.withdraw(message.banner)
            number, daemon = self._bus.call(
                *(_SERVICE, "Notify", "susssasa{sv}i", "aan", 0, _ICON, message.title),
                html.escape(message.body, quote=False) if self._markup else message.body,
                ["default", self._open] if message.banner else [],
                {"urgency": ("y", 1)},  # a critical one would break through Do Not Disturb
                _NEVER_EXPIRES if message.urgent else _DEFAULT_EXPIRY,
            )
        except OSError as error:
            self._markup = None
            if isinstance(error, TimeoutError):
                raise ChannelError("desktop_timeout") from None
            # The service can be up before the desktop is, or for days after a logout.
            raise ChannelError("desktop_command_failed", offline=True) from None
        if message.banner:
            self._shown[daemon, number] = message
            with suppress(OSError):  # it is on show, full disk or not
                self._folder.mkdir(0o700, exist_ok=True)
                (self._folder / message.banner).write_text(f"{self._bus_id} {daemon} {number}", "ascii")
        return ACCEPTED

    def withdraw(self, banner: str) -> None:
        with suppress(OSError, ValueError):  # never shown, or dismissed already
            bus_id, daemon, number = (self._folder / banner).read_text("ascii").split()
            (self._folder / banner).unlink()
            self._shown.pop((daemon, int(number)), None)
            # By its unique name: to a daemon that started later, this number is another program's notice.
            if bus_id == self._bus_id and self._bus.is_open:
                self._bus.call((daemon, *_SERVICE[1:]), "CloseNotification", "u", int(number))

    def close(self) -> None:
        self._bus.close()

    def _connect(self) -> None:
        self._bus = bus.Bus(self._surroundings.env, commands.TIMEOUT, self._hear)
        self._bus_id = self._bus.call(bus.DAEMON, "GetId")[0]
        self._markup = None
        self._bus.call(bus.DAEMON, "AddMatch", "s", f"type='signal',interface='{_NAME}'")
        owner = f"type='signal',member='NameOwnerChanged',arg0='{_NAME}'"
        self._bus.call(bus.DAEMON, "AddMatch", "s", owner)

    def _reconnect(self) -> None:
        broken = self._bus
        self._connect()
        broken.close()

    def _hear(self, sender: str, signal: str, values: tuple[Any, ...]) -> None:
        if signal == "NameOwnerChanged":
            self._markup = None
        elif signal == "ActionInvoked" and values and (message := self._shown.get((sender, values[0]))):
            threading.Thread(target=self._surroundings.on_click, args=(message.target,), daemon=True).start()


class NotifySend:
    description = "notify-send; a notice cannot be clicked or withdrawn"
    proof: Proof = "run for real in CI"

    def __init__(self, program: str, env: Mapping[str, str]) -> None:
        self._program, self._env = program, env

    def send(self, message: Message) -> str:
        # It reads C escapes in the body, so `C:\new` would gain a line break.
        body = html.escape(message.body, quote=False).replace("\\", "\\\\")
        commands.run([self._program, "--app-name", "aan", "--", message.title, body], self._env)
        return ACCEPTED

    def withdraw(self, banner: str) -> None:
        """It cannot."""

    def close(self) -> None:
        """It holds nothing."""


def connect(surroundings: Surroundings) -> Desktop:
    with suppress(OSError):
        return Banners(surroundings)
    if program := programs.find("notify-send", surroundings.env):
        return NotifySend(program, surroundings.env)
    may_return = bool(bus.address(surroundings.env))
    raise ChannelError("desktop_unavailable", permanent=not may_return, offline=may_return)


def has_desktop(env: Mapping[str, str]) -> bool:
    graphical = bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))
    try:
        with closing(bus.Bus(env, 2.0)) as session:
            # A server has a session bus too, and may have a daemon installed that cannot start there.
            return bool(session.call(bus.DAEMON, "NameHasOwner", "s", _NAME)[0]) or (
                graphical and _NAME in session.call(bus.DAEMON, "ListActivatableNames")[0]
            )
    except OSError:
        return graphical and programs.find("notify-send", env) is not None

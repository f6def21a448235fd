"""Banners on this machine's desktop. In every back end the text travels as data, never as code."""

import sys
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from aan.channels.protocol import Channel, ChannelError, Surroundings
from aan.core.checks import Proof
lazy from aan.channels.desktop.toast import Toasts

ACCEPTED = "desktop_command_accepted"
ADVICE = {
    "desktop_unavailable": (
        "There is no desktop to show it on. Run aan inside your graphical session, or take `desktop`"
        " out of `channels`."
    ),
    "desktop_powershell_missing": (
        "powershell.exe was not found on the PATH or on a mounted Windows drive. Turn on interop and"
        " automount in /etc/wsl.conf."
    ),
    "desktop_timeout": "The desktop's notification service did not answer in time.",
    "desktop_command_failed": (
        "No desktop took the notice. Check that aan runs in your graphical session, that its notifications"
        " are allowed, and on Linux that a notification daemon runs."
    ),
}


@runtime_checkable
class Desktop(Channel, Protocol):
    description: str
    """How it shows a banner, and what the banner can do."""
    proof: Proof

    def close(self) -> None:
        """Stop listening for clicks. What is on show stays."""


def connect(surroundings: Surroundings, platform: str = sys.platform) -> Desktop:
    # Once Qt has replaced `__import__`, a package's lazy import of its own module is taken for a cycle.
    from aan.channels.desktop import balloon, linux, macos

    if platform == "darwin":
        return macos.connect(surroundings)
    if platform == "win32":
        return Toasts(
            surroundings, balloon.Balloons(surroundings, balloon.native_powershell(surroundings.env))
        )
    if balloon.is_wsl(surroundings.env):
        return balloon.Balloons(surroundings, balloon.wsl_powershell(surroundings.env))
    return linux.connect(surroundings)


def available(env: Mapping[str, str], platform: str = sys.platform) -> bool:
    """Whether a notice has somewhere to appear. It shows none."""
    from aan.channels.desktop import balloon, linux

    if platform in ("darwin", "win32"):
        return True
    if balloon.is_wsl(env):
        try:
            return bool(balloon.wsl_powershell(env))
        except ChannelError:
            return False
    return linux.has_desktop(env)

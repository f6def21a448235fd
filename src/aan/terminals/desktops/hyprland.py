"""Hyprland, through hyprctl."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct

from aan.errors import AanError
from aan.terminals import commands
from aan.terminals.protocol import Desktop, Env, Window


class _Client(Struct):
    address: Annotated[str, Meta(pattern=r"\A(0x[0-9a-f]+)?\Z")] = ""
    pid: int = 0
    title: str = ""


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    clients = commands.parse(commands.run(env, "hyprctl", "-j", "clients"), list[_Client], "hyprctl")
    return [Window(client.address, client.pid, client.title) for client in clients if client.pid in pids]


def active(env: Env) -> Window | None:
    client = commands.parse(commands.run(env, "hyprctl", "-j", "activewindow"), _Client, "hyprctl")
    return Window(client.address, client.pid, client.title) if client.address else None


def focus(env: Env, window: Window) -> None:
    """A Hyprland that is configured in Lua takes only Lua, and any other only the old words."""
    target = f"address:{window.id}"
    with suppress(AanError):
        if (
            commands.run(env, "hyprctl", "dispatch", f'hl.dsp.focus({{ window = "{target}" }})').strip()
            == "ok"
        ):
            return
    commands.run(env, "hyprctl", "dispatch", "focuswindow", target)


DESKTOP = Desktop("Hyprland", "built from documentation, not run", windows, active, focus, "hyprctl")

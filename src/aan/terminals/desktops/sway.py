"""sway, through swaymsg."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from aan.terminals import commands
from aan.terminals.protocol import Desktop, Env, Window


class _Node(Struct):
    id: int
    pid: int | None = None
    name: str | None = None
    focused: bool = False
    nodes: list[_Node] = []
    floating_nodes: list[_Node] = []


def _views(env: Env) -> Iterator[tuple[Window, bool]]:
    waiting = [commands.parse(commands.run(env, "swaymsg", "-r", "-t", "get_tree"), _Node, "swaymsg")]
    for node in waiting:
        waiting += node.nodes + node.floating_nodes
        if node.pid:
            yield Window(str(node.id), node.pid, node.name or ""), node.focused


def windows(env: Env, pids: Collection[int]) -> list[Window]:
    return [window for window, _ in _views(env) if window.pid in pids]


def active(env: Env) -> Window | None:
    return next((window for window, focused in _views(env) if focused), None)


def focus(env: Env, window: Window) -> None:
    commands.run(env, "swaymsg", f"[con_id={window.id}] focus")


DESKTOP = Desktop("sway", "run for real in CI", windows, active, focus, "swaymsg")

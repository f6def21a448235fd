"""One module for each way of reaching the person, imported on first use. Each has `connect`."""

import importlib

from aan.channels.protocol import Channel, ChannelError, Surroundings

MODULES = {"stdout": "stdout", "desktop": "desktop", "email": "email", "push": "push"}
LOCAL = ("desktop", "stdout")
"""These tell the person at once. What goes through any other leaves the machine."""


def kind(name: str) -> str:
    """Each push target is a channel of its own, named like `push:phone`."""
    return name.partition(":")[0]


def connect(name: str, surroundings: Surroundings) -> Channel:
    if kind(name) not in MODULES:
        raise ChannelError("unsupported_channel", permanent=True)
    module = importlib.import_module(f"aan.channels.{MODULES[kind(name)]}")
    channel: Channel = module.connect(surroundings, *name.split(":", 1)[1:])
    return channel

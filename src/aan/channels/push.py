"""Phones and chats, through Apprise. Each target is a channel of its own, `push:NAME`."""

import hashlib
import re
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

import msgspec

from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.errors import AanError
from aan.system import secrets
from aan.system.settings import Settings

TIMEOUT = 45.0
_MENTION = re.compile(r"@(?=everyone|here|channel|all\b)|<(?=[@!#])")


def secret_name(target: str) -> str:
    return f"push:{target}"


def from_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Named by digest, so that a process with other URLs never takes these targets' notices for its own."""
    urls = env.get("AAN_PUSH_URLS", "").split()
    return {f"env-{hashlib.sha256(url.encode(errors='replace')).hexdigest()[:6]}": url for url in urls}


def targets(settings: Settings, env: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*settings.push.targets, *from_environment(env)]))


def channel_names(settings: Settings, env: Mapping[str, str]) -> tuple[str, ...]:
    """What `push` stands for."""
    return tuple(f"push:{target}" for target in targets(settings, env)) or ("push",)


def service_name(url: str, env: Mapping[str, str]) -> str:
    """Such as `Telegram`. Raises if the URL cannot be used."""
    return _ask({"url": url}, env)


class Push:
    def __init__(self, url: str, env: Mapping[str, str]) -> None:
        self._url, self._env = url, env

    def send(self, message: Message) -> str:
        # A zero-width space keeps a title from calling everyone in a chat room.
        title, body = (_MENTION.sub("\\g<0>\u200b", text) for text in (message.title, message.body))
        _ask({"url": self._url, "title": title, "body": body or title, "urgent": message.urgent}, self._env)
        return "push_accepted"

    def withdraw(self, banner: str) -> None:
        """Apprise cannot take a message back."""


def connect(surroundings: Surroundings, target: str = "") -> Push:
    """It touches no network. With no target, the first: that notice was queued before any was set up."""
    known = targets(surroundings.settings, surroundings.env)
    target = target or next(iter(known), "")
    url = from_environment(surroundings.env).get(target)
    try:
        url = url or (secrets.get(surroundings.paths, secret_name(target)) if target in known else None)
    except AanError as error:
        raise ChannelError(error.code, offline=True) from error
    if not url:
        raise ChannelError("invalid_push_configuration", permanent=True)
    return Push(url, surroundings.env)


def _ask(job: dict[str, Any], env: Mapping[str, str]) -> str:
    """Apprise holds 20 MB once loaded, so it gets a process of its own. The URL goes by a pipe."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "aan.channels.push_process"],
            input=msgspec.json.encode(job),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # a traceback could hold the URL
            env={name: value for name, value in env.items() if not name.startswith("AAN_")},
            timeout=TIMEOUT,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        service, code, permanent, offline = msgspec.json.decode(done.stdout, type=tuple[str, str, bool, bool])
    except subprocess.TimeoutExpired:
        raise ChannelError("push_timeout") from None
    except OSError, msgspec.DecodeError:
        raise ChannelError("push_failed") from None
    if code:
        raise ChannelError(code, permanent, offline)
    return service

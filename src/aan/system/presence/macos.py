"""Presence on macOS, from the I/O registry."""

import os
import re
from collections.abc import Iterator, Mapping

from aan.system.presence import Reading, ask


def readings(env: Mapping[str, str], now: float) -> Iterator[Reading]:
    env = {**env, "PATH": f"{env.get('PATH', '')}:/usr/sbin"}
    idle = re.search(r'"HIDIdleTime" = (\d+)', ask(env, "ioreg", "-r", "-d", "1", "-c", "IOHIDSystem"))
    # Each user who is logged in has an entry. Its lock's key is absent while it is unlocked.
    root = ask(env, "ioreg", "-n", "Root", "-d", "1")
    own = re.search(rf'{{[^{{}}]*"kCGSSessionUserIDKey"={vars(os)["getuid"]()}\b[^{{}}]*}}', root)
    locked = re.search('"CGSSessionScreenIsLocked"=Yes|"kCGSSessionOnConsoleKey"=No', own[0] if own else root)
    if idle or locked:
        yield Reading("macOS", int(idle[1]) / 1e9 if idle else None, bool(locked))

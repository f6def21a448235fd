"""Runs a system's own notification command. No shell is involved."""

import subprocess
from collections.abc import Mapping, Sequence

from aan.channels.protocol import ChannelError

TIMEOUT = 10.0


def without_ours(env: Mapping[str, str]) -> dict[str, str]:
    """The `AAN_*` variables hold passwords and tokens."""
    return {name: value for name, value in env.items() if not name.upper().startswith("AAN_")}


def run(command: Sequence[str], env: Mapping[str, str], script: str = "") -> None:
    quiet = subprocess.DEVNULL
    try:
        subprocess.run(
            command,
            input=script.encode(),
            env=without_ours(env),
            stdout=quiet,
            stderr=quiet,
            timeout=TIMEOUT,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise ChannelError("desktop_timeout") from None
    except FileNotFoundError, PermissionError:
        raise ChannelError("desktop_unavailable", permanent=True) from None
    except subprocess.CalledProcessError, OSError:
        raise ChannelError("desktop_command_failed") from None

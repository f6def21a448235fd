"""What every new tab runs. It reads its folder and command from a ticket, so that no terminal, shell or
AppleScript ever parses them. It runs under `python -I -S`, so it imports nothing of aan.
"""

import json
import os
import signal
import sys
lazy import subprocess

_SHELLS = ("bash", "zsh", "fish", "ksh", "dash", "sh")
_AGAIN = 'exec "$AAN_PYTHON" -I -S "$AAN_STARTER"'
# No shell stands behind the command to take a Ctrl-Z, so this resumes it. A failure stays on the screen.
_WATCH = """
set -m
"$@"
status=$?
while [ $status -gt 128 ]; do
    case $(kill -l $status 2>/dev/null) in TSTP | STOP) fg >/dev/null; status=$? ;; *) break ;; esac
done
[ $status = 0 ] || exec sh -c 'printf "\\nIt ended with status $0. Press Enter to close. "; read line' $status
"""


def main() -> None:
    ticket = sys.argv[1] if sys.argv[1:] else os.environ.pop("AAN_TICKET")
    shell = os.environ.get("SHELL", "")
    if (
        sys.argv[1:]
        and sys.platform != "win32"
        and os.path.basename(shell) in _SHELLS
        and os.path.isfile(shell)
    ):
        # People set their agents' keys and PATH in their shell's start-up files.
        os.environ.update(AAN_PYTHON=sys.executable, AAN_STARTER=__file__, AAN_TICKET=ticket)
        _become([shell, *(["-l"] if sys.platform == "darwin" else []), "-i", "-c", _AGAIN])
    try:
        with open(ticket, "rb") as file:
            order = json.load(file)
        os.chdir(order["folder"])
        os.rename(ticket, f"{ticket}.{os.getpid()}")  # tells the opener, unless it has given up
    except OSError as error:
        sys.exit(f"aan: this tab has nothing to run: {error}")
    folders = [*os.environ.get("PATH", "").split(os.pathsep), *order["path"].split(os.pathsep)]
    os.environ.update(order["variables"], PWD=order["folder"])
    unset = [name for name, value in order["variables"].items() if not value]
    for name in ("AAN_PYTHON", "AAN_STARTER", "AAN_RUN", *unset):
        os.environ.pop(name, None)
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    _become(
        order["command"] if sys.platform == "win32" else ["/bin/sh", "-c", _WATCH, "aan", *order["command"]]
    )


def _become(command: list[str]) -> None:
    sys.exit(hand_over(command, dict(os.environ)))


def hand_over(command: list[str], env: dict[str, str]) -> int:
    """Give this process to the command. Windows cannot, so there this waits and returns its exit status."""
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGBREAK):  # the console sends them to the command too
            signal.signal(number, lambda *_: None)
        return subprocess.call(command, env=env)
    else:  # noqa: RET505 - mypy skips only the branch of the other platform
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that would be inherited
            signal.signal(number, signal.SIG_DFL)
        return os.execve(command[0], command, env)


if __name__ == "__main__":
    main()

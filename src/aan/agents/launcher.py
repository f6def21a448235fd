"""The command line that runs an agent's observer, quoted for the shell that the agent uses."""

import re
import shlex
import sys
from typing import Literal

from msgspec import Struct

Shell = Literal["sh", "cmd", "powershell"]


class Launcher(Struct, frozen=True):
    python: str
    script: str
    spool: str
    windows: bool = sys.platform == "win32"

    def command(self, on_windows: Shell = "sh", event: str = "") -> str:
        """Prints nothing and exits 0, even once aan is deleted: Python gives 2 for a missing script,
        which agents read as "block". `event` is a word that names the event where the payload does not.
        """
        shell = on_windows if self.windows else "sh"
        python, script = self.python, self.script
        event = f" {event}" if event else ""
        if shell == "cmd":
            return f'call "{python}" -I -S "{script}"{event} >nul 2>&1 || ver >nul'
        if shell == "powershell":
            python, script = ("'" + re.sub("(['‘’])", r"\1\1", path) + "'" for path in (python, script))
            return f"try {{ & {python} -I -S {script}{event} *> $null }} catch {{}}; exit 0"
        if self.windows:  # Git Bash, whose $PPID is not a Windows pid
            python, script, pid = python.replace("\\", "/"), script.replace("\\", "/"), ""
        else:
            pid = " $PPID"
        # `cat` reads the payload in the hook's place, so that the agent's pipe does not break.
        run = f"{shlex.quote(python)} -I -S {shlex.quote(script)}{pid}{event}"
        return f"{run} >/dev/null 2>&1 || cat >/dev/null 2>&1 || true"


def script_name(agent: str) -> str:
    return f"aan_{agent}.py"


def is_ours(command: object, agent: str) -> bool:
    """Wherever the state folder was when it was installed."""
    return isinstance(command, str) and " -I -S " in command and script_name(agent) in command

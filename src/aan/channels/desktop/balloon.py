"""WSL, and Windows where toasts fail: a balloon that Windows PowerShell shows and holds."""

import base64
import json
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from aan.channels.desktop import ACCEPTED, commands
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.core.checks import Proof

TIMEOUT = 20.0
MOUNTS = "/proc/mounts"
_PAYLOAD = "AAN_DESKTOP_PAYLOAD"
_IN_WINDOWS = ("System32", "WindowsPowerShell", "v1.0", "powershell.exe")
_UNAVAILABLE = 64
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
# A byte on standard input withdraws the balloon. Its end does not: `aan emit` exits at once.
_SCRIPT = """\
$ErrorActionPreference = 'Stop'
try { Add-Type -AssemblyName System.Windows.Forms, System.Drawing } catch { exit 64 }
if (-not [Environment]::UserInteractive) { exit 64 }
$bytes = [Convert]::FromBase64String($env:AAN_DESKTOP_PAYLOAD)
$notice = [Text.Encoding]::UTF8.GetString($bytes) | ConvertFrom-Json
$icon = New-Object System.Windows.Forms.NotifyIcon
try {
    $icon.Icon = [System.Drawing.SystemIcons]::Information
    $icon.Text = $notice.title
    $icon.Visible = $true
    $script:clicked = $false
    $icon.add_BalloonTipClicked({ $script:clicked = $true })
    $icon.add_Click({ $script:clicked = $true })
    $icon.ShowBalloonTip(10000, $notice.title, $notice.body, [System.Windows.Forms.ToolTipIcon]::None)
    [Console]::Out.WriteLine('shown')
    $read = [Console]::OpenStandardInput().ReadAsync((New-Object byte[] 1), 0, 1)
    $end = [DateTime]::UtcNow.AddSeconds($notice.seconds)
    while (-not $script:clicked -and [DateTime]::UtcNow -lt $end) {
        if ($read.IsCompleted -and $read.Result -gt 0) { break }
        [System.Windows.Forms.Application]::DoEvents()
        Start-Sleep -Milliseconds 100
    }
    if ($script:clicked) { [Console]::Out.WriteLine('clicked') }
} finally { $icon.Dispose() }
"""
_WORDS = (
    *("-NoLogo", "-NoProfile", "-NonInteractive", "-STA", "-InputFormat", "None"),
    *("-EncodedCommand", base64.b64encode(_SCRIPT.encode("utf-16-le")).decode()),
)


class Balloons:
    description = "a PowerShell balloon; while it is on show a click jumps, and an answer withdraws it"
    proof: Proof = "built from documentation, not run"

    def __init__(self, surroundings: Surroundings, powershell: str) -> None:
        self._surroundings, self._powershell = surroundings, powershell
        self._shown: dict[str, subprocess.Popen[bytes]] = {}

    def send(self, message: Message) -> str:
        self.withdraw(message.banner)
        seconds = 120 if message.urgent else 15
        notice = {
            "title": _clip(message.title, 63),
            "body": _clip(message.body, 255) or " ",
            "seconds": seconds,
        }
        env = commands.without_ours(self._surroundings.env)
        env[_PAYLOAD] = base64.b64encode(json.dumps(notice).encode()).decode()
        env["WSLENV"] = _PAYLOAD  # WSL passes on only the variables that this one names
        try:
            child = subprocess.Popen(
                [self._powershell, *_WORDS],
                env=env,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                creationflags=_NO_WINDOW,
            )
        except OSError:
            raise ChannelError("desktop_unavailable", permanent=True) from None
        shown = threading.Event()
        if message.banner:
            self._shown[message.banner] = child
        threading.Thread(target=self._hold, args=(child, message, shown), daemon=True).start()
        if not shown.wait(TIMEOUT):
            child.kill()
            raise ChannelError("desktop_timeout")
        if child.returncode == _UNAVAILABLE:
            raise ChannelError("desktop_unavailable", permanent=True)
        if child.returncode:
            raise ChannelError("desktop_command_failed")
        return ACCEPTED

    def withdraw(self, banner: str) -> None:
        """Killing PowerShell instead would leave its icon in the tray."""
        if (child := self._shown.pop(banner, None)) and child.stdin:
            with suppress(OSError, ValueError):
                child.stdin.write(b"\n")

    def close(self) -> None:
        """Each balloon ends by itself."""

    def _hold(self, child: subprocess.Popen[bytes], message: Message, shown: threading.Event) -> None:
        with child:
            for line in child.stdout or ():
                if line.strip() == b"shown":
                    shown.set()
                elif line.strip() == b"clicked" and message.banner:
                    self._surroundings.on_click(message.target)
        shown.set()
        if self._shown.get(message.banner) is child:
            self._shown.pop(message.banner, None)


def is_wsl(env: Mapping[str, str]) -> bool:
    """A login service has neither variable. A container on WSL's kernel cannot run Windows programs."""
    return bool(env.get("WSL_DISTRO_NAME") or env.get("WSL_INTEROP")) or os.path.isdir("/run/WSL")


def native_powershell(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("SYSTEMROOT") or "C:\\Windows", *_IN_WINDOWS)


def wsl_powershell(env: Mapping[str, str]) -> str:
    """`appendWindowsPath = false` takes it off the PATH, and `automount.root` moves the drives."""
    if found := shutil.which("powershell.exe", path=env.get("PATH", "")):
        return found
    with suppress(OSError):
        for line in os.fsdecode(Path(MOUNTS).read_bytes()).splitlines():
            _, escaped, kind, *_ = line.split()
            folder = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped)
            path = os.path.join(folder, "Windows", *_IN_WINDOWS)
            if kind in ("9p", "drvfs", "virtiofs") and os.access(path, os.X_OK):
                return path
    raise ChannelError("desktop_powershell_missing", permanent=True)


def _clip(text: str, units: int) -> str:
    """Windows counts UTF-16 units. A character that is cut in half is dropped."""
    encoded = text.encode("utf-16-le")
    return text if len(encoded) <= 2 * units else encoded[: 2 * units - 2].decode("utf-16-le", "ignore") + "…"

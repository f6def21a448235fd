"""Windows Terminal. It cannot be asked about its tabs, so only its window is raised."""

import base64
import sys
from functools import partial

from aan.errors import AanError
from aan.system import programs
from aan.terminals import commands
from aan.terminals.protocol import Env, Opener, Pane, Terminal
from aan.terminals.seats import Seat

_SYSTEM32 = "/mnt/c/Windows/System32"
_WINDOWS = r"""
$ProgressPreference = 'SilentlyContinue'
Add-Type -Namespace Aan -Name User -MemberDefinition @'
[DllImport("user32.dll", CharSet = CharSet.Unicode)]
public static extern IntPtr FindWindowEx(IntPtr parent, IntPtr after, string kind, IntPtr title);
[DllImport("user32.dll")] public static extern void SwitchToThisWindow(IntPtr window, bool restore);
[DllImport("user32.dll")] public static extern IntPtr GetForegroundWindow();
'@
$none = [IntPtr]::Zero
$all = @()
$next = $none
while (($next = [Aan.User]::FindWindowEx($none, $next, 'CASCADIA_HOSTING_WINDOW_CLASS', $none)) -ne $none) {
    $all += $next
}
"""
_COUNT = _WINDOWS + "$all.Count"
_RAISE = (
    _WINDOWS
    + """
[Aan.User]::SwitchToThisWindow($all[0], $true)
Start-Sleep -Milliseconds 200
$all.Count -eq 1 -and [Aan.User]::GetForegroundWindow() -eq $all[0]
"""
)


def _program(env: Env, name: str, folder: str = "") -> str:
    """WSL can be set to leave Windows's folders off the PATH."""
    return programs.find(name, env) or f"{_SYSTEM32}/{folder}{name}"


def _powershell(env: Env, script: str) -> str:
    encoded = base64.b64encode(script.encode("utf-16-le")).decode()
    program = _program(env, "powershell.exe", "WindowsPowerShell/v1.0/")
    options = ("-NoProfile", "-NonInteractive", "-EncodedCommand")
    return commands.run(env, program, *options, encoded, seconds=20).strip()


def find(env: Env, seat: Seat) -> Pane | None:
    """For WSL, where no ancestor owns a window. Windows's own processes are found by their ancestors."""
    if sys.platform == "win32" or not seat.hosts or not _is_wsl_relay(seat.hosts[0].name):
        return None
    if (count := _powershell(env, _COUNT)) != "1":
        message = f"Windows Terminal has {count} windows, and does not say which holds the session."
        raise AanError(message, "ambiguous_window")

    def focus() -> None:
        if _powershell(env, _RAISE) != "True":
            raise AanError("Windows did not let aan raise the window.", "no_window_control")

    return Pane("the Windows Terminal window", focus, exact=False)


def _is_wsl_relay(name: str) -> bool:
    return name == "init" or name.startswith(("Relay(", "SessionLeader"))


def opener(env: Env, hints: Env) -> Opener:
    def tab(*command: str) -> list[str]:
        return ["-w", "0", "new-tab", "--", *(word.replace(";", r"\;") for word in command)]

    if sys.platform == "win32":
        run = partial(commands.run, env, commands.locate(env, "wt"))
        return lambda command: run(*tab(*command))
    # WSL cannot start an app's alias by itself.
    shell = commands.locate(env, _program(env, "cmd.exe"))
    wsl = ["wsl.exe", *(["-d", env["WSL_DISTRO_NAME"]] if "WSL_DISTRO_NAME" in env else []), "--exec"]
    return lambda command: commands.run(
        env, *commands.batch_safe(shell, ["/c", "wt.exe", *tab(*wsl, *command)])
    )


TERMINAL = Terminal("Windows Terminal", "built from documentation, not run", find, opener, reach="window")

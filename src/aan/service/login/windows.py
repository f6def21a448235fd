"""A Task Scheduler task."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from aan.context import Context
from aan.core.checks import Proof
from aan.service.login.protocol import MARK, Job, call, log_path

NAME = "Task Scheduler"
PROOF: Proof = "built from documentation, not run"

# A logon trigger needs no administrator if it names the user. Left to its defaults, a task is stopped on
# battery power and after three days. RestartOnFailure covers only a failed start, so a crash is made
# good by the repetition, which does nothing while the service runs.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>Agent Attention Notifier. {mark}.</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT5M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User">
    <Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec>
  </Actions>
</Task>
"""


def path(ctx: Context) -> Path:
    return Path(ctx.paths.shared_state, "login-task.xml")


def definition(ctx: Context, job: Job) -> bytes:
    windowless = os.path.join(os.path.dirname(sys.executable), "pythonw.exe")
    program, *arguments = job.logged_command(windowless if os.path.exists(windowless) else sys.executable)
    fields = {
        "user": "\\".join(filter(None, (ctx.env.get("USERDOMAIN"), ctx.env.get("USERNAME")))),
        "program": f'"{program}"',
        "arguments": subprocess.list2cmdline(arguments),
    }
    return _TASK.format(mark=MARK, **{name: escape(value) for name, value in fields.items()}).encode("utf-16")


def start(ctx: Context) -> None:
    _schtasks(ctx, "/End", check=False)
    _schtasks(ctx, "/Create", "/XML", str(path(ctx)), "/F")
    _schtasks(ctx, "/Run")


def stop(ctx: Context) -> None:
    if _schtasks(ctx, "/Query", check=False):
        _schtasks(ctx, "/End", check=False)
        _schtasks(ctx, "/Delete", "/F")


def log_hint(ctx: Context) -> str:
    return log_path(ctx)


def _schtasks(ctx: Context, verb: str, *arguments: str, check: bool = True) -> bool:
    name = "aan-" + re.sub(r"\W", "_", ctx.env.get("USERNAME", ""))  # all users share one list of tasks
    return call(ctx.env, "schtasks", verb, "/TN", name, *arguments, check=check)

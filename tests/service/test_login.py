"""Every service manager here is a stand-in that records its arguments."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from aan.errors import AanError
from aan.service import login
from aan.service.main import running_port
from tests.support.mail import question
from tests.support.outside import fake_program, need, wait_until
from tests.support.servers import PASSWORD, MailServer, PushServer
from tests.support.user import AAN

ODD = 'it\'s a "100%" $HOME & <b> 区'
linux = pytest.mark.skipif(sys.platform != "linux", reason="the command picks this system's manager")


@pytest.fixture(autouse=True)
def calls(user):
    """Gives the calls so far. A call fails if it matches a line of `~/failing`."""
    log = user.home / "calls"
    log.touch()
    (user.home / "failing").write_text("is-active\nprint\n")
    for name in ("systemctl", "launchctl", "schtasks"):
        refuse = f'echo "$*" | grep -qf {user.home}/failing || exit 0\necho "No bus" >&2; exit 1'
        fake_program(name, f'echo "$*" >> {log}\n{refuse}')
    return lambda: log.read_text().splitlines()


def fail(user, *words):
    (user.home / "failing").write_text("".join(f"{word}\n" for word in words))


def odd_context(user):
    user.env["XDG_CONFIG_HOME"] = str(user.home / ODD)
    return user.context(database_path=str(user.home / ODD / "x.db"))


@linux
def test_the_installed_service_reaches_the_person_without_the_shells_variables(user, calls):
    bare, unit = dict(user.env), user.home / ".config/systemd/user/aan.service"
    with MailServer() as mail, PushServer() as push:
        shell = bare | mail.env | push.env | {"AAN_CHANNELS": "email,push", "AAN_WEBHOOK_TOKEN": "t" * 40}
        install = user.start(
            *AAN, "service", "install", "--port", "0", env=shell, stdout=subprocess.PIPE, text=True
        )
        wait_until(lambda: "--user restart aan.service" in calls(), 60)
        user.start(
            *shlex.split(re.search("ExecStart=(.*)", unit.read_text())[1].replace(":", "", 1)), env=bare
        )
        assert "Installed for systemd" in install.communicate(timeout=60)[0] and install.returncode == 0
        user.run("emit", "--queue-only", input=question())
        wait_until(lambda: mail.messages and push.received, 60, lambda: user.run("status").stdout)
    ctx = user.context()
    assert f"--user enable {unit}" in calls() and Path(ctx.paths.state, "token").read_text() == "t" * 40
    assert not re.search(f"{PASSWORD}|s3cret|tttt", unit.read_text() + Path(ctx.paths.config).read_text())
    assert [check.level for check in login.checks(ctx)] == ["ok"]
    assert user.json("service", "uninstall") == {"removed": True}
    assert calls()[-1] == "--user disable --now aan.service" and not unit.exists()
    assert user.json("service", "uninstall") == {"removed": False}


@linux
def test_a_dry_run_changes_nothing(user, calls):
    assert "ExecStart=" in user.run("service", "install", "--dry-run").stdout
    assert not (user.home / ".config").exists() and all("is-active" in call for call in calls())


@pytest.mark.parametrize("folder", ["plain 100% $x", ODD])
def test_systemd_accepts_the_unit_whatever_the_paths_hold(user, monkeypatch, folder):
    (user.home / folder).mkdir()
    (user.home / folder / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(user.home / folder / "python"))
    unit = user.home / "aan.service"
    unit.write_bytes(login.definition(odd_context(user), login.manager("linux")))
    done = subprocess.run([need("systemd-analyze"), "--user", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "aan.service" not in done.stderr, done.stderr


def test_the_unit_follows_the_desktop_or_else_carries_the_screen(user):
    user.env["DISPLAY"] = ":7"
    plain = login.definition(user.context(), login.manager("linux")).decode()
    assert 'Environment="DISPLAY=:7"' in plain and "WantedBy=default.target" in plain
    fail(user)
    managed = login.definition(user.context(), login.manager("linux")).decode()
    assert "DISPLAY" not in managed and "WantedBy=graphical-session.target" in managed


def test_launchd_gets_an_agent_whose_command_runs_the_service(user, calls):
    bare, system = dict(user.env), login.manager("darwin")
    ctx = odd_context(user)
    Path(ctx.paths.config).parent.mkdir(parents=True)
    Path(ctx.paths.config).write_text("port = 0")
    path = login.install(ctx, system)
    service = f"gui/{os.getuid()}/local.aan"
    assert calls() == [
        f"bootout {service}",
        f"print {service}",
        f"enable {service}",
        f"bootstrap gui/{os.getuid()} {path}",
    ]
    agent = plistlib.loads(path.read_bytes())
    assert agent["RunAtLoad"] and path == user.home / "Library/LaunchAgents/local.aan.plist"
    user.start(*agent["ProgramArguments"], env=bare)
    wait_until(lambda: running_port(ctx), 60)
    assert subprocess.run(agent["ProgramArguments"], env=bare).returncode == 1
    assert "running already" in Path(system.log_hint(ctx)).read_text()
    assert login.uninstall(ctx, system) and not path.exists()


def test_task_scheduler_gets_a_task_that_needs_no_administrator_and_never_times_out(user, calls):
    user.env |= {"USERNAME": "A B", "USERDOMAIN": "R&D"}
    ctx, system = odd_context(user), login.manager("win32")
    path = login.install(ctx, system)
    assert calls() == ["/End /TN aan-A_B", f"/Create /TN aan-A_B /XML {path} /F", "/Run /TN aan-A_B"]
    task = ElementTree.parse(path)
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") == "R&D\\A B"
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    assert task.findtext(".//{*}Arguments").endswith(
        subprocess.list2cmdline(["--db", ctx.paths.database, "serve"])
    )
    assert login.uninstall(ctx, system) and calls()[-1] == "/Delete /TN aan-A_B /F"


@pytest.mark.parametrize("platform", login.MANAGERS)
def test_a_refusal_is_shown_and_leaves_no_file(user, platform):
    fail(user, ".")
    ctx, system = user.context(), login.manager(platform)
    with pytest.raises(AanError, match="No bus"):
        login.install(ctx, system)
    assert not system.path(ctx).exists()


@pytest.mark.parametrize("operation", [login.install, login.uninstall])
def test_a_unit_that_the_person_wrote_is_left_alone(user, calls, operation):
    ctx, system = user.context(), login.manager("linux")
    system.path(ctx).parent.mkdir(parents=True)
    system.path(ctx).write_text("mine")
    with pytest.raises(AanError, match="did not write"):
        operation(ctx, system)
    assert (system.path(ctx).read_text(), calls()) == ("mine", [])


@linux
def test_doctor_notices_a_service_that_is_installed_but_not_running(user):
    ctx = user.context()
    assert login.checks(ctx) == []
    login.install(ctx, login.manager())
    [check] = login.checks(ctx)
    assert check.level == "warning" and "journalctl" in check.fix


def test_the_log_keeps_only_its_newest_lines(user):
    ctx = user.context()
    ctx.paths.create()
    log = Path(ctx.paths.state, "service.log")
    log.write_text("old line\n" * 200_000 + "newest\n")
    login.prune(ctx)
    assert log.stat().st_size < 300_000 and log.read_text().startswith("old line\n")
    assert log.read_text().endswith("newest\n")

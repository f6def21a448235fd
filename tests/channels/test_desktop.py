"""Each desktop back end shows text as typed. Those of macOS and Windows are held to the process boundary."""

import base64
import io
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from unittest.mock import AsyncMock

import pytest

from aan.channels import desktop, stdout
from aan.channels.desktop import balloon, linux, macos, toast
from aan.channels.protocol import ChannelError, Message, Surroundings
from aan.delivery import courier
from aan.system.paths import Paths
from aan.system.settings import Settings
from tests.support.outside import fake_program, need, wait_until

AWKWARD = Message(
    "Bob’s <a> & b", '- fix C:\\new in it\'s "x" $(echo hi)\\ <b>&amp;', session="abc", revision=3
)
WSL = {"WSL_DISTRO_NAME": "Debian"}


@pytest.fixture
def clicks():
    return SimpleQueue()


@pytest.fixture
def around(clicks):
    def surroundings(env=(), **fields):
        env = {**os.environ, "AAN_SMTP_PASSWORD": "secret", **dict(env)}
        paths = Paths(env)
        paths.create()
        return Surroundings(Settings(), env, paths, clicks.put, **fields)

    return surroundings


def recorder(name, then=""):
    """A program that saves its arguments and environment. Returns it, and what reads them."""
    program = fake_program(name, f'printf "%s\\0" "$@" > "$0.words"; env > "$0.env"; {then}')

    def recorded():
        lines = Path(f"{program}.env").read_text().splitlines()
        env = dict(line.split("=", 1) for line in lines if "=" in line)
        assert "AAN_SMTP_PASSWORD" not in env
        return Path(f"{program}.words").read_text("utf-8").split("\0")[:-1], env

    return program, recorded


@pytest.mark.parametrize("markup", ["full", "no"])
def test_the_notification_service_shows_text_as_typed(dunst, around, markup):
    dunst.stop()
    dunst.start(markup)
    with closing(desktop.connect(around(dunst.env))) as channel:
        assert channel.send(AWKWARD) == "desktop_command_accepted"
    assert dunst.wait_for(1)[0].text == f"{AWKWARD.title}\n{AWKWARD.body}"


def test_notify_send_shows_text_as_typed(dunst, around):
    linux.NotifySend(need("notify-send"), around(dunst.env).env).send(AWKWARD)
    assert dunst.wait_for(1)[0].text == f"{AWKWARD.title}\n{AWKWARD.body}"


def test_a_sessions_banner_replaces_its_last_and_no_other_programs_is_ever_closed(dunst, around, clicks):
    with closing(desktop.connect(around(dunst.env))) as channel:
        channel.send(Message("first", "", session="abc"))
        channel.send(AWKWARD)
        wait_until(lambda: len(dunst.received) == 2 and dunst.displayed == 1)
        dunst.click()
        assert clicks.get(timeout=30) == "abc@3"
        dunst.stop()
        dunst.start()
        for _ in range(4):  # a new daemon gives out the same numbers
            dunst.run(need("notify-send"), "another program")
        channel.withdraw("abc")
        channel.send(Message("last", ""))
        wait_until(lambda: dunst.displayed == 5)


def test_a_desktop_is_available_only_while_something_can_show_a_notice(dunst):
    assert desktop.available(os.environ | dunst.env)
    assert not desktop.available(os.environ)
    dunst.stop()
    wait_until(lambda: not desktop.available(os.environ | dunst.env))


def test_a_failing_command_is_retried_and_a_missing_one_is_final(around, home):
    _, recorded = recorder("notify-send", "exit 1")
    with pytest.raises(ChannelError, match="desktop_command_failed") as failed:
        desktop.connect(around(), "linux").send(Message("-u", "b"))
    assert not failed.value.permanent and recorded()[0] == ["--app-name", "aan", "--", "-u", "b"]
    with pytest.raises(ChannelError, match="desktop_unavailable") as missing:
        desktop.connect(around({"PATH": str(home)}), "linux")
    assert missing.value.permanent


def test_osascript_gets_a_fixed_script_and_the_text_as_arguments(around, monkeypatch):
    program, recorded = recorder("osascript", 'cat > "$0.script"')
    monkeypatch.setattr(macos, "OSASCRIPT", str(program))
    recorder("terminal-notifier", "exit 1")  # broken, as it can be after an upgrade of macOS
    desktop.connect(around(), "darwin").send(AWKWARD)
    assert recorded()[0] == ["-l", "AppleScript", "-", AWKWARD.title, AWKWARD.body]
    assert "Bob" not in Path(f"{program}.script").read_text()


def test_terminal_notifiers_click_command_jumps_or_says_why_not(user):
    _, recorded = recorder("terminal-notifier")
    _, refusal = recorder("notify-send")
    user.env["XDG_STATE_HOME"] = str(user.home / "it's state")
    channel = desktop.connect(courier.surroundings(user.context()), "darwin")
    channel.send(AWKWARD)
    words = recorded()[0]
    options = dict(zip(words[::2], words[1::2], strict=True))
    assert (options["-title"], options["-message"]) == (f"\\{AWKWARD.title}", f"\\{AWKWARD.body}")
    channel.withdraw("abc")
    assert recorded()[0] == ["-remove", options["-group"]]
    if sys.platform == "linux":
        subprocess.run(["sh", "-c", options["-execute"]], check=True)
        assert "No session's id starts with 'abc'" in refusal()[0][-1]


def test_a_balloon_gets_its_text_as_data_and_can_be_clicked_and_withdrawn(around, clicks):
    program, recorded = recorder("powershell.exe", 'echo shown; echo clicked; read x && touch "$0.withdrawn"')
    channel = desktop.connect(around(WSL), "linux")
    channel.send(AWKWARD)
    words, env = recorded()
    notice = json.loads(base64.b64decode(env[env["WSLENV"]]))
    assert (notice["title"], notice["body"]) == (AWKWARD.title, AWKWARD.body)
    assert "Bob" not in base64.b64decode(words[-1]).decode("utf-16-le")
    assert clicks.get(timeout=30) == "abc@3"
    channel.withdraw("abc")
    wait_until(Path(f"{program}.withdrawn").exists)


def test_a_balloons_title_is_cut_between_characters(around):
    _, recorded = recorder("powershell.exe")
    desktop.connect(around(WSL), "linux").send(Message("x" + "🙂" * 40, ""))
    assert (
        json.loads(base64.b64decode(recorded()[1]["AAN_DESKTOP_PAYLOAD"]))["title"] == "x" + "🙂" * 30 + "…"
    )


def test_wsl_finds_powershell_off_the_path_or_says_that_it_cannot(around, home, monkeypatch):
    mounts, drive = home / "mounts", home / "win drives" / "c"
    monkeypatch.setattr(balloon, "MOUNTS", str(mounts))
    program, _ = recorder("not-on-path", "exit 64")
    mounts.write_text(
        f"/dev/sdc / ext4 rw 0 0\nC:\\134 {str(drive).replace(' ', chr(92) + '040')} 9p rw 0 0\n"
    )
    with pytest.raises(ChannelError, match="desktop_powershell_missing"):
        desktop.connect(around(WSL), "linux")
    folder = drive / "Windows/System32/WindowsPowerShell/v1.0"
    folder.mkdir(parents=True)
    program.rename(folder / "powershell.exe")
    assert desktop.available(around(WSL).env, "linux")
    with pytest.raises(ChannelError, match="desktop_unavailable"):
        desktop.connect(around(WSL), "linux").send(AWKWARD)


def test_the_toast_wrapper_clicks_withdraws_and_falls_back(dunst, around, clicks):
    """desktop-notifier has one interface on every system, so here it talks to dunst."""
    os.environ.update(dunst.env)
    program, recorded = recorder("powershell.exe")
    with closing(toast.Toasts(around(), balloon.Balloons(around(), str(program)))) as channel:
        channel.send(AWKWARD)
        dunst.click()
        assert clicks.get(timeout=30) == "abc@3"
        wait_until(lambda: dunst.displayed == 0)
        channel.send(AWKWARD)
        wait_until(lambda: dunst.displayed == 1)
        channel.withdraw("abc")
        wait_until(lambda: dunst.displayed == 0)
        dunst.stop()
        channel.send(AWKWARD)
    assert "-EncodedCommand" in recorded()[0]


def test_the_bundled_tray_on_macos_posts_its_own_banner_and_takes_its_click(
    dunst,
    around,
    clicks,
    monkeypatch,
):
    os.environ.update(dunst.env)
    monkeypatch.setattr("sys.frozen", True, raising=False)
    monkeypatch.delitem(sys.modules, "PySide6.QtWidgets", raising=False)
    assert isinstance(desktop.connect(around(), "darwin"), macos.AppleScript)
    monkeypatch.setitem(sys.modules, "PySide6.QtWidgets", None)
    with closing(desktop.connect(around(), "darwin")) as channel:
        channel.send(AWKWARD)
        dunst.click()
        assert clicks.get(timeout=30) == "abc@3"


def test_a_toast_that_windows_has_turned_off_is_not_counted_as_shown(dunst, around, monkeypatch):
    os.environ.update(dunst.env)
    monkeypatch.setattr(
        "desktop_notifier.DesktopNotifier.request_authorisation", AsyncMock(return_value=False)
    )
    with closing(desktop.connect(around(), "win32")) as channel, pytest.raises(ChannelError) as refused:
        channel.send(AWKWARD)
    assert (refused.value.code, refused.value.offline) == ("desktop_command_failed", True)


def test_stdout_prints_nothing_that_steers_a_terminal(around):
    out = io.StringIO()
    channel = stdout.connect(around(out=out))
    assert channel.send(Message("a\x1b[2J\nb", "c\x07\nd")) == "stdout"
    assert out.getvalue() == "a [2J b\nc \nd\n"
    out.close()
    with pytest.raises(ChannelError, match="stdout_failed"):
        channel.send(AWKWARD)

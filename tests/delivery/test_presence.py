"""X11 and tmux for real. macOS, logind and Windows from what their documents say they answer."""

import ctypes
import os
import struct
import threading
import time
from types import SimpleNamespace

import pytest

from aan.delivery import presence
from aan.system.notice_settings import NoticeSettings
from aan.system.presence import Reading, read
from tests.support.outside import fake_program, need, wait_until

NOW = 1_800_000_000.0


@pytest.mark.parametrize(
    ("readings", "state"),
    [
        ([], "unknown"),
        ([Reading("logind")], "unknown"),
        ([Reading("X11", 59)], "active"),
        ([Reading("X11", 200)], "unknown"),
        ([Reading("X11", 300)], "away"),
        ([Reading("X11", 900), Reading("tmux", 3)], "active"),
        ([Reading("X11", 1), Reading("logind", locked=True)], "away"),
    ],
)
def test_what_the_readings_mean(readings, state):
    assert presence.judge(readings, NoticeSettings()).state == state


@pytest.mark.parametrize("has_xprintidle", [True, False])
def test_x11_idle_time_grows_and_input_resets_it(user, dunst, has_xprintidle):
    need("xprintidle") if has_xprintidle else fake_program("xprintidle", "exit 127")
    user.env |= dunst.env
    ctx = user.context()
    before = wait_until(lambda: (idle := presence.sense(ctx).idle) > 0.5 and idle)
    moved_at = time.monotonic()
    dunst.run("xdotool", "mousemove", "300", "300")
    here = presence.sense(ctx)
    assert (here.state, here.sources) == ("active", ("X11",))
    assert here.idle < time.monotonic() - moved_at + before / 2


def test_tmux_counts_while_a_client_is_attached_to_an_agents_server(user, tmux):
    pane = tmux.open_pane()
    user.hook("claude", "SessionStart", pid=pane.pid, env=pane.env)
    user.sessions()
    ctx = user.context()
    assert (presence.sense(ctx).state, presence.sense(ctx).sources) == ("active", ("tmux",))
    tmux.clients.pop().close()
    wait_until(lambda: presence.sense(ctx).state == "unknown")


def test_gnome_is_asked_under_wayland_and_x11_is_not(dunst):
    from jeepney import message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    with open_dbus_connection(dunst.env["DBUS_SESSION_BUS_ADDRESS"]) as mutter:
        mutter.send_and_get_reply(message_bus.RequestName("org.gnome.Mutter.IdleMonitor"))

        def answer():
            while "GetIdletime" not in (call := mutter.receive(timeout=30)).header.fields.values():
                pass
            mutter.send(new_method_return(call, "t", (421_000,)))

        threading.Thread(target=answer).start()
        env = os.environ | dunst.env | {"WAYLAND_DISPLAY": "wayland-0"}
        assert read(env, [], NOW) == [Reading("GNOME", 421.0)]


@pytest.mark.parametrize(
    ("shown", "reading"),
    [
        (f"IdleHint=yes IdleSinceHint={(NOW - 400) * 1e6:.0f} LockedHint=no", Reading("logind", 400.0)),
        ("IdleHint=no IdleSinceHint=0 LockedHint=no", Reading("logind")),
        ("IdleHint=no IdleSinceHint=0 LockedHint=yes", Reading("logind", locked=True)),
    ],
)
def test_logind_proves_absence_and_never_presence(shown, reading):
    fake_program("loginctl", f"printf '%s\\n' {shown}")
    assert read(os.environ, [], NOW, "linux") == [reading]


LOCKED, HERE, SWITCHED_OUT = (
    '"CGSSessionScreenIsLocked"=Yes',
    '"kCGSSessionOnConsoleKey"=Yes',
    '"kCGSSessionOnConsoleKey"=No',
)


@pytest.mark.parametrize(
    ("mine", "theirs", "locked"),
    [
        (f"{HERE},{LOCKED}", SWITCHED_OUT, True),
        (HERE, f"{SWITCHED_OUT},{LOCKED}", False),
        (SWITCHED_OUT, HERE, True),
    ],
)
def test_macos_reads_this_users_entry_in_the_registry(mine, theirs, locked):
    uid = f'"kCGSSessionUserIDKey"={os.getuid()}'
    fake_program(
        "ioreg",
        f"""case "$*" in
        *IOHIDSystem*) echo '  |   "HIDIdleTime" = 7500000000';;
        *) echo '"IOConsoleUsers" = ({{{uid}1,{theirs}}},{{{uid},{mine}}})';;
        esac""",
    )
    assert read(os.environ, [], NOW, "darwin") == [Reading("macOS", 7.5, locked)]


@pytest.mark.parametrize(("ticks", "flags", "reading"), [(4000, 0, (5.0, True)), (-1500, 1, (0.0, False))])
def test_windows_ticks_may_wrap_or_run_backwards(monkeypatch, ticks, flags, reading):
    info = ctypes.create_string_buffer(struct.pack("<I4xIii", 1, 2, 0, flags))

    def last_input(record):
        record[1] = 2**32 - 1000
        return record[0] == 8

    def query(server, session, kind, buffer, size):
        buffer.contents.value = ctypes.addressof(info)
        return kind == 25

    libraries = SimpleNamespace(
        user32=SimpleNamespace(GetLastInputInfo=last_input),
        kernel32=SimpleNamespace(GetTickCount=lambda: ticks),
        wtsapi32=SimpleNamespace(WTSQuerySessionInformationW=query, WTSFreeMemory=lambda buffer: None),
    )
    monkeypatch.setattr(ctypes, "windll", libraries, raising=False)
    assert read({}, [], NOW, "win32") == [Reading("Windows", *reading)]

"""Back ends that cannot run here, at the process boundary: what they run, and how they read the answers.

The agent is a real process on a real tty. Each terminal's program is a script that answers in the form
that its vendor documents.
"""

import base64
import ctypes
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from aan import terminals
from aan.errors import AanError
from aan.terminals import commands, diagnosis, ghostty, permissions, seats, vscode, windows, windows_terminal
from aan.terminals.desktops import macos, win32
from aan.terminals.seats import Job, Seat
from tests.support.outside import fake_program, wait_until
from tests.support.tmux import STAND_IN, HiddenTerminal, stand_in_under

AWKWARD = ['/Users/Bob’s "Mac"/$(id) `id`\\/python', "-I", "a;b"]
_ANSWER = """
import json, sys
log, answers, *words = sys.argv[1:]
with open(log, "a") as file:
    print(json.dumps(words), file=file)
said = next((text for key, text in json.load(open(answers)).items() if key in " ".join(words)), "")
sys.exit(said[1:]) if said.startswith("!") else print(said)
"""


class Program:
    """Gives the answer whose key is first found in its arguments. One that starts with "!" is an error."""

    def __init__(self, name, answers=None):
        self.log, self.file = (Path(os.environ["HOME"], f"{name}.{kind}") for kind in ("log", "json"))
        self.answer(answers or {})
        self.log.write_text("")
        command = [sys.executable, "-I", "-S", "-c", _ANSWER, str(self.log), str(self.file)]
        fake_program(name, f'exec {shlex.join(command)} "$@"')

    def answer(self, answers):
        self.file.write_text(json.dumps(answers))

    @property
    def calls(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture
def agent(user):
    """Starts a stand-in on a tty that this process provides, and returns its seat."""
    opened = []

    def start(**variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        opened.append(HiddenTerminal(["env", *settings, *STAND_IN], user.env))
        return seats.of(stand_in_under(opened[-1].process.pid), variables)

    yield start
    for terminal in opened:
        terminal.close()


def in_front(bundle, pid=1):
    return Program(
        "lsappinfo", {"info": f'"CFBundleIdentifier"="{bundle}"\n"pid"={pid}', "front": "ASN:0x0-0x1:"}
    )


def test_iterm_finds_the_session_by_its_tty_and_selects_it(desk, agent):
    seat = agent(TERM_PROGRAM="iTerm.app", ITERM_SESSION_ID="w0t0p0:LEAKED")
    osascript = Program("osascript", {"set found": "UUID-1\ntitle\n", "select": "ok", "frontmost": "UUID-1"})
    desk.finish(seat.job.pid)
    in_front("com.apple.Safari")
    assert not desk.is_looking()
    assert osascript.calls == []
    assert desk.goes().message == "Went to its iTerm2 tab."
    find, focus = osascript.calls
    assert (find[0], find[2:], focus[2:]) == ("-e", ["--", seat.tty], ["--", "UUID-1"])
    assert 'if application id "com.googlecode.iterm2" is not running then return ""' in find[1]
    assert seat.tty not in find[1]
    in_front("com.googlecode.iterm2")
    assert desk.is_looking()


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        ({}, "stale_pane"),
        ({"set found": "UUID-1\ntitle\n"}, "stale_pane"),
        ({"": "!execution error: Not authorized to send Apple events to iTerm. (-1743)"}, "not_permitted"),
    ],
)
def test_iterm_refuses_a_tab_that_is_gone_and_names_a_missing_grant(desk, agent, answers, code):
    Program("osascript", answers)
    desk.finish(agent(TERM_PROGRAM="iTerm.app").job.pid)
    desk.refuses(code)


@pytest.mark.parametrize(("mode", "asked"), [([], None), (["-CC"], "1")])
def test_tmux_in_iterm_selects_the_pane_and_the_tab_of_its_client(user, desk, tmux, mode, asked):
    pane = tmux.open_pane()
    tmux.clients.pop().close()
    inside = ["env", "TERM_PROGRAM=iTerm.app", "ITERM_SESSION_ID=w0t0p0:A", *tmux.command, *mode, "attach"]
    tmux.clients.append(client := HiddenTerminal(inside, user.env))
    wait_until(lambda: tmux.shown(client))
    osascript = Program("osascript", {"set found": "UUID-2\ntmux\n", "select": "ok"})
    desk.finish(pane.pid, env={"TERM_PROGRAM": "Apple_Terminal"})  # where the server was first started
    assert desk.goes().message == f"Went to tmux pane {pane.id} in its iTerm2 tab."
    assert tmux.shown(client) == pane.id
    assert [call[-1] for call in osascript.calls] == [asked or client.tty, "UUID-2"]


def test_terminal_app_selects_the_tab_with_the_tty(desk, agent):
    seat = agent(TERM_PROGRAM="Apple_Terminal")
    osascript = Program(
        "osascript", {"custom title": "okwork", "set selected": "ok", "front window": "/dev/ttys9"}
    )
    desk.finish(seat.job.pid)
    desk.goes()
    assert [call[2:] for call in osascript.calls] == [["--", seat.tty]] * 2
    assert "set frontmost of w to true" in osascript.calls[1][1]
    in_front("com.apple.Terminal")
    assert not desk.is_looking()
    osascript.answer({"custom title": "okwork", "front window": seat.tty})
    assert desk.is_looking()


def test_ghostty_on_macos_focuses_the_terminal_with_the_tty(desk, agent, monkeypatch):
    monkeypatch.setattr(ghostty, "_is_mac", lambda: True)
    seat = agent(TERM_PROGRAM="ghostty", GHOSTTY_SURFACE_ID="0x1")
    osascript = Program("osascript", {"tty of t": "ID-7\nwork", "focus t": "ok", "focused terminal": "ID-7"})
    desk.finish(seat.job.pid)
    desk.goes()
    assert [call[-1] for call in osascript.calls] == [seat.tty, "ID-7"]
    in_front("com.mitchellh.ghostty")
    assert desk.is_looking()


@pytest.mark.parametrize("name", ["iterm", "apple_terminal", "ghostty"])
def test_a_new_tabs_command_is_an_argument_of_the_script(user, monkeypatch, name):
    monkeypatch.setattr(ghostty, "_is_mac", lambda: True)
    osascript = Program("osascript")
    terminals.terminal(name).opener(user.env, {})(AWKWARD)
    [(_, script, _, command)] = osascript.calls
    assert shlex.split(command)[-3:] == AWKWARD
    assert "Bob" not in script
    assert not any(typing in script for typing in ("keystroke", "write text", "input text", ") in "))


def test_ghostty_on_linux_presents_the_surface_only_to_its_own_instance(user, agent, monkeypatch):
    monkeypatch.setattr(ghostty, "_is_mac", lambda: False)
    real = agent(TERM_PROGRAM="ghostty", GHOSTTY_SURFACE_ID="0x00000000000000ff")
    gdbus = Program("gdbus", {"ProcessID": "(uint32 77,)"})
    assert ghostty.find(user.env, real) is None  # the variables leaked into another terminal
    assert ghostty.find(user.env, Seat(real.jobs, (Job(7, 1, "ghostty"),), real.hints)) is None
    ghostty.find(user.env, Seat(real.jobs, (Job(77, 1, "ghostty"),), real.hints)).focus()
    assert gdbus.calls[-1][-4:] == [
        "--method=org.gtk.Actions.Activate",
        "present-surface",
        "[<uint64 255>]",
        "{}",
    ]
    program = Program("ghostty", {"+new-tab": "!unknown action"})
    ghostty.opener(user.env, {})(AWKWARD)
    assert program.calls[-1] == ["+new-window", "-e", *AWKWARD]


def hyprland(windows, active):
    clients = [{"address": address, "pid": os.getpid(), "title": title} for address, title in windows.items()]
    shown = next(client for client in clients if client["address"] == active)
    return {"clients": json.dumps(clients), "activewindow": json.dumps(shown)}


def test_wezterm_activates_the_pane_and_the_desktop_raises_its_window(user, desk, agent):
    seat = agent(
        TERM_PROGRAM="WezTerm", WEZTERM_PANE="0", HYPRLAND_INSTANCE_SIGNATURE="x", WAYLAND_DISPLAY="w"
    )
    listed = [
        {"window_id": 0, "pane_id": 0, "title": "zsh", "window_title": "one", "tty_name": None},
        {"window_id": 1, "pane_id": 4, "title": "claude", "window_title": "two", "tty_name": seat.tty},
    ]
    wezterm = Program("wezterm", {"list-clients": '[{"focused_pane_id": 4}]', "list": json.dumps(listed)})
    hyprctl = Program("hyprctl", hyprland({"0xa": "one", "0xb": "two"}, "0xb") | {"dsp": "ok"})
    desk.finish(seat.job.pid)
    desk.goes()
    assert wezterm.calls[-1] == ["cli", "--no-auto-start", "activate-pane", "--pane-id", "4"]
    assert ["dispatch", 'hl.dsp.focus({ window = "address:0xb" })'] in hyprctl.calls
    assert desk.is_looking()
    hyprctl.answer(hyprland({"0xa": "one", "0xb": "two"}, "0xa"))
    assert not desk.is_looking()
    terminals.terminal("wezterm").opener(user.env, {"WEZTERM_PANE": "9"})(AWKWARD)
    assert wezterm.calls[-1][2:] == ["spawn", "--pane-id", "0", "--", *AWKWARD]


def test_an_older_hyprland_gets_the_older_words(desk, agent):
    hyprctl = Program("hyprctl", hyprland({"0xa": ""}, "0xa") | {"dsp": "Invalid dispatcher"})
    desk.finish(agent(HYPRLAND_INSTANCE_SIGNATURE="x", WAYLAND_DISPLAY="w").job.pid)
    desk.goes()
    assert ["dispatch", "focuswindow", "address:0xa"] in hyprctl.calls


def test_a_window_that_does_not_come_to_the_front_is_a_refusal(desk, agent, monkeypatch):
    monkeypatch.setattr(windows, "RAISE_WAIT", 0)
    Program("hyprctl", hyprland({"0xa": ""}, "0xa") | {"activewindow": "{}"})
    desk.finish(agent(HYPRLAND_INSTANCE_SIGNATURE="x", WAYLAND_DISPLAY="w").job.pid)
    desk.refuses("no_window_control")


@pytest.mark.parametrize("answer", ["not json", '[{"address": "0x1\\" }) os.exit() --", "pid": 1}]'])
def test_an_answer_that_cannot_be_read_is_a_refusal(desk, agent, answer):
    Program("hyprctl", {"clients": answer})
    desk.finish(agent(HYPRLAND_INSTANCE_SIGNATURE="x", WAYLAND_DISPLAY="w").job.pid)
    assert "cannot read" in desk.refuses("no_window_control").message


def test_kde_activates_the_window_of_the_terminals_process(desk, agent):
    ours, other = "{04add7fb-72b8-4e58-8ac1-5e22730b907b}", "{11111111-72b8-4e58-8ac1-5e22730b907b}"
    answers = {"search": f"{ours}\n{other}", f"getwindowpid {ours}": f"{os.getpid()}\nwork"}
    kdotool = Program("kdotool", answers | {"getwindowpid": "1\nmail", "getactivewindow": ours})
    desk.finish(agent(XDG_CURRENT_DESKTOP="KDE", WAYLAND_DISPLAY="w").job.pid)
    desk.goes()
    assert ["windowactivate", ours] in kdotool.calls


def test_gnome_activates_it_through_the_extension(desk, agent):
    listed = json.dumps(
        [{"id": 31, "pid": os.getpid(), "title": 'it\'s "x" 项', "focus": True}], ensure_ascii=False
    )
    gdbus = Program("gdbus", {"List": repr((listed,))})
    desk.finish(agent(XDG_CURRENT_DESKTOP="ubuntu:GNOME", WAYLAND_DISPLAY="w").job.pid)
    desk.goes()
    assert ["--method=org.gnome.Shell.Extensions.Windows.Activate", "31"] in [
        call[-2:] for call in gdbus.calls
    ]


def test_macos_raises_the_app_and_not_its_helper(user, monkeypatch):
    app = "/Applications/Bob’s Term.app"
    names = {
        5: f"{app}/Contents/Frameworks/Helper.app/Contents/MacOS/Helper",
        6: f"{app}/Contents/MacOS/term",
    }
    monkeypatch.setattr(seats, "of", lambda pid: Seat((Job(pid, 1, names[pid]),), ()))
    opener = Program("open")
    in_front("com.example.term", 6)
    [window] = macos.windows(user.env, [5, 6])
    macos.focus(user.env, window)
    assert (opener.calls, macos.active(user.env)) == ([["-a", app]], window)


def test_the_table_of_ps_on_macos_is_read():
    lines = "  9 8 9 9 S+ ttys003 claude\n8 7 8 9 T ttys003 -zsh\n"
    lines += "7 1 7 0 S ?? /A B.app/Contents/MacOS/b\n6 1 6 0 Z ?? x"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commands, "run", lambda *_: lines)
        assert seats.from_ps() == {
            9: Job(9, 8, "claude", "/dev/ttys003", 9, 9),
            8: Job(8, 7, "-zsh", "/dev/ttys003", 8, 9, stopped=True),
            7: Job(7, 1, "/A B.app/Contents/MacOS/b", "", 7, 0),
        }


@pytest.mark.parametrize(
    ("host", "program", "settings"), [("code", "code", "Code"), ("cursor", "cursor", "Cursor")]
)
def test_an_editor_is_given_the_open_folder_that_holds_the_agent(user, agent, host, program, settings):
    real = agent(TERM_PROGRAM="vscode")
    seat, editor = Seat(real.jobs, (Job(7, 1, host),), real.hints), Program(program)
    assert vscode.find(user.env, seat) is None  # it would open a new window
    root = "Library/Application Support" if sys.platform == "darwin" else ".config"
    storage = user.home / root / settings / "User/globalStorage/storage.json"
    storage.parent.mkdir(parents=True)
    folders = [(user.home / "other").as_uri(), user.home.parent.as_uri(), "vscode-remote://ssh/"]
    storage.write_text(json.dumps({"backupWorkspaces": {"folders": [{"folderUri": uri} for uri in folders]}}))
    pane = vscode.find(user.env, seat)
    pane.focus()
    assert (editor.calls, pane.exact) == ([[str(user.home.parent)]], False)
    assert vscode.find(user.env, real) is None  # TERM_PROGRAM leaked into another terminal


def test_variables_that_leaked_into_vscode_are_not_followed():
    leaked = {"ITERM_SESSION_ID": "w0t0p0:A", "WEZTERM_PANE": "1", "GHOSTTY_SURFACE_ID": "0x1"}
    assert terminals.suggested(terminals.TERMINALS, leaked | {"TERM_PROGRAM": "vscode"}) == ["vscode"]


def test_windows_terminal_is_reached_from_wsl_if_it_has_one_window(user, monkeypatch):
    seat = Seat((Job(9, 8, "claude", "/dev/pts/1"),), (Job(8, 1, "Relay(9)"),), {"WT_SESSION": "a"})
    count, lift = (
        base64.b64encode(script.encode("utf-16-le")).decode()
        for script in (windows_terminal._COUNT, windows_terminal._RAISE)
    )
    powershell = Program("powershell.exe", {count: "1\r", lift: "True\r"})
    windows_terminal.find(user.env, seat).focus()
    assert [call[2:] for call in powershell.calls] == [["-EncodedCommand", count], ["-EncodedCommand", lift]]
    powershell.answer({count: "2\r"})
    with pytest.raises(AanError, match="has 2 windows"):
        windows_terminal.find(user.env, seat)


def test_windows_terminal_gets_no_word_that_it_or_cmd_would_split(user, monkeypatch):
    shell, wt = Program("cmd.exe"), Program("wt")
    open_tab = windows_terminal.opener(user.env | {"WSL_DISTRO_NAME": "Debian"}, {})
    open_tab(["/a;b/python"])
    assert shell.calls == [shlex.split(r"/c wt.exe -w 0 new-tab -- wsl.exe -d Debian --exec '/a\;b/python'")]
    with pytest.raises(AanError, match=r"cannot be passed safely through cmd\.exe"):
        open_tab(["/a&calc/python"])
    monkeypatch.setattr(windows_terminal, "sys", type("sys", (), {"platform": "win32"}))
    windows_terminal.opener(user.env, {})(["C:\\a;b\\python.exe"])
    assert wt.calls == [["-w", "0", "new-tab", "--", "C:\\a\\;b\\python.exe"]]


class User32:
    """By handle: the pid, the title, and whether it is visible."""

    def __init__(self, windows):
        self.windows, self.front, self.restored = windows, 0, []
        self.IsWindowVisible = lambda handle: windows[handle][2]
        self.GetWindow = self.SetForegroundWindow = lambda *_: 0
        self.IsIconic = lambda handle: True
        self.GetForegroundWindow = lambda: self.front
        self.FindWindowExW = lambda _, after, *__: next((h for h in windows if h > (after or 0)), 0)
        self.ShowWindow = lambda handle, how: self.restored.append((handle, how))

    def GetWindowThreadProcessId(self, handle, pid):
        pid.contents.value = self.windows[handle][0]

    def GetWindowTextW(self, handle, text, size):
        assert isinstance(text, ctypes.Array)
        text.value = self.windows[handle][1][: size - 1]

    def SwitchToThisWindow(self, handle, restore):
        self.front = handle


def test_windows_restores_and_raises_the_visible_window_of_an_ancestor(monkeypatch):
    pid = os.getpid()
    user32 = User32({1: (pid, "hidden", False), 2: (4, "other", True), 3: (pid, "PowerShell", True)})
    monkeypatch.setattr(win32, "user32", lambda: user32)
    [window] = win32.windows({}, [pid])
    win32.focus({}, window)
    assert (win32.active({}), window.title, user32.restored) == (window, "PowerShell", [(3, 9)])


def test_permissions_says_what_to_grant_and_opens_the_pane(user):
    opener = Program("open")
    [grant] = permissions.needed(user.env, "accessibility")
    permissions.show(user.env, grant)
    assert os.path.realpath(sys.executable) in grant.how
    assert opener.calls == [["x-apple.systempreferences:com.apple.preference.security?Privacy_Accessibility"]]
    if sys.platform != "darwin":
        assert "Only macOS" in user.run("permissions").stdout


def test_doctor_and_the_docs_say_how_far_each_back_end_is_proven(user):
    page = (Path(__file__).parents[2] / "docs/terminals.md").read_text("utf-8")
    findings = [check.finding.lower() for check in diagnosis.checks(user.env)]
    for label, reach, proof in diagnosis.proofs():
        assert any(line.startswith(f"| {label} | {reach} | {proof} |") for line in page.splitlines()), label
        assert any(line.startswith(proof.lower()) and label.lower() in line for line in findings), label


def test_doctor_plans_a_jump_to_its_own_pane(tmux):
    pane = tmux.open_shell()
    code = "import os, aan.terminals.diagnosis as d; print(d.checks(os.environ)[0].finding)"
    tmux.type(pane, shlex.join([sys.executable, "-c", code]))
    wait_until(
        lambda: f"would go to tmux pane {pane}." in tmux.screen(pane), describe=lambda: tmux.screen(pane)
    )

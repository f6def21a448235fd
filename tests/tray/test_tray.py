"""The tray under Xvfb, in a real tray host."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from aan.core.observations import Facts, Observation
from aan.delivery import muting
from aan.inbox import changes
from aan.service.main import running_port
from tests.support.outside import fake_program, need, wait_until
from tests.support.user import AAN
from tests.web.scenes import finish, pending

ROOT = Path(__file__).parents[2]


@pytest.fixture
def desktop(user, dunst):
    need("trayer")
    user.configure('port = 0\nchannels = ["stdout"]')
    user.start("trayer", "--edge", "top", "--align", "left", "--height", "32", env=user.env | dunst.env)
    wait_until(lambda: dunst.run("xdotool", "search", "--class", "trayer"))
    return dunst


@pytest.fixture
def choose(user, desktop):
    """Chooses an entry, named by its labels from the top menu down, and says what the tray then shows."""

    def choose(*labels):
        command = [sys.executable, "-m", "tests.tray.driver", *labels]
        env = user.env | desktop.env
        done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return SimpleNamespace(**json.loads(done.stdout))

    return choose


def test_it_runs_the_service_once_and_a_click_on_a_session_jumps_to_its_pane(user, desktop, tmux):
    agent = tmux.open_pane()
    user.hook("claude", "Stop", pid=agent.pid, env=agent.env)
    app = user.start(*AAN, "app", env=user.env | desktop.env, stdout=subprocess.DEVNULL)
    wait_until(lambda: running_port(user.context()), 60)
    assert "running already" in user.run("app", env=desktop.env | {"BROWSER": "true"}).stdout

    def menu():
        """Its corner, once it lists the session. With none, it is narrower."""
        desktop.run("xdotool", "mousemove", "16", "16", "click", "3", "sleep", "0.5")
        for window in desktop.run("xdotool", "search", "--onlyvisible", "--pid", str(app.pid)).split():
            box = dict(
                line.split("=")
                for line in desktop.run("xdotool", "getwindowgeometry", "--shell", window).split()
            )
            if int(box.get("WIDTH", 0)) > 200:
                return int(box["X"]), int(box["Y"])
        desktop.run("xdotool", "mousemove", "5", "470", "click", "1")
        return None

    x, y = wait_until(menu, 60)
    desktop.run(
        "xdotool", "mousemove", str(x + 50), str(y + 34), "mousemove", str(x + 60), str(y + 36), "click", "1"
    )
    wait_until(lambda: tmux.shown() == agent.id)
    wait_until(lambda: user.run("count").stdout == "0\n")
    app.terminate()
    assert app.wait(30) == 0
    assert running_port(user.context()) is None


def test_it_takes_over_when_the_service_stops(user, desktop):
    service = user.serve()
    app = user.start(*AAN, "app", env=user.env | desktop.env, stdout=subprocess.PIPE, text=True)
    assert "The icon is in" in app.stdout.readline()
    assert service.stop() == 0
    wait_until(lambda: running_port(user.context()), 60)
    app.terminate()
    app.communicate(timeout=30)
    assert running_port(user.context()) is None


def test_the_icon_has_the_count_and_titles_stay_text(user, choose):
    for name in ("a", "b", "c"):
        user.hook("claude", "PermissionRequest", name)
    assert user.run("count").stdout == "3\n"
    ctx = user.context()
    changes.observe(ctx, [Observation(1, "facts", "hook", "claude", "a", facts=Facts(title="<b>R&D</b>"))])
    shown = choose()
    assert (shown.counts, shown.tip) == ([3], "aan · Pending 3")
    assert shown.entries[0] == "Needs permission"
    assert shown.entries[1].startswith("<b>R&&D</b> — Claude Code · project · ")
    assert {"New session", "Open inbox"} <= set(shown.entries)


def test_marking_as_read_covers_the_listed_sessions_alone(user, choose):
    finish(ctx := user.context(), *(f"task {n:02}" for n in range(14)))
    assert "Show 2 more" in choose().entries
    assert choose("Mark these as read").tip == "aan · Pending 2"
    assert pending(ctx) == ["task 12", "task 13"]


def test_alerts_are_paused_and_resumed(user, choose):
    assert choose("Pause alerts", "Until I resume them").tip == "aan · Pending 0 · Alerts are paused"
    assert muting.paused_until(user.context())
    assert "Pause alerts" in choose("Resume alerts").entries
    assert muting.paused_until(user.context()) is None


def test_a_new_session_starts_in_a_recent_folder(user, tmux, choose):
    fake_program("codex", "touch started; exec sleep 600")
    (folder := user.home / "R&D").mkdir()
    agent = tmux.open_pane()
    user.hook("claude", "Stop", pid=agent.pid, env=agent.env, cwd=str(folder))
    assert user.run("count").stdout == "1\n"
    assert choose("New session", "Codex", "~/R&&D").warnings == []
    wait_until((folder / "started").exists)


def test_a_refusal_is_told_with_no_markup_in_it(user, choose):
    fake_program("codex", "exit 1")
    finish(user.context(), "one", project="/<img src=x>")
    assert choose("New session", "Codex", "/<img src=x>").warnings == ["/‹img src=x> does not exist."]


def test_without_the_extra_it_prints_the_install_command(user):
    hidden = "import sys; sys.modules['PySide6'] = None; from aan.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", hidden, "app"], env=user.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install PySide6-Essentials" in done.stderr

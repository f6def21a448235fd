"""Each way of getting aan, outside the checkout and in an empty home. These download packages."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from aan import __version__
from aan.service.main import running_port
from tests.release.libpython import python_for_bundles
from tests.support.outside import need, wait_until

pytestmark = pytest.mark.release

ROOT = Path(__file__).resolve().parents[2]
THIS = Path(sys._base_executable).resolve()
DOWNLOADS = {
    name: value
    for name, value in os.environ.items()
    if re.fullmatch(r"(?i)(PIP|UV|SSL_CERT)_\w+|REQUESTS_CA_BUNDLE|(https?|no)_proxy", name)
}
"""How this machine reaches its package index. Only installers get these."""


def run(*command, env, cwd=None, input=""):
    options = {"capture_output": True, "text": True, "timeout": 1200, "cwd": cwd or env["HOME"]}
    done = subprocess.run(list(map(str, command)), env=env, input=input, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    """Holds what the tests share: pip's cache, and the things that have been built."""
    return tmp_path_factory.mktemp("shelf")


@pytest.fixture
def online(user, shelf):
    need("git")
    return user.env | DOWNLOADS | {"PIP_CACHE_DIR": str(shelf / "cache")}


@pytest.fixture
def built(shelf, online):
    def build(target, pattern, python=sys.executable):
        if not list(shelf.glob(pattern)):
            run(python, ROOT / "packaging/make.py", "--into", shelf, target, env=online)
        return next(shelf.glob(pattern))

    return build


@pytest.fixture
def newcomer(user, system_programs):
    """Has used Claude Code. The environment of the tests is not on their PATH."""
    (user.home / ".claude").mkdir()
    user.configure("port = 0")
    folder = user.home.parent / "bin"
    (folder / "python3").symlink_to(THIS)
    return user.env | {"PATH": f"{folder}:{system_programs}"}


def start(user, *command, env, answer="", cwd=None):
    """Start a command that ends up serving. Returns the process and a reader of its output."""
    log = user.home.parent / "output"
    with log.open("wb") as file:
        process = user.start(
            *map(str, command), env=env, cwd=cwd or user.home, stdin=subprocess.PIPE, stdout=file, stderr=file
        )
    with process.stdin:
        process.stdin.write(answer.encode())
    ctx = user.context()
    wait_until(lambda: process.poll() is not None or running_port(ctx), 600, log.read_text)
    assert process.poll() is None, log.read_text()
    return process, log.read_text


def ask_permission(user, pane, **variables):
    """Run the line that is in Claude's settings, as the agent in this pane would."""
    hooks = json.loads((user.home / ".claude/settings.json").read_text())["hooks"]
    line = hooks["PermissionRequest"][0]["hooks"][0]["command"]
    payload = {"hook_event_name": "PermissionRequest", "session_id": "s", "cwd": "/p", "tool_name": "Bash"}
    env = user.env | pane.env | variables | {"CLAUDE_PID": str(pane.pid)}
    run("sh", "-c", line, env=env, input=json.dumps(payload))


def main_job(user, tmux, aan, env, output):
    pane = tmux.open_pane()
    wait_until(lambda: "Inbox: http://127.0.0.1:" in output(), describe=output)
    ask_permission(user, pane)
    wait_until(lambda: "Claude Code: Needs permission" in output(), describe=output)
    with urllib.request.urlopen(re.search(r"Inbox: (\S+)", output())[1]) as page:
        assert b"<title>" in page.read()
    assert json.loads(run(*aan, "next", "--json", env=env))["outcome"] == "focused"
    assert (tmux.shown(), run(*aan, "count", env=env)) == (pane.id, "0\n")
    run(*aan, "doctor", env=env)
    assert "Traceback" not in output()


def tour(aan, env):
    assert run(*aan, "--version", env=env) == f"aan {__version__}\n"
    shown = run(*aan, "demo", env=env)
    assert "$ aan report" in shown and re.search(r"\$\d+\.\d\d", shown), shown


def test_the_readmes_first_command_works_word_for_word(user, tmux, online, newcomer):
    clone = user.home / "aan"
    run("git", "clone", "--quiet", ROOT, clone, env=online)
    line = re.search(r"(?m)^python3 -m venv .*aan up$", (clone / "README.md").read_text("utf-8"))[0]
    _, output = start(user, "bash", "-c", line, env=online | newcomer, answer="y\n", cwd=clone)
    main_job(user, tmux, [clone / ".venv/bin/aan"], newcomer, output)
    assert run("git", "status", "--porcelain", env=online, cwd=clone) == ""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_does_the_main_job(user, tmux, online, newcomer, built, source):
    folder = user.home / "environment"
    run(THIS, "-m", "venv", folder, env=online)
    package = built("wheel", "*.whl") if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(folder / "bin/pip", "install", "-q", "-c", ROOT / "constraints.txt", package, env=online)
    aan = [folder / "bin/aan"]
    service, output = start(user, *aan, "up", "--yes", "--no-open", env=newcomer)
    main_job(user, tmux, aan, newcomer, output)
    tour(aan, newcomer)
    service.terminate()
    assert service.wait(30) == 0


@pytest.mark.parametrize("tool", [["pipx"], ["uv", "tool"]], ids=["pipx", "uv"])
def test_a_lasting_install_and_its_uninstall_leave_the_agent_as_it_was(user, online, newcomer, tool):
    settings = user.home / ".claude/settings.json"
    settings.write_text('{\n  "model": "opus"\n}\n')
    env = online | newcomer | {"UV_PYTHON_DOWNLOADS": "never"}
    installer, aan = [sys.executable, "-m", *tool], user.home / ".local/bin/aan"
    run(*installer, "install", f"git+{ROOT.as_uri()}", env=env)
    run(aan, "setup", env=newcomer)
    first = settings.read_text()
    assert "PermissionRequest" in first

    run(*installer, "install", "--force", ".", env=env, cwd=ROOT)
    run(aan, "setup", env=newcomer)
    assert settings.read_text() == first

    run(aan, "setup", "--remove", env=newcomer)
    run(*installer, "uninstall", "agent-attention-notifier", env=env)
    assert settings.read_text() == '{\n  "model": "opus"\n}\n'
    assert not aan.exists()
    left = {str(path.relative_to(user.home)) for path in user.home.rglob("aan") if ".cache" not in path.parts}
    assert left == {".local/state/aan", ".config/aan"}


def test_the_single_file_gives_the_tour_and_does_the_main_job(user, tmux, newcomer, built):
    aan = ["python3", shutil.copy(built("pyz", "aan.pyz"), user.home)]
    tour(aan, newcomer)
    _, output = start(user, *aan, "up", "--yes", "--no-open", env=newcomer)
    main_job(user, tmux, aan, newcomer, output)


def test_the_bundle_opens_as_a_tray_whose_banner_jumps(user, tmux, dunst, newcomer, built, shelf, online):
    need("trayer", "objdump")
    python, variables = python_for_bundles(shelf, online)
    shutil.unpack_archive(built("app", "aan-linux-*.tar.gz", python), user.home)
    aan, env = [user.home / "aan/aan"], newcomer | dunst.env | variables
    tour(aan, env)
    run(*aan, "setup", env=env)
    user.start("trayer", env=env)
    app, output = start(user, *aan, env=env)
    dunst.wait_for(1)  # the test notice
    dunst.run("dunstctl", "close-all")

    pane = tmux.open_pane()
    ask_permission(user, pane, **variables)
    assert dunst.wait_for(2)[1].title == "Claude Code: Needs permission (Bash)"
    dunst.click()
    wait_until(lambda: tmux.shown() == pane.id, describe=output)
    run(*aan, "doctor", env=env)
    app.terminate()
    assert app.wait(30) == 0

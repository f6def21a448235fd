"""Keeps every test away from this machine's home, environment, agents and tmux server."""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.outside import AGENT_PROGRAMS
from tests.support.user import User

pytest_plugins = ["tests.support.desktop", "tests.support.tmux"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")

_WINDOWS_NEEDS = ("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "COMPUTERNAME")


@pytest.fixture(scope="session", autouse=True)
def ordinary_signals():
    """Under `nohup` or `&`, children would inherit ignored signals. One with a handler is reset for them."""
    for number in (getattr(signal, name, None) for name in ("SIGHUP", "SIGINT", "SIGQUIT")):
        if number and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def system_programs(tmp_path_factory):
    """A folder of links to the system's programs, less any real agent."""
    if sys.platform == "win32":
        return Path(os.environ["SYSTEMROOT"], "System32")
    folder = tmp_path_factory.mktemp("system")
    programs = {p.name: p for source in ("/bin", "/usr/bin") for p in Path(source).iterdir()}
    for name in programs.keys() - AGENT_PROGRAMS:
        (folder / name).symlink_to(programs[name])
    return folder


@pytest.fixture(autouse=True)
def home(system_programs):
    """A throwaway home and a clean environment. Its path is short, so that sockets fit in it."""
    root = Path(tempfile.mkdtemp(prefix="aan-", dir=None if sys.platform == "win32" else "/tmp")).resolve()
    for name in ("home", "bin", "tmp", "run"):
        (root / name).mkdir(0o700)
    real = dict(os.environ)
    os.environ.clear()
    os.environ.update(
        {name: real[name] for name in _WINDOWS_NEEDS if name in real},
        HOME=str(root / "home"),
        USERPROFILE=str(root / "home"),
        PATH=os.pathsep.join([str(root / "bin"), str(Path(sys.executable).parent), str(system_programs)]),
        LANG="C.UTF-8",
        TMPDIR=str(root / "tmp"),
        TMUX_TMPDIR=str(root / "tmp"),
        XDG_RUNTIME_DIR=str(root / "run"),
        DBUS_SYSTEM_BUS_ADDRESS=f"unix:path={root}/run/no-system-bus",
        PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring",
        AAN_SYSTEM_FOLDERS="",
        PYTEST_CURRENT_TEST=real.get("PYTEST_CURRENT_TEST", ""),
    )
    yield root / "home"
    os.environ.clear()
    os.environ.update(real)
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def user(home):
    """Runs aan as a person would, in the throwaway home."""
    with User(dict(os.environ)) as person:
        yield person

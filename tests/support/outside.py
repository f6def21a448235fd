"""Programs that tests need and Python does not bring."""

import os
import shutil
import time
from pathlib import Path

import pytest

AGENT_PROGRAMS = {"claude", "codex", "pi", "kimi", "opencode", "gemini", "agy", "zcode"}
IN_CI = os.environ.get("AAN_TEST_REQUIRE") == "1"
TOOLS = Path(os.environ.get("AAN_TEST_TOOLS", "/var/tmp/aan-test-tools"))
_REAL_PATH = os.pathsep.join([os.environ.get("PATH", ""), str(TOOLS / "bin"), "/usr/sbin", "/sbin"])


def missing(what):
    """Skip on a person's machine. Fail in CI, which installs everything."""
    (pytest.fail if IN_CI else pytest.skip)(f"needs {what}")


def need(*names):
    """Put these programs on the test's PATH, and return the path of the first."""
    assert not AGENT_PROGRAMS & set(names), "real agents run only in the lab"
    paths = [shutil.which(name, path=_REAL_PATH) or missing(name) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not shutil.which(name):
            Path(os.environ["PATH"].split(os.pathsep)[0], name).symlink_to(path)
    return paths[0]


def fake_program(name, script):
    """Put a shell script on the test's PATH."""
    if os.name == "nt":
        pytest.skip("needs a POSIX shell")
    path = Path(os.environ["PATH"].split(os.pathsep)[0], name)
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def wait_until(condition, seconds=30, describe=lambda: ""):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s. {describe()}"
        time.sleep(0.03)
    return value

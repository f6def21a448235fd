"""The installed hook command, run through a shell as the agents run it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan import hook
from aan.agents.launcher import Launcher

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
STOP = json.dumps(
    {"hook_event_name": "Stop", "session_id": "s1", "cwd": "/项目"}, ensure_ascii=False
).encode()


@pytest.fixture
def fire(user):
    """Writes the whole payload, so a hook that does not read it all breaks the pipe and fails the test."""
    user.run("setup", "claude")
    command = json.loads((user.home / ".claude/settings.json").read_text())["hooks"]["Stop"][0]["hooks"][0][
        "command"
    ]

    def run(payload, before="", **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(before + command, shell=True, env=user.env | env, **pipes) as process:
            process.stdin.write(payload)
            assert (*process.communicate(), process.returncode) == (b"", b"", 0)

    return run


def spooled(user):
    return sorted(Path(user.context().paths.spool).glob("[rd][er]a*/*"))


@pytest.mark.parametrize(
    "payload",
    [b"", b"{", b"[1]", b"\xff\xfe", b"[" * 100_000, b'{"a":"' + b"x" * 70_000_000],
    ids=["empty", "cut", "list", "binary", "deep", "past the limit"],
)
def test_a_bad_payload_disturbs_nothing_and_doctor_reports_it(user, fire, payload):
    fire(payload)
    fire(STOP)
    assert [row["state"] for row in user.sessions()] == ["finished"]
    assert "not a JSON object" in user.run("doctor", "--json").stdout


def test_a_50_mb_payload_still_gives_its_event(user, fire):
    fire(
        json.dumps(
            {
                "tool_input": {"content": "x" * 50_000_000},
                **json.loads(STOP),
                "hook_event_name": "PermissionRequest",
            }
        ).encode()
    )
    assert spooled(user)[0].stat().st_size < 1000
    assert user.sessions()[0]["state"] == "waiting"


def test_utf8_is_read_as_utf8_under_any_locale_and_with_a_byte_order_mark(user, fire):
    fire(b"\xef\xbb\xbf" + STOP + b"\r\n", LANG="en_US.ISO-8859-1", LC_ALL="C")
    assert user.sessions()[0]["project"] == "/项目"


def test_a_full_disk_leaves_no_half_file(user, fire):
    fire(STOP, before="ulimit -f 0; ")
    assert spooled(user) == []


@pytest.mark.parametrize(
    "gone", ["spool", "observers/aan_hook.py", "observers/aan_claude.py", "observers/python", ""]
)
def test_the_agent_sees_nothing_when_part_or_all_of_aan_is_deleted_and_doctor_says_so(user, fire, gone):
    path = Path(user.context().paths.state, gone)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    fire(b" " * 2_000_000 + STOP)
    assert spooled(user) == []
    if gone != "spool":  # any command makes that again
        assert "did not reach the spool" in user.run("doctor", "--json", status=1).stdout
    user.run("setup", "claude")
    assert "The hook works" in user.run("doctor", "--json").stdout


def test_secrets_in_the_environment_are_left_there(user, fire):
    fire(STOP, CLAUDE_CODE_MESSAGING_TOKEN="hush", ANTHROPIC_API_KEY="hush", TMUX_PANE="%4")
    event = json.loads(spooled(user)[0].read_text())
    assert (event["env"], event["pid"]) == ({"TMUX_PANE": "%4"}, os.getpid())


def test_the_spool_keeps_only_its_newest_events(user, monkeypatch):
    paths = user.context().paths
    paths.create()
    monkeypatch.setattr(hook, "MAX_SPOOL", 10)
    for tick in range(1, 252):
        hook.leave(paths.spool, "claude", tick * 1000, 0, {}, {})
    assert [json.loads(path.read_text())["at"] for path in spooled(user)] == [
        n / 1e6 for n in range(242, 252)
    ]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from("abc"), _JSON))
def test_a_digest_ignores_the_order_of_keys_and_only_allow_listed_fields_are_kept(payload):
    fields = [
        hook.summarise(json.dumps(payload, sort_keys=order).encode(), ("a", "a.b"), ("c",), ())
        for order in (True, False)
    ]
    assert fields[0] == fields[1]
    assert fields[0].keys() <= {"a", "a.b", "#c"}


def test_windows_paths_with_spaces_are_quoted_for_each_shell():
    launcher = Launcher(r"C:\Users\A B\python.exe", r"C:\Users\O'B\aan_claude.py", "", windows=True)
    assert launcher.command("sh").startswith(
        """'C:/Users/A B/python.exe' -I -S 'C:/Users/O'"'"'B/aan_claude.py' >"""
    )
    assert launcher.command("cmd").startswith(
        r"""call "C:\Users\A B\python.exe" -I -S "C:\Users\O'B\aan_claude.py" >"""
    )
    assert r"& 'C:\Users\A B\python.exe' -I -S 'C:\Users\O''B\aan_claude.py' *>" in launcher.command(
        "powershell"
    )

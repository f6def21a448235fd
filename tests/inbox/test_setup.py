import json
import os
import stat
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan.agents import jsonpatch
from aan.inbox import setup
from tests.support.outside import fake_program

THEIRS = {"type": "command", "command": "say done"}
SETTINGS = {"env": {"NAME": "é中", "KEY": "hush"}, "hooks": {"Stop": [{"hooks": [THEIRS]}]}, "model": "opus"}
FILES = pytest.mark.parametrize(
    ("agent", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def tree(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@FILES
@pytest.mark.parametrize(("indent", "newline", "mark"), [(2, "\n", ""), ("\t", "\r\n", "\ufeff")])
def test_setup_keeps_the_persons_settings_and_remove_restores_every_byte(
    user, agent, file, indent, newline, mark
):
    before = (
        (mark + json.dumps(SETTINGS, indent=indent, ensure_ascii=False) + "\n")
        .replace("\n", newline)
        .encode()
    )
    path = write(user.home / file, before)
    user.run("setup", agent)
    once, written = path.read_bytes(), path.stat().st_mtime_ns
    after = json.loads(once)
    assert (after["env"], after["hooks"]["Stop"][0]) == (SETTINGS["env"], {"hooks": [THEIRS]})
    assert len(after["hooks"]["Stop"]) == 2
    user.run("setup", agent)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (once, written)
    user.run("setup", "--remove")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        '{"env":{"KEY":"hush"},"n":1.50e3}',
        '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"hush"}]}]}}\n',
        '{\n  "allow": ["a", "b"],\n\n  "name" : "\\u00e9\\/",\n  "key": "hush"\n}\n\n',
        '{\r\n    "hooks":  {\r\n                  "Stop":  [{"hooks": ["hush"]}]\r\n              }\r\n}',
    ],
    ids=["minified", "minified hooks", "by hand", "PowerShell"],
)
def test_any_layout_is_kept_and_a_dry_run_shows_nothing_of_the_persons(user, text):
    path = write(user.home / ".claude/settings.json", text.encode())
    shown = user.run("setup", "--dry-run").stdout
    assert "PermissionRequest" in shown and "hush" not in shown
    user.run("setup")
    assert "PermissionRequest" in json.loads(path.read_bytes())["hooks"]
    user.run("setup", "--remove")
    assert path.read_bytes() == text.encode()


_WORDS = st.sampled_from(["a", "b", ", ]", '"}', "中"])
_VALUES = st.recursive(_WORDS, lambda inner: st.lists(inner) | st.dictionaries(_WORDS, inner), max_leaves=8)


@given(_VALUES, _VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_a_patched_text_holds_the_new_document(old, new, indent):
    assert json.loads(jsonpatch.patch(json.dumps(old, indent=indent), new)) == new


def test_what_an_agent_writes_while_the_person_reads_the_plan_is_kept(user):
    path, ctx = write(user.home / ".claude/settings.json", {}), user.context()
    steps = setup.plan(ctx, ["claude"])
    write(path, {"model": "opus"})
    setup.apply(ctx, steps)
    assert list(json.loads(path.read_text())) == ["model", "hooks"]


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("agy", ".gemini/config/hooks.json", '{"aan": true}'),
        ("agy", ".gemini/antigravity-cli/settings.json", '{"statusLine": "off"}'),
        ("agy", ".gemini/antigravity-cli/settings.json", '{"statusLine": {"command": ["sh", "line.sh"]}}'),
        ("gemini", ".gemini/settings.json", '{"hooksConfig": {"disabled": true}}'),
        ("codex", ".codex/config.toml", "features = true\nhooks = 1"),
        ("codex", ".codex/config.toml", "# \xe9"),
        ("claude", ".claude/settings.json/file", ""),
    ],
)
def test_a_setting_of_an_unexpected_shape_gives_a_message(user, agent, file, text):
    write(user.home / file, text.encode("latin-1"))
    for words in (["setup", agent], ["doctor"], ["setup", "--remove"]):
        done = user.run(*words, status=None)
        assert done.stdout and "Traceback" not in done.stderr and "Errno" not in done.stderr


def test_an_ignored_agent_gets_no_observer(user):
    user.configure('ignore_agents = ["claude"]')
    for name in (".claude", ".codex"):
        (user.home / name).mkdir()
    assert [step["agent"] for step in user.json("setup")["agents"]] == ["codex"]


@POSIX
def test_the_hook_is_renewed_after_an_upgrade_of_python(user):
    user.run("setup", "claude")
    ctx = user.context()
    link = Path(setup.launcher(ctx, "claude").python)
    link.unlink()
    link.symlink_to("/gone/python3.11")
    assert "did not reach the spool" in user.run("doctor", "--json", status=1).stdout
    user.serve()
    user.run("doctor")


@FILES
def test_a_file_that_setup_made_is_deleted_again(user, agent, file):
    user.run("setup", agent)
    assert (user.home / file).exists()
    user.run("setup", agent, "--remove")
    assert not (user.home / file).exists()


@POSIX
def test_a_link_into_dotfiles_stays_a_link_with_its_mode(user):
    target = write(user.home / "dotfiles/claude.json", SETTINGS)
    target.chmod(0o664)
    link = user.home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to("../dotfiles/claude.json")
    user.run("setup", "claude")
    assert link.is_symlink()
    assert "aan_claude.py" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o664


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1,\n  oops\n}', "line 3"),
        (b'{\n  // mine\n  "a": 1\n}', "line 2: it is not valid JSON (it allows no comment)"),
        (b'{"a": [1,]}', "no comma before a closing bracket"),
        (b"[]", "JSON object"),
        (b'{"hooks": []}', "not an object"),
        (b'{"hooks": {"Stop": {}}}', "not a list"),
        (b'{"a": 1, "a": 2}', "twice"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_the_other_agent_is_set_up(user, content, cause):
    path = write(user.home / ".claude/settings.json", content)
    error = user.run("setup", "claude", "codex", status=1).stderr
    assert str(path) in error
    assert cause in error
    assert path.read_bytes() == content
    assert (user.home / ".codex/hooks.json").exists()


def test_a_dry_run_shows_the_change_but_no_neighbouring_secret_and_writes_nothing(user):
    write(user.home / ".claude/settings.json", json.dumps(SETTINGS, indent=2, ensure_ascii=False).encode())
    before = tree(user.home)
    shown = user.run("setup", "--dry-run").stdout
    assert "PermissionRequest" in shown
    assert "hush" not in shown
    assert tree(user.home) == before


@pytest.mark.parametrize(
    ("version", "known", "unknown"),
    [
        ("2.1.358", "Interrupt", "WorktreeCreate"),
        ("2.1.284", "PostToolBatch", "Interrupt"),
        ("2.0.1", "Stop", "PermissionRequest"),
    ],
)
def test_only_events_that_the_installed_claude_knows_are_added(user, version, known, unknown):
    fake_program("claude", f"echo '{version} (Claude Code)'")
    user.run("setup")
    events = json.loads((user.home / ".claude/settings.json").read_text())["hooks"]
    assert known in events
    assert unknown not in events


def test_moved_folders_are_honoured_and_remembered_for_a_service_without_a_shell(user):
    moved = {"CLAUDE_CONFIG_DIR": str(user.home / "c"), "CODEX_HOME": str(user.home / "x")}
    user.run("setup", "claude", "codex", env=moved | {"AAN_SMTP_PASSWORD": "hush"})
    assert not (user.home / ".claude").exists()
    assert b"hush" not in b"".join(tree(user.home).values())
    assert (user.home / "c/settings.json").exists()
    user.run("setup", "--remove")
    assert not (user.home / "x/hooks.json").exists()


def test_codex_trust_is_asked_of_the_person_and_never_written(user):
    config = write(user.home / ".codex/config.toml", b"# mine\nmodel = 'x'\n")
    assert "Hooks need review" in " ".join(user.run("setup").stdout.split())
    assert config.read_bytes() == b"# mine\nmodel = 'x'\n"
    errors = [check for check in user.json("doctor", status=1)["checks"] if check["level"] == "error"]
    assert [check["name"] for check in errors] == ["codex trust"]


def test_a_moved_state_folder_updates_our_group_in_its_place(user):
    path = user.home / ".codex/hooks.json"
    user.run("setup", "codex")
    document = json.loads(path.read_text())
    document["hooks"]["Stop"].append({"hooks": [THEIRS]})
    write(path, document)
    user.run("setup", "codex", env={"AAN_DB": str(user.home / "other.db")})
    ours, theirs = json.loads(path.read_text())["hooks"]["Stop"]
    assert "other.db.d" in ours["hooks"][0]["command"]
    assert theirs == {"hooks": [THEIRS]}


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_observer_that_was_removed_stays_removed_when_aan_starts(user, by_hand):
    user.run("setup", "claude")
    write(user.home / ".claude/settings.json", {}) if by_hand else user.run("setup", "claude", "--remove")
    (user.home / ".codex").mkdir()
    service = user.serve("up", "--yes", "--no-open")
    assert service.stop() == 0 or os.name == "nt"
    assert b"aan_claude" not in b"".join(tree(user.home / ".claude").values())
    assert "aan_codex" in (user.home / ".codex/hooks.json").read_text()


def test_up_changes_nothing_without_an_answer(user):
    (user.home / ".claude").mkdir()
    assert "--yes" in user.run("up", status=1).stderr
    assert tree(user.home / ".claude") == {}


@POSIX
def test_state_is_private_and_a_home_with_odd_characters_works(user):
    home = user.home / "it's a $HOME é"
    env = {"HOME": str(home)}
    user.run("setup", "claude", env=env)
    assert "The hook works" in user.run("doctor", "--json", env=env).stdout
    state = Path(user.context().paths.state.replace(str(user.home), str(home)))
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    assert stat.S_IMODE((state / "state.db").stat().st_mode) == 0o600

"""What setup writes for Pi, Kimi, OpenCode and Gemini, and that removal undoes exactly that."""

import json
import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aan import agents
from aan.agents import jsonc
from aan.agents.launcher import Launcher
from aan.inbox import setup
from tests.support.outside import fake_program

NAMES = ["pi", "kimi", "opencode", "gemini"]
KIMI = """\
# my settings
default_model = "k"   # the usual one

[[hooks]]  # mine
event = "Stop"
command = 'say "done"'

[providers.k]
type = "kimi"
# the end
"""
TUI = """\
// my terminal
{
\t"theme": "a // b", /* "plugin": [] */
\t"plugin": [ // mine
\t\t"one", ["two", {"plugin": []}],
\t],
}
"""


def run(user, name, remove=False):
    ctx = user.context()
    (step,) = setup.apply(ctx, setup.plan(ctx, [name], remove))
    return step


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write(user, name, file, text):
    path = agents.get(name).folder(user.env) / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def faults(user, name):
    return [(check.level, check.finding) for check in setup.checks(user.context(), name)]


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        *[(name, "other", "") for name in NAMES],
        ("pi", "extensions/mine.js", "export default () => {}"),
        ("gemini", "extensions/mine/gemini-extension.json", "{}"),
        ("kimi", "config.toml", KIMI),
        ("kimi", "config.toml", KIMI.rstrip()),
        ("kimi", "config.toml", "\ufeff" + KIMI.replace("\n", "\r\n")),
        ("kimi", "config.toml", KIMI.replace("\n", "\r\n").rstrip()),
        ("kimi", "config.toml", ""),
        ("kimi", "config.toml", "hooks = []  # none yet\n[a]\n"),
        ("kimi", "config.toml", 'hooks = [{ event = "Stop", command = "true" }]\n'),
        ("opencode", "tui.jsonc", TUI),
        ("opencode", "tui.json", "\ufeff" + TUI.replace("\n", "\r\n")),
        ("opencode", "tui.json", '{\n  "theme": "dark"\n}\n'),
        ("opencode", "tui.json", '{"plugin": []}'),
        ("opencode", "tui.json", "{}"),
    ],
)
def test_setup_twice_changes_things_once_and_removal_undoes_it_exactly(user, name, file, text):
    write(user, name, file, text)
    folder = agents.get(name).folder(user.env)
    before = snapshot(folder)
    step = run(user, name)
    assert step.edits and not step.error
    assert run(user, name).edits == []
    assert faults(user, name) == []
    assert not run(user, name, remove=True).error
    assert snapshot(folder) == before
    assert name not in [step.agent for step in setup.plan_start(user.context())]


@pytest.mark.parametrize(
    ("name", "file", "text", "cause"),
    [
        ("kimi", "config.toml", "a = 1\nb = = 2\n", "line 2"),
        ("kimi", "config.toml", "[hooks]\nStop = 1\n", "not a list of tables"),
        ("opencode", "tui.json", '{\n/* a\nb */ "theme" 1}', "line 3"),
        ("opencode", "tui.json", '{"plugin": "one"}', "not a list"),
        ("opencode", "tui.json", "[]", "JSON object"),
        ("pi", "extensions/aan.js", "// mine", "did not write"),
        ("gemini", "extensions/aan/gemini-extension.json", '{"name": "aan"}', "did not write"),
    ],
)
def test_a_file_that_is_broken_or_someone_elses_is_refused_and_kept(user, name, file, text, cause):
    path = write(user, name, file, text)
    before = snapshot(agents.get(name).folder(user.env))
    error = run(user, name).error
    assert str(path) in error and cause in error
    run(user, name, remove=True)
    assert snapshot(agents.get(name).folder(user.env)) == before


@pytest.mark.parametrize(
    ("name", "variable", "written"),
    [
        ("pi", "PI_CODING_AGENT_DIR", "extensions/aan.js"),
        ("kimi", "KIMI_CODE_HOME", "config.toml"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/tui.jsonc"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/extensions/aan/hooks/hooks.json"),
    ],
)
def test_the_agents_folder_variable_is_honoured(user, name, variable, written):
    user.env[variable] = str(user.home / "else where")
    run(user, name)
    assert (user.home / "else where" / written).is_file()


def test_kimi_keeps_the_persons_hooks_and_what_they_add_after_ours(user):
    path = write(user, "kimi", "config.toml", KIMI)
    run(user, "kimi")
    assert path.read_text().startswith(KIMI)
    later = '# added later\n\n[[hooks]]\nevent = "Interrupt"\ncommand = "true"\n'
    path.write_text(path.read_text() + later)
    assert run(user, "kimi").edits == []
    run(user, "kimi", remove=True)
    assert path.read_text() == KIMI + later


@pytest.mark.parametrize(("version", "asks"), [("2.11.1", True), ("0.4.0", False)])
def test_kimi_gets_only_the_events_that_its_version_knows(user, version, asks):
    fake_program("kimi", f"echo {version}")
    path = write(user, "kimi", "config.toml", "")
    run(user, "kimi")
    events = {hook["event"] for hook in tomllib.loads(path.read_text())["hooks"]}
    assert "Stop" in events and ("PermissionRequest" in events) == asks


@pytest.mark.parametrize(
    ("name", "file", "text", "level"),
    [
        ("kimi", "config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "x"\nasync = true\n', "error"),
        ("kimi", "config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "x"\ntimeout = "10"\n', "error"),
        ("kimi", "config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "x"\ntimeout = 5000\n', "error"),
        ("kimi", "config.toml", '[[hooks]]\nevent = "Stop"\n', "error"),
        ("kimi", "config.toml", '[[hooks]]\nevent = "Stopp"\ncommand = "x"\n', "warning"),
        ("opencode", "tui.json", '{"plugin_enabled": {"aan": false}}', "error"),
        ("gemini", "settings.json", '{"hooksConfig": {"enabled": false}} // off', "error"),
        ("gemini", "extensions/extension-enablement.json", '{"aan": {"overrides": ["!/*"]}}', "error"),
    ],
)
def test_a_setting_that_silences_the_observer_is_reported(user, name, file, text, level):
    write(user, name, file, text)
    run(user, name)
    assert [found for found, _ in faults(user, name)] == [level]


def test_on_windows_each_command_is_quoted_for_the_agents_shell(user):
    python, folder = r"C:\Users\A B\python.exe", r"C:\Users\O'Neil 张\aan"

    def written(name):
        launcher = Launcher(python, rf"{folder}\aan_{name}.py", rf"{folder}\spool", windows=True)
        return agents.get(name).observer.plan(user.env, launcher)[-1].text

    assert tomllib.loads(written("kimi"))["hooks"][0]["command"].startswith(
        rf'call "{python}" -I -S "{folder}\aan_kimi.py"'
    )
    command = json.loads(written("gemini"))["hooks"]["AfterAgent"][0]["hooks"][0]["command"]
    assert rf"& '{python}' -I -S 'C:\Users\O''Neil 张\aan\aan_gemini.py'" in command
    options = written("pi").splitlines()[1].removeprefix("const AAN = ").removesuffix(";")
    assert json.loads(options)["spool"] == rf"{folder}\spool"


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_linked_settings_file_stays_a_link(user):
    target = user.home / "dotfiles.json"
    target.write_text(TUI)
    target.chmod(0o640)
    link = write(user, "opencode", "other", "").with_name("tui.json")
    link.symlink_to(target)
    run(user, "opencode")
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert jsonc.loads(target.read_text())["plugin"][:2] == ["./aan-tui.js", "one"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"plugin": ["a", "ours"]}', ["a"]),
        ('{"plugin": [\n  "a",\n  "ours", // b\n  "b"\n]}', ["a", "b"]),
        ('{"a": 1, "plugin": [ "ours" ]}', []),
    ],
)
def test_an_entry_that_the_person_has_moved_is_still_removed(text, left):
    assert jsonc.loads(jsonc.remove(text, "plugin", "ours"))["plugin"] == left


_GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' /* ] "plugin": [ */ ', ' // }, "\n'])
_WORDS = st.sampled_from(["plugin", "a // b", "/* ,]", 'q"', "[", "中"])
_VALUES = st.recursive(_WORDS, lambda inner: st.lists(inner) | st.dictionaries(_WORDS, inner), max_leaves=5)


@given(st.dictionaries(_WORDS, st.lists(_VALUES, max_size=3)), _GAPS, _GAPS)
def test_any_document_gains_the_entry_and_is_restored_byte_for_byte(document, gap, other):
    text = gap + json.dumps(document, separators=(f",{other}", f":{gap}")) + other
    added = jsonc.add(text, "plugin", "ours")
    assert jsonc.loads(added) == {**document, "plugin": ["ours", *document.get("plugin", [])]}
    assert jsonc.remove(added, "plugin", "ours") == text


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "theme": "mine"\n}\n',
        '// top\r\n{\r\n\t"a": 1, /* x */\r\n\t"b": [2] // last\r\n}\r\n',
        '{\n  // why\n  "a": 1\n}',
        TUI,
    ],
)
def test_geminis_hooks_move_to_its_settings_after_an_upgrade(user, text):
    path = write(user, "gemini", "settings.json", text)
    before, extension = snapshot(path.parent), path.parent / "extensions/aan"
    fake_program("gemini", "echo 0.72.0")
    run(user, "gemini")
    assert extension.exists() and path.read_bytes() == before[path]

    fake_program("gemini", "echo 0.74.1")
    run(user, "gemini")
    assert not extension.exists() and "Notification" in jsonc.loads(path.read_text())["hooks"]
    moved = snapshot(path.parent)
    fake_program("gemini", "exit 1")
    run(user, "gemini")
    assert snapshot(path.parent) == moved

    run(user, "gemini", remove=True)
    assert path.read_bytes() == before[path]

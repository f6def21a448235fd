import sys
from pathlib import Path

import platformdirs
import pytest

from aan.errors import AanError
from aan.system import config

TEXT = '# mine\ntitles = false  # why\nescalate_after = "5m"\n\n[environment]\nA = "é"\n'


@pytest.fixture
def path(home):
    return home / "config.toml"


@pytest.mark.parametrize("saved", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.rstrip()])
def test_settings_read_the_same_however_they_were_saved_and_an_edit_keeps_comments(path, saved):
    path.write_bytes(saved.encode())
    config.update(str(path), {("channels",): ["desktop"], ("environment", "B"): "2"})
    settings = config.load(str(path))
    assert (settings.titles, settings.escalate_after, settings.channels) == (False, 300, ("desktop",))
    assert settings.environment == {"A": "é", "B": "2"}
    assert "titles = false  # why" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"escalate_afer = 3", "The nearest is 'escalate_after'"),
        (b"[prices.x]\ninput = 1\noutput = 1\ncache_raed = 1", "The nearest is 'prices.*.cache_read'"),
        (b'escalate_after = "soon"', "escalate_after: 'soon' is not a duration"),
        (b'titles = "no"', "titles: Expected `bool`"),
        (b"titles = false\nport = ", "not valid TOML"),
        (b"quiet_hours = '22:00-07:00'", "It goes under [notices]"),
        (b"[environment]\ntitles = false", "Move it above the first [section]"),
        (b"[email]\npassword = 'x'", "Secrets stay out of this file"),
        (b'[email]\nca_file = "C:\\new"', "Put a Windows path in single quotes"),
        (b"escalate_after = 5m", "Put text and durations in quotes"),
        (b"titles = False", "in lower case"),
        (b"keep_sessions = 30", "Give an hour or more"),
        ("language = “en”".encode(), "curly quotes"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.encode("cp1252"), "line 6: this is not UTF-8"),
    ],
)
def test_a_bad_setting_is_reported_with_its_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(AanError) as refusal:
        config.load(str(path))
    assert cause in str(refusal.value)
    assert str(path) in str(refusal.value)


@pytest.mark.skipif(sys.platform == "win32", reason="platformdirs asks Windows, not the environment")
def test_the_folders_are_the_platforms_own(user):
    paths = user.context().paths
    assert Path(paths.state) == platformdirs.user_state_path("aan")
    assert Path(paths.config_folder) == platformdirs.user_config_path("aan")

"""The choice of language, and the catalogues."""

import ctypes
import plistlib
import shutil
import sys
from types import SimpleNamespace
from typing import get_args

import pytest

from aan.core.sessions import State
from aan.system import language, words
from scripts import catalogues


@pytest.mark.parametrize(
    ("setting", "env", "chosen"),
    [
        ("", {"LANG": "zh_CN.UTF-8"}, "zh_CN"),
        ("", {"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ("", {"LANG": "en_US.UTF-8", "LANGUAGE": "zh_CN:en"}, "zh_CN"),
        ("", {"LANG": "de_DE.UTF-8"}, "en"),
        ("en", {"LANG": "zh_CN.UTF-8"}, "en"),
        ("zh_CN", {}, "zh_CN"),
    ],
)
def test_the_setting_beats_the_locale(setting, env, chosen):
    assert language.choose(setting, env) == chosen


def test_macos_without_lang_follows_its_preferred_languages(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    path, env = home / "Library/Preferences/.GlobalPreferences.plist", {"HOME": str(home)}
    assert language.choose("", env) == "en"
    path.parent.mkdir(parents=True)
    path.write_bytes(plistlib.dumps({"AppleLanguages": ["zh-Hans-CN", "en-CN"]}, fmt=plistlib.FMT_BINARY))
    assert language.choose("", env) == "zh_CN"
    assert language.choose("", env | {"LANG": "en_US.UTF-8"}) == "en"
    path.write_bytes(b"bplist00 cut short")
    assert language.choose("", env) == "en"


@pytest.mark.parametrize(("identifier", "chosen"), [(0x0804, "zh_CN"), (0x1004, "zh_CN"), (0x0409, "en")])
def test_windows_without_lang_follows_its_display_language(monkeypatch, identifier, chosen):
    kernel32 = SimpleNamespace(GetUserDefaultUILanguage=lambda: identifier)
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel32), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert language.choose("", {}) == chosen


def test_every_state_has_a_word_and_an_open_request_says_more():
    assert set(words.states("en")) == set(get_args(State))
    assert words.status("zh_CN", "waiting", "permission") == "等待授权"
    assert words.status("en", "blocked", "something new") == "Blocked"
    assert words.status("en", "finished", "permission") == "Finished"
    assert (words.brief("en", 310), words.brief("zh_CN", 310)) == ("5m", "5 分钟")


def test_the_catalogue_is_current_and_complete():
    (path,) = catalogues.catalogues()
    catalogue = catalogues.updated(path)
    assert catalogues.faults(catalogue) == [], "translate these, then run: python -m scripts.catalogues"
    assert catalogues.is_current(path, catalogue), "run: python -m scripts.catalogues"


def test_new_text_a_lost_field_and_an_uncompiled_change_are_noticed(tmp_path):
    (real,) = catalogues.catalogues()
    path = shutil.copytree(real.parent, tmp_path / "locale") / real.name
    (tmp_path / "web/static").mkdir(parents=True)
    (tmp_path / "web/static/new.js").write_text('h("p", `${_("In a script")}`, _("Select {title}"));')
    (tmp_path / "new.py").write_text('_("In Python")')
    path.write_text(path.read_text("utf-8").replace('"选择 {title}"', '"选择 {name}"'), "utf-8")

    catalogue = catalogues.updated(path, tmp_path)

    assert not catalogues.is_current(path, catalogue)
    assert catalogues.faults(catalogue) == [
        "needs a translation: In Python",
        "needs a translation: In a script",
        "the translation has other fields or commands: Select {title}",
    ]
    catalogues.write(path, catalogue)
    assert catalogues.is_current(path, catalogues.updated(path, tmp_path))
    path.write_text(path.read_text("utf-8").replace("{name}", "{title}"), "utf-8")
    assert not catalogues.is_current(path, catalogues.updated(path, tmp_path))

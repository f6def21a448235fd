"""Chooses the language of the front ends and notices."""

import gettext
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
lazy import ctypes
lazy import plistlib

CATALOGUES = Path(__file__).parent.parent / "locale"
_WINDOWS_CHINESE = 0x04


def choose(setting: str, env: Mapping[str, str]) -> str:
    """`en` or `zh_CN`: from the `language` setting, else the locale, else the system's display language."""
    names = (setting, *(env.get(name, "") for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")))
    name = next(filter(None, names), "") or _display_language(env)
    return "zh_CN" if name.lower().startswith("zh") else "en"


@cache
def translations(language: str) -> gettext.NullTranslations:
    return gettext.translation("aan", CATALOGUES, [language], fallback=True)


def _display_language(env: Mapping[str, str]) -> str:
    """Windows sets no LANG, and macOS sets none for a program that launchd or the Dock starts."""
    if sys.platform == "win32":
        primary = ctypes.windll.kernel32.GetUserDefaultUILanguage() & 0x3FF
        return "zh" if primary == _WINDOWS_CHINESE else ""
    if sys.platform == "darwin":
        preferences = Path(env.get("HOME", ""), "Library", "Preferences", ".GlobalPreferences.plist")
        try:
            return str(plistlib.loads(preferences.read_bytes())["AppleLanguages"][0])
        except OSError, ValueError, LookupError:
            return ""
    return ""

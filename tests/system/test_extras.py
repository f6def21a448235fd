"""The hint for a missing extra works without a package index that has aan."""

import sys
import tomllib
from pathlib import Path

import pytest

from aan.errors import AanError
from aan.system import extras
from aan.system.shell import command_line


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("pipx_metadata.json", ["pipx", "inject", "home"]),
        ("pyvenv.cfg", ["uv", "pip", "install", "--python", sys.executable]),
        ("other", [sys.executable, "-m", "pip", "install"]),
    ],
)
def test_the_hint_suits_the_installer(home, monkeypatch, file, words):
    (home / file).write_text("home = /usr/bin\nuv = 0.9.0\n")
    monkeypatch.setattr(sys, "prefix", str(home))
    monkeypatch.setitem(sys.modules, "nats", None)
    with pytest.raises(AanError, match="NATS needs the `nats` extra") as refusal:
        extras.require("nats", "NATS")
    assert str(refusal.value).endswith(command_line([*words, "nats-py[nkeys]"]))


def test_the_hint_names_what_the_extra_holds():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    for extra, (_, package) in extras._EXTRAS.items():
        assert [line.partition(">")[0] for line in project["optional-dependencies"][extra]] == [package]

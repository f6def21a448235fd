"""Qt replaces `__import__` in the tray's process, which also runs the service."""

import subprocess
import sys

import pytest

RESOLVE = """
import importlib, pkgutil, PySide6.QtCore, aan
for found in pkgutil.walk_packages(aan.__path__, "aan."):
    if found.ispkg:
        package = importlib.import_module(found.name)
        for name in list(vars(package)):
            getattr(package, name)
"""


def test_every_package_can_resolve_its_lazy_imports_beside_qt():
    pytest.importorskip("PySide6")
    subprocess.run([sys.executable, "-c", RESOLVE], check=True)

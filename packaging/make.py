"""Builds what a release holds: python packaging/make.py [--into FOLDER] wheel|pyz|app..."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def python(*words):
    subprocess.run([sys.executable, "-m", *map(str, words)], check=True)


def wheel(into, _work):
    python("build", "--outdir", into, ROOT)


def pyz(into, _work):
    """It holds compiled libraries, so it suits the system and the Python version that built it."""
    options = [
        "--compressed",
        "--extend-pythonpath",
        "--python",
        "/usr/bin/env python3",
        "--console-script",
        "aan",
    ]
    python(
        "shiv",
        *options,
        "--output-file",
        into / "aan.pyz",
        "--quiet",
        "--constraint",
        ROOT / "constraints.txt",
        ROOT,
    )


def app(into, work):
    python(
        "PyInstaller",
        "--log-level",
        "WARN",
        "--distpath",
        work,
        "--workpath",
        work / "build",
        ROOT / "packaging/aan.spec",
    )
    name = into / f"aan-{platform.system().lower()}-{platform.machine().lower()}"
    if sys.platform == "darwin":
        volume = work / "volume"
        volume.mkdir()
        (work / "aan.app").rename(volume / "aan.app")
        (volume / "Applications").symlink_to("/Applications")
        subprocess.run(
            ["hdiutil", "create", "-volname", "aan", "-srcfolder", volume, "-ov", f"{name}.dmg"], check=True
        )
    else:
        shutil.make_archive(str(name), "zip" if sys.platform == "win32" else "gztar", work, "aan")


if __name__ == "__main__":
    targets = {target.__name__: target for target in (wheel, pyz, app)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=ROOT / "dist")
    parser.add_argument("targets", nargs="+", choices=targets)
    arguments = parser.parse_args()
    arguments.into.mkdir(parents=True, exist_ok=True)
    for chosen in arguments.targets:
        with tempfile.TemporaryDirectory() as folder:
            targets[chosen](arguments.into.resolve(), Path(folder))

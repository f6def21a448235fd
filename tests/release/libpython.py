"""A stand-in for the shared library that PyInstaller needs, where Python was built without one.

Such a Python's own program holds and exports the same code. The loader opens it as a library once it is no
longer marked as a program. A bundle that is made so is for tests alone.
"""

import shutil
import struct
import subprocess
import sys
import sysconfig
from pathlib import Path

from PyInstaller.depend.bindepend import get_python_library_path
from PyInstaller.exceptions import PythonLibraryNotFoundError

from tests.support.outside import need

DT_FLAGS_1, DF_1_NOW, DF_1_PIE = 0x6FFFFFFB, 1, 0x8000000


def python_for_bundles(folder, env):
    """A Python with this one's packages and a shared library, and the variables that its bundles need."""
    try:
        get_python_library_path()
    except PythonLibraryNotFoundError:
        return _stand_in(folder, env), {"LD_PRELOAD": str(_thread_storage(folder, env))}
    return sys.executable, {}


def _stand_in(folder, env):
    name = f"python{sysconfig.get_python_version()}"
    base = shutil.copytree(sys.base_prefix, folder / "python", symlinks=True)
    program = (base / "bin" / name).read_bytes()
    marked, unmarked = (struct.pack("<QQ", DT_FLAGS_1, flags) for flags in (DF_1_NOW | DF_1_PIE, DF_1_NOW))
    assert program.count(marked) == 1, "Use a Python with its shared library."
    (base / f"lib/lib{name}.so.1.0").write_bytes(program.replace(marked, unmarked))
    subprocess.run([base / "bin" / name, "-m", "venv", "--without-pip", folder / "venv"], env=env, check=True)
    packages = Path(folder, "venv/lib", name, "site-packages")
    packages.rmdir()
    packages.symlink_to(sysconfig.get_path("purelib"))
    return folder / "venv/bin/python"


def _thread_storage(folder, env):
    """A program takes the first thread-local variables for its own. Loaded first, this keeps them free."""
    need("gcc")
    command = ["gcc", "-x", "c", "-shared", "-fPIC", "-o", folder / "room.so", "-"]
    subprocess.run(command, input=b"__thread char room[1024];", env=env, check=True)
    return folder / "room.so"

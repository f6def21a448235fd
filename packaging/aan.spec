# PyInstaller's recipe for the tray app. `packaging/make.py app` runs it.
import sys

from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from aan import __version__

# These load their parts by name, which PyInstaller cannot follow.
BY_NAME = ("aan", "apprise", "desktop_notifier", "textual.widgets", "uvicorn")

analysis = Analysis(
    ["bundle.py"],
    hiddenimports=[module for package in BY_NAME for module in collect_submodules(package)],
    datas=[
        *collect_data_files("aan", include_py_files=True),
        *collect_data_files("apprise", include_py_files=True),
        *collect_data_files("desktop_notifier"),
        *copy_metadata("genai-prices"),
        *(copy_metadata("rubicon-objc") if sys.platform == "darwin" else ()),
    ],
    excludes=["tkinter", "mypy", "pytest", "hypothesis", "playwright", "setuptools"],
)
if sys.platform == "linux":
    # Of two libraries with one name, the first found is kept. A Python with its own OpenSSL needs that one.
    modules = [path for name, path, _ in analysis.binaries if "lib-dynload" in name]
    own = {name: path for module in modules for name, path in get_imports(module) if path}
    analysis.binaries = [
        (name, own.get(name, path) if kind == "BINARY" else path, kind)
        for name, path, kind in analysis.binaries
    ]
code = PYZ(analysis.pure)
programs = [EXE(code, analysis.scripts, exclude_binaries=True, name="aan", console=sys.platform != "darwin")]
if sys.platform == "win32":  # there, a program either has a console or does not
    programs.append(EXE(code, analysis.scripts, exclude_binaries=True, name="aan-tray", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="aan")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="aan.app",
        bundle_identifier="dev.aan.app",  # macOS gives banners and their clicks only to a bundle
        version=__version__,
        info_plist={
            "LSUIElement": True,
            "NSUserNotificationAlertStyle": "alert",
            "NSAppleEventsUsageDescription": "aan selects the terminal tab in which an agent waits for you.",
        },
    )

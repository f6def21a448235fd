"""The entry point of the app bundle, which has to stand in for Python too."""

import os
import runpy
import sys

if __name__ == "__main__":
    words = sys.argv[1:]
    while words[:1] in (["-I"], ["-S"], ["-P"]):
        words.pop(0)
    # The bundle's own libraries must not be loaded into tmux, ssh or the person's agents.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    if words[:1] == ["-m"]:  # aan starts a part of itself
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words[:1] == ["-c"]:
        sys.argv = ["-c", *words[2:]]
        exec(words[1], {"__name__": "__main__"})
    elif words and words[0].endswith(".py"):  # an agent's observer, or a new tab's starter
        sys.argv = words
        runpy.run_path(words[0], run_name="__main__")
    else:
        from aan.__main__ import main

        if not words and not (sys.stdout and sys.stdout.isatty()):  # opened from the desktop
            sys.argv.append("app")
        main()

"""Runs aan with its output in a log: `LOG [NAME=VALUE...] -- ARGUMENTS`.

launchd keeps no journal. Task Scheduler keeps none either, sets no variables, and `pythonw` has no streams.
"""

import os
import sys
lazy import runpy


def main() -> None:
    log, *words = sys.argv[1:]
    split = words.index("--")
    os.environ.update(dict(word.split("=", 1) for word in words[:split]))
    os.makedirs(os.path.dirname(log), 0o700, exist_ok=True)
    file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    sys.stdout = sys.stderr = os.fdopen(file, "a", buffering=1, encoding="utf-8")
    sys.argv = ["aan", *words[split + 1 :]]
    runpy.run_module("aan", run_name="__main__")


if __name__ == "__main__":
    main()

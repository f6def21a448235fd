"""The `aan` command. A status bar runs `aan count` all day, so that is answered before click is imported."""

import os
import sys


def _print_count() -> bool:
    """False if there is news to take in first, or anything else that the full command should handle."""
    import sqlite3
    import time

    from aan.inbox.freshness import is_fresh
    from aan.store import glance
    from aan.system.paths import Paths

    env = dict(os.environ)
    paths, now = Paths(env), time.time()
    try:
        db = glance.open_current(paths.database)
        if db is None:
            return False
        try:
            return is_fresh(db, paths, env, now) and os.write(1, b"%d\n" % glance.pending(db, now)) > 0
        finally:
            db.close()
    except sqlite3.Error, OSError:
        return False


def main() -> None:
    if sys.argv[1:] == ["count"] and _print_count():
        return
    import gc

    gc.disable()  # imports make next to no garbage, so looking through them, then and at exit, is wasted
    from aan.cli.main import run

    gc.freeze()
    gc.enable()
    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

"""`aan open` in a real tmux, and the check that an alert makes first: is the person looking?"""

import os
import shutil
import time
from pathlib import Path

from aan.inbox import jump, listing
from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed
from tests.support.tmux import Tmux
from tests.support.user import User


def main() -> None:
    with sandbox() as env, User(env) as user:
        for name in ("tmux", "bash", "sleep"):
            Path(env["PATH"].split(os.pathsep)[-1], name).symlink_to(shutil.which(name) or name)
        tmux = Tmux(env)
        try:
            tmux.open_shell()
            tmux.attach()
            panes = [tmux.open_pane() for _ in range(20)]
            user.hook("claude", "Stop", pid=panes[-1].pid, env=panes[-1].env)
            ctx = user.context()
            listing.refresh(ctx)
            session = listing.find(ctx, "s1")[0]

            def look() -> float:
                start = time.perf_counter()
                assert not jump.is_looking(ctx, session)
                return time.perf_counter() - start

            report("is the person looking? (another pane)", *beside_baseline(look, env, 60))
            report("aan open, 20 panes", *beside_baseline(lambda: timed([AAN, "open", "s1"], env), env, 20))
            assert tmux.shown() == panes[-1].id
        finally:
            tmux.close()


if __name__ == "__main__":
    main()

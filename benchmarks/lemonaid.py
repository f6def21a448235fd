"""The hook and the inbox beside lemonaid's: python -m benchmarks.lemonaid PATH_TO_LEMONAID"""

import json
import subprocess
import sys
from functools import partial

from benchmarks.harness import AAN, beside_baseline, report, sandbox, timed
from benchmarks.hook import installed, payload


def main(lemonaid: str) -> None:
    for name in ("aan", "lemonaid"):
        with sandbox() as env:
            hook = installed(env) if name == "aan" else ["/bin/sh", "-c", '"$0" claude notify', lemonaid]
            inbox = [AAN, "inbox", "--json"] if name == "aan" else [lemonaid, "inbox", "list", "--json"]
            report(
                f"{name}: a Stop hook", *beside_baseline(partial(timed, hook, env, payload("Stop")), env, 31)
            )
            found = json.loads(subprocess.run(inbox, env=env, capture_output=True, check=True).stdout)
            assert len(found["sessions"] if name == "aan" else found) == 1, found
            report(
                f"{name}: the inbox as JSON, one session",
                *beside_baseline(partial(timed, inbox, env), env, 31),
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

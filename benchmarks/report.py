"""`aan report` beside `ccusage daily --offline --json`, on 100 MB and on 1 GB of history.

python -m benchmarks.report [--runs N] [MEGABYTES...]

It needs the lab's ccusage, and room in the temporary folder for the history, which it then deletes.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from aan.system.paths import Paths
from benchmarks.harness import AAN, sandbox, timed
from benchmarks.history import History

REPORT = [AAN, "report", "--json"]
BUDGETS = {"first report": 1.0, "later report": 0.2, "later, with new lines": 0.2}


def ccusage() -> list[str]:
    """Its native program. The Node launcher around it would add its own time and memory."""
    lab = Path(os.environ.get("LAB_AGENTS", "/var/tmp/aan-lab-agents"))
    program = next(lab.glob("node_modules/@ccusage/ccusage-*/bin/ccusage"), None)
    if not program:
        sys.exit(f"There is no ccusage in {lab}. Run tests/lab/install.sh.")
    return [str(program), "daily", "--offline", "--json"]


def wall_and_cpu(command: Sequence[str], env: Mapping[str, str]) -> tuple[float, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return timed(command, env), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def memory(command: Sequence[str], env: Mapping[str, str]) -> float:
    """Megabytes: the sum of the peaks of all its processes, shared pages counted in each."""
    peaks: dict[int, int] = {}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(process.pid)
                for each in (root, *root.children(recursive=True)):
                    peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss)
            time.sleep(0.002)
    return sum(peaks.values()) / 1e6


def check(history: History, rival: Sequence[str], env: Mapping[str, str]) -> None:
    """Both must have read everything, or their times say nothing."""
    ours = json.loads(subprocess.check_output(REPORT, env=env))["totals"]
    theirs = json.loads(subprocess.check_output(rival, env=env))["totals"]
    assert {name: ours[name] for name in history.billed} == history.billed, (ours, history.billed)
    assert theirs["totalTokens"] == ours["input"] + ours["cache"] + ours["output"], (theirs, ours)


def measure(megabytes: int, runs: int) -> None:
    rival = ccusage()
    if shutil.disk_usage(tempfile.gettempdir()).free < 2 * megabytes * 10**6:
        sys.exit(f"{tempfile.gettempdir()} has too little room for {megabytes} MB of history.")
    with sandbox() as env:
        history = History(Path(env["HOME"]))
        history.grow(megabytes * 10**6)
        os.sync()  # or the first commit would wait for the history to reach the disk
        print(f"\n{megabytes:,} MB, {len(history.files):,} files, {history.billed['requests']:,} requests")
        check(history, rival, env)

        def forget() -> None:
            shutil.rmtree(Paths(env).state)

        cases: dict[str, tuple[Callable[[], None], Sequence[str]]] = {
            "ccusage": (lambda: None, rival),
            "first report": (forget, REPORT),
            "later report": (lambda: None, REPORT),
            "later, with new lines": (history.continue_a_session, REPORT),
        }
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
        for _ in range(runs):  # by turns, so that all meet the same noise
            for name, (prepare, command) in cases.items():
                prepare()
                times[name].append(wall_and_cpu(command, env))
        base: list[float] = []
        for name, (prepare, command) in cases.items():
            prepare()
            wall, cpu = map(statistics.median, zip(*times[name], strict=True))
            peak = memory(command, env)
            base = base or [wall, peak]
            budget = f"  budget {BUDGETS[name]:g} x" if name in BUDGETS and megabytes >= 1000 else ""
            print(
                f"{name:<22} {wall * 1000:6.0f} ms {wall / base[0]:5.2f} x   CPU {cpu * 1000:5.0f} ms"
                f"   {peak:4.0f} MB {peak / base[1]:5.2f} x{budget}",
                flush=True,
            )
        check(history, rival, env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[100, 1000])
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    for megabytes in arguments.megabytes:
        measure(megabytes, arguments.runs)


if __name__ == "__main__":
    main()

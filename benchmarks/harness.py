"""What the benchmarks share: a throwaway home, and timing beside a baseline in the same run."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

PYTHON = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
BASELINE = [PYTHON, "-I", "-S", "-c", "pass"]
"""P, the unit of every budget."""
AAN = str(Path(sys.executable).with_name("aan"))


@contextmanager
def sandbox() -> Iterator[dict[str, str]]:
    """The environment of a throwaway home. Its PATH holds no agent."""
    with tempfile.TemporaryDirectory(prefix="aan-bench-") as root:
        home, tools = Path(root, "home"), Path(root, "bin")
        home.mkdir()
        tools.mkdir()
        for name in ("sh", "cat", "true"):
            (tools / name).symlink_to(shutil.which(name) or name)
        yield {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}:{tools}",
            "LANG": "C.UTF-8",
            "TMPDIR": root,
            "TMUX_TMPDIR": root,
            "AAN_SYSTEM_FOLDERS": "",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={root}/no-system-bus",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }


def timed(command: Sequence[str], env: Mapping[str, str], stdin: bytes = b"") -> float:
    """Seconds for one run, which must succeed."""
    start = time.perf_counter()
    subprocess.run(command, env=env, input=stdin, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def baseline(env: Mapping[str, str], runs: int = 40) -> float:
    """The median of P, in seconds."""
    return statistics.median(timed(BASELINE, env) for _ in range(runs))


def beside_baseline(
    work: Callable[[], float], env: Mapping[str, str], runs: int
) -> tuple[list[float], float]:
    """The sorted times of `work` and the median of P, taken by turns so that both meet the same noise."""
    work()
    pairs = [(work(), timed(BASELINE, env)) for _ in range(runs)]
    return sorted(seconds for seconds, _ in pairs), statistics.median(p for _, p in pairs)


def report(name: str, times: Sequence[float], p: float, budget: float | None = None) -> None:
    median, slow = statistics.median(times), sorted(times)[int(len(times) * 0.95)]
    limit = f"  budget {budget:g} P" if budget else ""
    print(
        f"{name:<46} {median * 1000:8.1f} ms {median / p:6.2f} P  95th {slow / p:6.2f} P{limit}", flush=True
    )

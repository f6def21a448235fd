"""`python -m tests.live.accuracy [PYTEST OPTIONS]` runs the live scenarios and prints a Markdown table."""

import contextlib
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from aan import agents


class Tally:
    def __init__(self):
        self.totals = defaultdict(Counter)

    def pytest_runtest_logreport(self, report):
        if report.when != "call" and report.passed:
            return
        total = self.totals[report.nodeid.rpartition("[")[2].removesuffix("]")]
        total.update(runs=1, passed=report.passed)
        for kind, step in report.user_properties if report.when == "call" else ():
            if kind == "step":
                total.update(steps=1, **{key: step[key] for key in ("right", "due", "missed", "false")})

    def table(self):
        """A test that stops early scores fewer steps, so the tests that passed are counted too."""
        rows = [(agents.LABELS[name], self.totals[name]) for name in agents.LABELS if name in self.totals]
        rows.append(("All", sum(self.totals.values(), Counter())))
        lines = ["| Agent | Right states | Missed alerts | False alerts | Tests passed |", "|---" * 5 + "|"]
        lines += [
            f"| {label} | {t['right']:d} of {t['steps']} | {t['missed']} of {t['due']} | {t['false']} "
            f"| {t['passed']:d} of {t['runs']} |"
            for label, t in rows
        ]
        return "\n".join(lines)


def main(options):
    tally = Tally()
    with contextlib.redirect_stdout(sys.stderr):
        status = pytest.main(
            [str(Path(__file__).with_name("test_scenarios.py")), "-m", "live", *options], [tally]
        )
    print(tally.table())
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

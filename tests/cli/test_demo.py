import re
import subprocess
from pathlib import Path

import pytest

from aan.demo import sample
from aan.inbox import launch
from tests.support.outside import need


def test_the_tour_shows_each_part_and_leaves_the_home_as_it_was(user):
    user.hook("claude", "Stop", cwd="/private-project")
    before = sorted(user.home.rglob("*"))
    shown = user.run("demo").stdout
    for part in (
        "Migrate the orders table",
        "$ aan why",
        "$ aan ack",
        "$ aan report",
        "ignored as a duplicate",
    ):
        assert part in shown
    assert re.search(r"\$\d+\.\d\d", shown)
    assert "private-project" not in shown
    assert sorted(user.home.rglob("*")) == before
    assert not list(Path(user.env["TMPDIR"]).iterdir())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("aan re", {"remote", "replies", "report", "retry-dead"}), ("aan inbox --v", {"--view"})],
)
def test_bash_completes_commands_and_options(user, typed, offered):
    script = """
        eval "$(aan completion bash)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "$(complete -p aan | sed -E 's/.*-F ([^ ]+).*/\\1/')" aan
        echo "${COMPREPLY[@]}"
    """
    done = subprocess.run([need("bash"), "-c", script, "-", *typed.split()], capture_output=True, text=True)
    assert set(done.stdout.split()) == offered, done.stderr


def test_a_new_session_on_sample_data_starts_nothing(user):
    with sample.temporary(user.context()) as ctx:
        sample.fill(ctx)
        assert launch.new_session(ctx, "claude", ctx.paths.home).code == "demo"

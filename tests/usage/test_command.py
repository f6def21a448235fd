"""`aan report`, as people and their scripts see it."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from rich.cells import cell_len

from aan.cli.main import cli
from tests.support.spending import NOON, epoch, prompt, reply, transcript, write
from tests.support.user import AAN
from tests.usage import sample
from tests.usage.test_report import wait

DAY = ("--date", "2026-03-03", "--tz", "UTC")
RANGE = ("--since", "2026-03-01", "--tz", "UTC")
PROJECT = '=cmd|" /C calc"!A0,<img src=x> [a](b) *c* `d` \\'
TITLE = "@SUM(1) | <b>修复</b> _x_ ~~y~~ &amp; [bold]"


def shown(*words, width=100):
    done = CliRunner().invoke(cli, ["report", *words], env={"COLUMNS": str(width)}, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def test_the_json_has_the_documented_shape(user, home):
    write(transcript(home), reply("m1"))
    write(transcript(home, "robot"), reply("m2", 3, entrypoint="sdk-cli"))
    found = user.json("report", *RANGE)
    counts = {"input": 120, "cache": 1000, "output": 10, "cost_usd": 0.000825}
    assert found["periods"][0].items() >= {"date": "2026-03-03", **counts}.items()
    assert found["totals"] == {**counts, "unpriced_tokens": 0, "requests": 1}
    assert found["agent_excluded"]["output"] == 3
    assert "Left out: 1,123 tokens (<$0.01) in sessions that agents started" in shown(*RANGE)


def test_with_no_history_it_says_so():
    assert "No tokens were used" in shown()
    assert "No tokens were used" in shown(*DAY)
    assert shown("--csv") == "date,input,cache,output,cost_usd,unpriced_tokens,requests\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--tz", "Mars/Olympus"], 2, "not a time zone"),
        (["--tz", "../../etc/passwd"], 2, "not a time zone"),
        (["--tz", "Asia"], 2, "not a time zone"),
        (["--date", "2026-02-30"], 2, "not a date"),
        (["--since", ""], 2, "not a date"),
        (["--date", "today", "--by", "week"], 2, "--date is one day"),
        (["--json", "--csv"], 2, "Choose one"),
        (["--since", "today", "--until", "7d"], 1, "is after the last"),
        (["--host", "nowhere"], 1, "No usage has come from"),
    ],
)
def test_a_bad_option_is_explained(words, status, message):
    done = CliRunner().invoke(cli, ["report", *words], catch_exceptions=False)
    assert (done.exit_code, message in done.stderr) == (status, True)


def test_the_widest_range_of_dates_works(home):
    write(transcript(home), reply("m1"))
    assert "2026-03-01,120,1000,10" in shown(
        "--since", "0001-01-01", "--until", "9999-12-31", "--by", "month", "--csv"
    )


@pytest.fixture
def hostile(ctx, home):
    write(transcript(home), prompt(TITLE, cwd=PROJECT), reply("m1", model="-x\x1b[2J\nnew"))
    wait(ctx, epoch(NOON) + 60, 90, "s2", PROJECT)


def test_names_and_titles_stay_text_in_csv(hostile):
    row = next(csv.DictReader(io.StringIO(shown(*DAY, "--csv"))))
    assert (row["project"], row["title"], row["cost_usd"]) == (f"'{PROJECT}", f"'{TITLE}", "")
    assert (
        next(csv.DictReader(io.StringIO(shown(*RANGE, "--split", "model", "--csv"))))["model"]
        == "'-x [2J new"
    )


@pytest.mark.parametrize("form", ["--csv", "--markdown"])
def test_a_document_is_utf8_whatever_the_code_page(user, hostile, form):
    assert "修复" in user.run("report", *DAY, form, env={"PYTHONIOENCODING": "cp1252"}).stdout


def test_names_and_titles_stay_text_in_markdown(hostile):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(shown(*DAY, "--markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert {PROJECT, TITLE, "unpriced"} <= {child.content for child in inline}


def test_names_and_titles_stay_text_in_the_terminal(hostile):
    text = shown(*DAY, width=110)
    assert "\x1b" not in text and TITLE[:20] in text and "unpriced" in text and "$0" not in text


@pytest.mark.parametrize("width", [40, 60, 80, 140])
def test_every_view_fits_the_terminal_and_cuts_no_number(ctx, width):
    sample.fill(ctx)
    wait(ctx, ctx.clock() - 86400, 754)
    views = [(), ("--by", "day"), ("--by", "month", "--split", "project"), ("--date", "yesterday")]
    for text in (shown(*view, width=width) for view in views):
        assert max(map(cell_len, text.splitlines())) <= width
        assert not re.search(r"\$[\d,.]*…|\d[KMB]?…$", text, re.MULTILINE)
    overview = shown(width=width)
    assert all(part in overview for part in ("Mon", "█", "Last 7 days", "Projects", "Longest waits", "12m"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_import_shows_progress_on_a_terminal_and_keeps_stdout_clean(user, home):
    output = b'{"message":{"role":"user","content":[{"type":"tool_result","content":"%b"}]}}\n' % (
        b"x" * 10**6
    )
    for n in range(5):
        write(transcript(home, f"s{n}"), reply(f"m{n}"), *[output] * 11)
    reader, writer = os.openpty()
    process = user.start(
        *AAN,
        "report",
        *RANGE,
        "--csv",
        stdout=subprocess.PIPE,
        stderr=writer,
        env=user.env | {"TERM": "xterm"},
    )
    os.close(writer)
    screen = b""
    with suppress(OSError), open(reader, "rb", buffering=0) as terminal:
        while part := terminal.read(4096):
            screen += part
    assert b"Reading the agents' history" in screen
    assert process.communicate()[0].splitlines()[1].startswith(b"2026-03-03,600,5000,50,")

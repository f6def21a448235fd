import json
import re
import sys
import time
import types
from pathlib import Path

import pytest

from aan import agents
from aan.inbox import ingest, listing
from aan.system.config_errors import every_setting
from scripts import commands

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert commands.PAGE.read_text("utf-8") == commands.page(), "Run `python -m scripts.commands`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"\s]+)', prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page_of_the_manual(name):
    text = (ROOT / name).read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text] == []


def test_both_readmes_give_the_same_commands():
    english, chinese = (
        re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / name).read_text("utf-8"))
        for name in ("README.md", "README.zh-CN.md")
    )
    assert english == chinese != []


def test_the_example_agent_reaches_the_inbox(user, monkeypatch):
    source = re.search(r"(?ms)^```python\n(.*?)^```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"))[1]
    module = types.ModuleType("aan.agents.quill.adapter")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(agents.LABELS, "quill", "Quill")
    exec(source, vars(module))
    ctx, log = user.context(), user.home / ".quill/logs/first.jsonl"
    ingest.catch_up(ctx)
    log.parent.mkdir(parents=True)
    log.write_text("".join(json.dumps({"time": time.time(), "event": e}) + "\n" for e in ("prompt", "done")))
    ingest.catch_up(ctx)
    [row] = listing.page(ctx, listing.Query()).sessions
    assert (row.source, row.session_id, row.state) == ("quill", "first", "finished")


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "commands.md")
    names = {name.rpartition(".")[2] for name, _ in every_setting()}
    assert {name for name in names if not re.search(rf"[`\[]{name}[`\].]|\b{name} = ", manual)} == set()

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import poolviz
from docs import rules_table
from poolviz.frameworks import FRAMEWORKS
from poolviz.ui.learn.lessons import read_lesson
from poolviz.ui.learn.steps import Screen

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = [
    example for page in PAGES for example in re.findall(r"```console\n\$ (.*)\n([^`]*)```", page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda p: p.name)
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8", optionflags=doctest.ELLIPSIS)
    assert results.attempted
    assert not results.failed


@pytest.mark.skipif(os.name == "nt", reason="the examples use a POSIX shell")
@pytest.mark.parametrize(("command", "output"), COMMANDS, ids=[command[:40] for command, _ in COMMANDS])
def test_command_examples(command, output, tmp_path):
    line = command.replace("poolviz", f'"{sys.executable}" -m poolviz', 1)
    assert subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_rules_is_what_the_code_gives():
    assert rules_table.table() in rules_table.PAGE.read_text("utf-8"), "Run `python -m docs.rules_table`."


def test_the_example_lesson_runs():
    example = re.search(r"```toml\n([^`]*)```", (ROOT / "docs" / "teaching.md").read_text("utf-8"))[1]
    screen = Screen(read_lesson(example.encode()).steps[0])
    assert "The stride, 3, is larger than the kernel, 2." in screen.html(screen.step.text)
    assert screen.question.answer == (3,)


def test_the_example_framework_runs(monkeypatch):
    page, module = (ROOT / "docs" / "adding-a-framework.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n([^`]*)```", page)[1], module)
    monkeypatch.setitem(FRAMEWORKS, "acme", module["FRAMEWORK"])
    layer = {"op": "avg", "kernel": 2, "stride": 2, "ceil_mode": True}
    assert poolviz.pool([2, 4, 6], **layer, framework="acme").tolist() == [3, 3]
    assert poolviz.compare((3,), **layer).difference("pytorch", "acme").cause == "divisor"
    assert "acme" in poolviz.diagnose([2, 4, 9, 1, 7], [3, 5, 3.5])[0].frameworks

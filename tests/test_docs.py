"""Every Python block of the manual runs, and every link between its pages leads somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from tests.test_running import python

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")
    if page.name in ("README.md", "guide.md"):  # the other pages' commands need the reader's files
        for command in re.findall(r"(?m)^streambow (\w+ .*--state .*)", page.read_text("utf-8")):
            python("-m", "streambow", *command.split(), cwd=tmp_path)
    (tmp_path / "page.py").write_text("\n".join(blocks(page)), "utf-8")
    assert "Traceback" not in python("page.py", cwd=tmp_path).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]

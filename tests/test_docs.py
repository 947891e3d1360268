import re
from pathlib import Path

import pytest

from benchmarks.tables import fill

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_local_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("old", ["", "\nan old table\n\n"])
def test_a_benchmark_rewrites_its_own_table_and_no_other_text(tmp_path, old):
    page, rest = tmp_path / "page.md", "<!-- end -->\nProse\n<!-- next -->\n<!-- end -->\n"
    page.write_text(f"<!-- first -->\n{old}{rest}")
    fill(page, "first", "new")
    assert page.read_text() == f"<!-- first -->\n\nnew\n\n{rest}"

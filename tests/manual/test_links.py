"""Every link in the manual, and every mention of a page in the code, leads somewhere."""

import re
from pathlib import Path

import pytest

from tests.harness import ROOT

from .pages import DOCS, prose, sources

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and anchor of each link that stays in the repository."""
    targets = re.findall(r"\]\(([^)]+)\)", prose(page))
    local = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, name) for path, _, name in local]


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(path: Path, anchor: str) -> bool:
    return path.exists() and (not anchor or anchor in anchors(path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(*link)] == []


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert {path for path, _ in links(index)} == set(DOCS.rglob("*.md")) - {index}


def test_pages_named_in_the_code_exist():
    mentions = {
        mention
        for file in sources("*.go", "*.py", "*.sql", "*.yml", "*file", "python/*.md", "scripts/*")
        if not file.name.endswith("_test.go")  # Their sample lakes have documents too.
        for mention in re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", file.read_text())
    }
    assert mentions
    assert [(path, anchor) for path, anchor in mentions if not resolves(ROOT / path, anchor)] == []

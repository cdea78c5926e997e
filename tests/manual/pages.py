"""Reads the manual's pages, and the files that they describe."""

import re
import subprocess
from pathlib import Path

from tests.harness import ROOT

DOCS = ROOT / "docs"
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def code_blocks(page: Path) -> list[tuple[str, str]]:
    """The language and text of each fenced block."""
    return _FENCED.findall(page.read_text())


def prose(page: Path) -> str:
    """A page without its fenced blocks."""
    return _FENCED.sub("", page.read_text())


def pattern(quoted: str) -> re.Pattern[str]:
    """Matches text as a page quotes it, with an ellipsis for whatever is left out."""
    return re.compile(".*".join(map(re.escape, quoted.split("…"))), re.DOTALL)


def sources(*patterns: str) -> list[Path]:
    """The repository's files that match any of git's path patterns."""
    listed = subprocess.check_output(["git", "ls-files", "--", *patterns], cwd=ROOT, text=True)
    return [ROOT / name for name in listed.splitlines()]

"""The Java and Go in docs/guides/clients.md come from programs that other tests run."""

from pathlib import Path

import pytest

from .manual import PAGE


@pytest.mark.parametrize(
    "program",
    [
        "Recipe.java",
        "StreamRecipe.java",
        "arrow_go/main.go",
        "database_sql/main.go",
    ],
)
def test_excerpt_is_in_its_program(program):
    block = PAGE.read_text().split(f"recipes/{program})")[1].split("```")[1]
    _language, *words = block.split()
    assert words
    source = (Path(__file__).parent / "recipes" / program).read_text()
    assert " ".join(words) in " ".join(source.split())

"""Runs the recipes of docs/guides/clients.md."""

from typing import Any

from tests.harness import ROOT

PAGE = ROOT / "docs" / "guides" / "clients.md"
JDBC_DRIVER = ROOT / ".cache" / "jdbc" / "flight-sql-jdbc-driver-18.3.0.jar"


def run_recipe(heading: str, url: str) -> dict[str, Any]:
    """Run the Python under a heading against a gateway, and return its variables."""
    section = PAGE.read_text().split(f"# {heading}\n")[1].split("\n## ")[0].split("\n### ")[0]
    [code] = [block.split("```")[0] for block in section.split("```python\n")[1:]]
    code = code.replace("127.0.0.1:32010", url.removeprefix("grpc://"))
    variables: dict[str, Any] = {}
    exec(code.replace(JDBC_DRIVER.name, str(JDBC_DRIVER)), variables)
    return variables

"""TPC-H's and TPC-DS's queries, and TPC-DS's data, from the DuckDB that the gateway links."""

import json
import subprocess
from functools import cache
from pathlib import Path

from .datasets import Dataset, literal


def _last_value(*statements: str) -> str:
    command = ["go", "run", "./generator", *statements]
    return subprocess.check_output(command, cwd=Path(__file__).parent, text=True)


@cache
def queries(benchmark: str) -> list[str]:
    """Return those of tpch or tpcds."""
    listed = _last_value(
        f"SELECT to_json(list(query ORDER BY query_nr))::VARCHAR FROM {benchmark}_queries()"
    )
    return [query.strip().removesuffix(";") for query in json.loads(listed)]


def _make_tpcds(_data: Path, out: Path) -> None:
    export = f"EXPORT DATABASE {literal(out)} (FORMAT parquet, COMPRESSION zstd)"
    _last_value("CALL dsdgen(sf = 1)", export, "SELECT 'done'")
    for file in list(out.iterdir()):
        if file.suffix == ".parquet":
            (out / file.stem).mkdir()
            file.rename(out / file.stem / file.name)
        else:
            file.unlink()


TPCDS = Dataset("tpcds", _make_tpcds)

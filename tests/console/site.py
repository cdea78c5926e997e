"""The console's API, and the tables and users that it is tested on."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tests.harness import Answer, Gateway

MARKUP = "<img src=x onerror=alert(1)>"
ODD_TABLE = f'it\'s "{MARKUP}"'
ODD_COLUMN = '<script>alert("column")</script>'
ODD_CELL = "</td><svg onload=alert(2)>&amp;"

PASSWORD = "correct horse"
ANA_TOKEN = "ana-0123456789abcdef0123456789"
OPS_TOKEN = "ops-0123456789abcdef0123456789"

# Runs for far longer than any test, in little memory.
ENDLESS = "SELECT sum(hash(a.i + b.i) % 2) FROM range(1000000) a(i), range(1000000) b(i)"


def write_lake(lake: Path) -> None:
    """`sales` has ids 0 to 399: a file for each 100, and a row group for each 25."""
    for number, region in enumerate(["east", "north", "south", "west"]):
        folder = lake / "sales" / f"region={region}"
        folder.mkdir(parents=True)
        ids = range(100 * number, 100 * number + 100)
        rows = pa.table({"id": list(ids), "card": [f"card {i}" for i in ids]})
        pq.write_table(rows, folder / "part.parquet", row_group_size=25)
    pq.write_table(pa.table({ODD_COLUMN: [ODD_CELL]}), lake / f"{ODD_TABLE}.parquet")


@dataclass
class Site:
    gateway: Gateway

    @property
    def url(self) -> str:
        return self.gateway.http_url + "/"

    def sql(self, sql: str, headers: dict[str, str] | None = None, **fields: Any) -> Answer:
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.gateway.ask("/api/sql", headers, json.dumps({"sql": sql, **fields}))

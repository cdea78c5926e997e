"""A gateway's HTTP port, and the tables and users that the console is tested on."""

import http.client
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

from tests.clients.process import Gateway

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
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


@dataclass
class Site:
    gateway: Gateway

    @property
    def url(self) -> str:
        return self.gateway.http_url + "/"

    def ask(
        self, path: str, headers: dict[str, str] | None = None, body: str | None = None
    ) -> Answer:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        try:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def sql(self, sql: str, headers: dict[str, str] | None = None, **fields: Any) -> Answer:
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.ask("/api/sql", headers, json.dumps({"sql": sql, **fields}))

"""A checksum of rows that ignores their order and each engine's choice of types."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import duckdb
import pyarrow as pa

from .datasets import open_duckdb

# Some peers give averages as decimals of six places.
FLOAT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Checksum:
    rows: int
    exact: int = 0
    floats: tuple[float, ...] = ()

    def matches(self, other: "Checksum") -> bool:
        return (self.rows, self.exact) == (other.rows, other.exact) and all(
            math.isclose(a, b, rel_tol=FLOAT_TOLERANCE)
            for a, b in zip(self.floats, other.floats, strict=True)
        )


def _checksum(rows: duckdb.DuckDBPyRelation, types: list[str]) -> Checksum:
    cells = [f"CAST(#{i} AS {name})" for i, name in enumerate(types, 1)]
    floats = [cell for cell in cells if cell.endswith(" DOUBLE)")]
    key = f"hash({', '.join(['0', *(c for c in cells if c not in floats)])})"
    # The weight ties each float to the rest of its row.
    sums = [f"sum({key})", *(f"sum({c} * (1 + {key} % 7))" for c in floats)]
    totals = ", ".join(["count(*)", *(f"coalesce({s}, 0)" for s in sums)])
    count, exact, *rest = rows.aggregate(totals).fetchall()[0]
    return Checksum(count, exact, tuple(rest))


class Answer:
    """DuckDB's answer to a query. With `any_rows`, only its size is fixed."""

    def __init__(self, database: duckdb.DuckDBPyConnection, sql: str, any_rows: bool) -> None:
        result = database.sql(sql)
        self._types = [str(name) for name in result.types]
        self._any_rows = any_rows
        self.checksum = _checksum(result, self._types)

    def check(self, batches: Iterator[pa.RecordBatch]) -> None:
        """Raise ValueError unless the batches hold this answer."""
        got = Checksum(0, 0, (0.0,) * len(self.checksum.floats))
        if (first := next(batches, None)) is not None:
            if first.num_columns != len(self._types):
                raise ValueError(f"{first.num_columns} columns, not {len(self._types)}")
            reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
            with open_duckdb() as database:
                got = _checksum(database.from_arrow(reader), self._types)
        if self._any_rows and got.rows == self.checksum.rows:
            return
        if not got.matches(self.checksum):
            raise ValueError(f"wrong rows: {got}, not {self.checksum}")

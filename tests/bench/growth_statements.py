"""Growth in the size of a statement: its columns, its constants and its terms."""

from collections.abc import Callable
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection

from .datasets import open_duckdb
from .growth import Case, Trial

WIDE_ROWS = 100


def fetch(client: Connection, sql: str, parameters: list[int] | None = None) -> pa.Table:
    with client.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def check(got: pa.Table, expected: pa.Table) -> None:
    """Compare rows in the order of their first column, which is unique."""
    if got.column_names != expected.column_names:
        raise ValueError("wrong columns")
    key = got.column_names[0]
    if got.sort_by(key).to_pydict() != expected.sort_by(key).to_pydict():
        raise ValueError(f"wrong rows: {got.num_rows}, where {expected.num_rows} are expected")


def _answer(database: duckdb.DuckDBPyConnection, sql: str) -> pa.Table:
    return database.sql(sql).to_arrow_table()


def _wide_rows(columns: int, prefix: str) -> pa.Table:
    kinds: list[Callable[[int], object]] = [int, lambda n: n / 4 + 0.125, lambda n: f"v{n}"]
    return pa.table(
        {
            f"{prefix}{c}": [kinds[c % 3](row + c) for row in range(WIDE_ROWS)]
            for c in range(columns)
        }
    )


def _columns(kind: str, sql: str, first: bool, trial: Trial) -> None:
    """A first query reads a table whose columns the server has never seen."""
    lake = trial.scratch / "lake"
    tables = [f"t{n}" for n in range(trial.runs + 1 if first else 1)]
    for table in tables:
        (lake / table).mkdir(parents=True)
        write = csv.write_csv if kind == "csv" else pq.write_table
        write(_wide_rows(trial.size, f"{table}_"), lake / table / f"part.{kind}")
    client = trial.serve(f"lake={lake}")
    fetch(client, sql.format(t=tables[0], n=0))
    for n in range(1, trial.runs + 1):
        table = tables[n % len(tables)]
        query = sql.format(t=table, n=n)
        with trial.measured():
            rows = fetch(client, query)
        with open_duckdb() as database:
            database.register(table, _wide_rows(trial.size, f"{table}_"))
            check(rows, _answer(database, query))


_ALL = "SELECT * FROM {t}"

CASES = (
    Case("columns first", 400, partial(_columns, "parquet", _ALL, True)),
    Case("columns repeated", 400, partial(_columns, "parquet", _ALL, False)),
)

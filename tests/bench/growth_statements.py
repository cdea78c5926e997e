"""Growth in the size of a statement: its columns, its constants and its terms.

Tables have few rows, so that reading them hides nothing. The constants differ from run to
run, and so does their number, as a user's would.
"""

import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection

from .datasets import open_duckdb
from .growth import Case, Trial

WIDE_ROWS = 20
KEYS, KEY_SPACE = 20_000, 400_000
_VIEW = "CREATE TEMPORARY VIEW v AS SELECT id, name FROM t WHERE x <> 3"


def fetch(client: Connection, sql: str, parameters: pa.RecordBatch | None = None) -> pa.Table:
    with client.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def _check(got: pa.Table, database: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Compare rows in the order of their first column, which is unique."""
    expected = database.sql(sql).to_arrow_table()
    if got.column_names != expected.column_names or not expected.num_rows:
        raise ValueError("wrong columns, or a query that proves nothing")
    key = got.column_names[0]
    if got.sort_by(key).to_pydict() != expected.sort_by(key).to_pydict():
        raise ValueError(f"wrong rows: {got.num_rows}, where {expected.num_rows} are expected")


def _source(trial: Trial, kind: str, tables: dict[str, pa.Table]) -> str:
    """Store tables as "parquet", "partitions", "csv", "sqlite" or "mixed"; return the source."""
    lake = trial.scratch / "lake"
    lake.mkdir()
    for name, rows in tables.items():
        if kind in ("sqlite", "mixed"):
            _to_sqlite(lake / "db.sqlite", name, rows, kind == "mixed")
        elif kind == "csv":
            csv.write_csv(rows, lake / f"{name}.csv")
        elif kind == "partitions":
            how = {"partitioning": ["part"], "partitioning_flavor": "hive"}
            ds.write_dataset(rows, lake / name, format="parquet", **how)
        else:
            pq.write_table(rows, lake / f"{name}.parquet", row_group_size=100)
    return f"db={lake / 'db.sqlite' if kind in ('sqlite', 'mixed') else lake}"


def _to_sqlite(file: Path, name: str, rows: pa.Table, mixed: bool) -> None:
    """A first row of numbers gives the columns of text an opaque type, if they are `mixed`."""
    types = {pa.int64(): "INTEGER", pa.float64(): "REAL", pa.string(): "ANY" if mixed else "TEXT"}
    columns = ", ".join(f"{field.name} {types[field.type]}" for field in rows.schema)
    values = zip(*rows.to_pydict().values(), strict=True)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"CREATE TABLE {name} ({columns}) STRICT")
        marks = ", ".join("?" * rows.num_columns)
        if mixed:
            database.execute(f"INSERT INTO {name} VALUES ({marks})", [-1] * rows.num_columns)
        database.executemany(f"INSERT INTO {name} VALUES ({marks})", values)


def _wide_rows(columns: int, table: str) -> pa.Table:
    kinds: list[Callable[[int], object]] = [int, lambda n: n / 4 + 0.125, lambda n: f"v{n}"]
    rows = range(WIDE_ROWS)
    return pa.table({f"{table}_{c}": [kinds[c % 3](r + c) for r in rows] for c in range(columns)})


def _wide_tables(trial: Trial, first: bool) -> dict[str, pa.Table]:
    return {f"t{n}": _wide_rows(trial.size, f"t{n}") for n in range(trial.runs + 1 if first else 1)}


def _columns(kind: str, sql: str, first: bool, trial: Trial) -> None:
    """A first query reads a table whose columns the server has never seen."""
    tables = _wide_tables(trial, first)
    client = trial.serve(_source(trial, kind, tables))
    fetch(client, sql.format(t="t0", n=0))
    for n in range(1, trial.runs + 1):
        table = f"t{n % len(tables)}"
        query = sql.format(t=table, n=n)
        with trial.measured():
            rows = fetch(client, query)
        with open_duckdb() as database:
            database.register(table, tables[table])
            _check(rows, database, query)


def _written_columns(ingest: bool, trial: Trial) -> None:
    tables = _wide_tables(trial, first=True)
    client = trial.serve(_source(trial, "parquet", tables), "--writable", "db")

    def write(table: str) -> None:
        with client.cursor() as cursor:
            if ingest:
                cursor.adbc_ingest(f"{table}_copy", tables[table], mode="create")
                cursor.adbc_ingest(f"{table}_copy", tables[table].slice(10), mode="append")
            else:
                cursor.adbc_statement.set_sql_query(f"CREATE TABLE {table}_copy AS FROM {table}")
                cursor.adbc_statement.execute_update()

    write("t0")
    for table in list(tables)[1:]:
        with trial.measured():
            write(table)
        with open_duckdb() as database:
            database.register("t", tables[table])
            expected = "FROM t UNION ALL (FROM t OFFSET 10)" if ingest else "FROM t"
            _check(pq.read_table(trial.scratch / "lake" / f"{table}_copy"), database, expected)


def _text(key: int) -> str:
    return f"{key:05x}"  # short, for 100,000 to fit the default sql_length


def _keyed_tables() -> dict[str, pa.Table]:
    ids = range(0, KEY_SPACE, KEY_SPACE // KEYS)
    parts = range(0, KEY_SPACE, KEY_SPACE // 100)
    t = {
        "id": ids,
        "name": ["k" + _text(i) for i in ids],
        "x": [i % 7 for i in ids],
        "part": [parts[i * len(parts) // KEY_SPACE] for i in ids],
    }
    return {"t": pa.table(t), "u": pa.table({"part": parts, "label": map(_text, parts)})}


def _filtered(
    kind: str, sql: str, spell: Callable[[int], str], separator: str, trial: Trial
) -> None:
    """Fill the {} of a query with random keys, as `spell` spells them."""
    tables = _keyed_tables()
    client = trial.serve(_source(trial, kind, tables))
    fetch(client, _VIEW)
    with open_duckdb() as database:
        # Its rewriter does not survive 5,000 terms.
        database.execute("SET disabled_optimizers = 'expression_rewriter'")
        for name, rows in tables.items():
            database.from_arrow(rows).create(name)
        database.execute(_VIEW)
        for n in range(trial.runs + 1):
            keys = [0, *random.Random(n).sample(range(KEY_SPACE), trial.size - n)]
            query = sql.format(separator.join(map(spell, keys)))
            bound = None
            if "?" in query:
                bound = pa.record_batch([[key] for key in keys], list(map(str, range(len(keys)))))
            if n == 0:
                fetch(client, query, bound)
                continue
            with trial.measured():
                rows = fetch(client, query, bound)
            _check(rows, database, sql.format(",".join(map(str, keys))) if bound else query)


def _wide(name: str, kind: str, sql: str, first: bool, size: int = 400) -> Case:
    return Case(f"columns {name}", size, partial(_columns, kind, sql, first))


def _listed(
    name: str, kind: str, sql: str, spell: Callable[[int], str] = str, size: int = 10_000
) -> Case:
    return Case(f"IN {name}", size, partial(_filtered, kind, sql, spell, ","), runs=3)


def _terms(name: str, kind: str, spell: Callable[[int], str]) -> Case:
    run = partial(_filtered, kind, "SELECT id, name FROM t WHERE {}", spell, " OR ")
    return Case(f"OR {name}", 500, run, runs=3)


def _pair(key: int) -> str:
    return f"(id = {key} AND x = {key % 7})"


_ALL = "SELECT * FROM {t}"
_IN = "SELECT id, name FROM t WHERE id IN ({})"

CASES = (
    _wide("first", "parquet", _ALL, first=True),
    _wide("repeated", "parquet", _ALL, first=False),
    _wide("filtered", "parquet", _ALL + " WHERE {t}_0 > {n}", first=False),
    _wide("remainder", "parquet", _ALL + " WHERE {t}_0 % 7 <> {n} ORDER BY {t}_1", first=False),
    _wide("CSV first", "csv", _ALL, first=True),
    _wide("CSV repeated", "csv", _ALL, first=False),
    _wide("SQLite", "sqlite", _ALL, first=True, size=200),  # its limit is 2,000
    Case("columns CREATE TABLE AS", 400, partial(_written_columns, False)),
    Case("columns ingest", 400, partial(_written_columns, True)),
    _listed("integers", "parquet", _IN),
    _listed("texts", "parquet", _IN.replace("id IN", "name IN"), lambda key: f"'k{_text(key)}'"),
    _listed("negated", "parquet", _IN.replace("IN", "NOT IN")),
    _listed("parameters", "parquet", _IN, lambda _: "?", size=1_000),  # 2 MiB hold under 20,000
    _listed("partitions", "partitions", _IN.replace("id IN", "part IN")),
    _listed("join", "parquet", "SELECT id, label FROM t JOIN u USING (part) WHERE id IN ({})"),
    _listed("expression", "parquet", _IN.replace("id IN", "id + x IN")),
    _listed("view", "parquet", _IN.replace("FROM t", "FROM v")),
    _listed("CSV", "csv", _IN),
    _listed("SQLite", "sqlite", _IN),
    _terms("equalities", "parquet", lambda key: f"id = {key}"),
    _terms("ranges", "parquet", lambda key: f"id BETWEEN {key} AND {key + 9}"),
    _terms("pairs", "parquet", _pair),
    _terms("pairs SQLite", "sqlite", _pair),
    _terms("opaque", "mixed", lambda key: f"name = 'k{_text(key)}'"),
    _terms("expressions", "parquet", lambda key: f"(id = {key} AND x + 1 = {key % 7 + 1})"),
)

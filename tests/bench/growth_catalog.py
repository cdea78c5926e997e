"""Growth in the number of tables that one catalog call describes."""

import json
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_manager.dbapi import Connection

from tests.harness import psql, service

from .growth import Case, Trial
from .growth_statements import fetch

Columns = dict[str, list[str]]  # by table


def _expected(size: int) -> Columns:
    return {f"t{n}": ["id", f"note{n}"] for n in range(size)}


def _statements(size: int) -> list[str]:
    return [f"CREATE TABLE {t} ({a} bigint, {b} text)" for t, (a, b) in _expected(size).items()]


def _make_lake(out: Path, size: int) -> None:
    for table, columns in _expected(size).items():
        (out / table).mkdir()
        pq.write_table(pa.table([[1], ["one"]], columns), out / table / "part.parquet")


def _lake(trial: Trial) -> str:
    return str(trial.kept("tables", _make_lake))


def _sqlite(trial: Trial) -> str:
    def make(out: Path, size: int) -> None:
        with closing(sqlite3.connect(out / "db.sqlite")) as database:
            database.executescript(";".join(["BEGIN", *_statements(size), "COMMIT"]))

    return str(trial.kept("sqlite-tables", make) / "db.sqlite")


def _postgres(trial: Trial) -> str:
    url = trial.stack.enter_context(service("postgres"))
    statements = _statements(trial.size)
    some = [";".join(statements[at : at + 100]) for at in range(0, trial.size, 100)]
    subprocess.run(psql(url, *some, "ANALYZE"), check=True)
    return url


def _get_objects(client: Connection) -> Columns:
    """ADBC asks with Flight SQL's GetTables, and its option for the tables' schemas."""
    [catalog] = client.adbc_get_objects(depth="all", catalog_filter="db").read_all().to_pylist()
    return {
        table["table_name"]: [column["column_name"] for column in table["table_columns"]]
        for schema in catalog["catalog_db_schemas"]
        for table in schema["db_schema_tables"]
    }


def _information_schema(client: Connection) -> Columns:
    columns: Columns = {}
    sql = "SELECT table_name, column_name FROM information_schema.columns"
    for row in fetch(client, sql).to_pylist():
        columns.setdefault(row["table_name"], []).append(row["column_name"])
    return columns


def _tables(
    source: Callable[[Trial], str], ask: Callable[[Connection], Columns], first: bool, trial: Trial
) -> None:
    """A first call is made on a new server each time."""
    location, client = source(trial), None
    for _ in range(trial.runs):
        if first or client is None:
            client = trial.serve(f"db={location}")
            fetch(client, "SELECT 1")
            if not first:
                ask(client)
        with trial.measured():
            columns = ask(client)
        if columns != _expected(trial.size):
            raise ValueError("wrong tables or columns")


def _guarded(ask: Callable[[Connection], Columns], trial: Trial) -> None:
    """The role reads the whole catalog, and has a row filter on the last table."""
    token = "a-token-for-the-benchmark"
    grants = [{"read": "db"}, {"read": f"db.main.t{trial.size - 1}", "where": "id > 0"}]
    settings = {
        "sources": {"db": str(Path(_lake(trial)).resolve())},
        "users": {"ana": {"token": token, "roles": ["analyst"]}},
        "roles": {"analyst": grants},
    }
    (file := trial.scratch / "flightgate.yaml").write_text(json.dumps(settings))
    client = trial.serve("--config", file, token=token)
    ask(client)
    for _ in range(trial.runs):
        with trial.measured():
            columns = ask(client)
        if columns != _expected(trial.size):
            raise ValueError("wrong tables or columns")


_OPEN = tuple(
    Case(f"tables {name}", 500, partial(_tables, source, ask, first), runs=3 if first else 10)
    for name, source, ask, first in (
        ("first", _lake, _get_objects, True),
        ("repeated", _lake, _get_objects, False),
        ("information_schema", _lake, _information_schema, False),
        ("SQLite", _sqlite, _get_objects, True),
        ("PostgreSQL", _postgres, _get_objects, True),
    )
)
CASES = (
    *_OPEN,
    Case("tables under a policy", 500, partial(_guarded, _get_objects)),
    Case("tables under a policy, information_schema", 500, partial(_guarded, _information_schema)),
)

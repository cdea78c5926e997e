"""The benchmark's data, made once and kept in the data folder."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

BATCH_ROWS = 8192
EVENT_DAYS, FILES_A_DAY, ROWS_A_FILE = 1000, 10, 100


def tool(name: str) -> str:
    """Return the path of a program installed beside this Python."""
    return str(Path(sys.executable).with_name(name))


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def open_duckdb() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"autoinstall_known_extensions": False})


@dataclass(frozen=True)
class Table:
    """A folder of Parquet files."""

    path: Path
    partition_columns: tuple[tuple[str, str], ...]  # name and Arrow type

    @property
    def name(self) -> str:
        return self.path.name


@dataclass(frozen=True)
class Dataset:
    """A folder with a sub-folder for each table."""

    name: str
    make: Callable[[Path, Path], None]  # given the data folder and one to fill
    partition_columns: tuple[tuple[str, str], ...] = ()
    in_postgres: bool = False  # lineitem is read from there, and other tables as lake.NAME
    keys: tuple[str, ...] = ()  # with these statements, all tables are in PostgreSQL

    def folder(self, data: Path) -> Path:
        folder = data / self.name
        if not folder.exists():
            print(f"making {folder}", file=sys.stderr)
            unfinished = data / f"{self.name}.unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            self.make(data, unfinished)
            unfinished.rename(folder)
        return folder

    def tables(self, data: Path) -> list[Table]:
        paths = sorted(self.folder(data).iterdir())
        return [Table(path, self.partition_columns) for path in paths]


def duckdb_over(folder: Path) -> duckdb.DuckDBPyConnection:
    """Return a DuckDB with a view of each table in a data set's folder."""
    database = open_duckdb()
    database.execute("SET GLOBAL parquet_metadata_cache = true")
    for path in folder.iterdir():
        kind = "csv" if any(path.glob("*.csv")) else "parquet"
        files = literal(path / "**" / f"*.{kind}")
        database.execute(f'CREATE VIEW "{path.name}" AS FROM read_{kind}({files})')
    return database


def stream(database: duckdb.DuckDBPyConnection, sql: str) -> pa.RecordBatchReader:
    return database.cursor().sql(sql).to_arrow_reader(BATCH_ROWS)


def _make_tpch(_data: Path, out: Path, scale: str = "1") -> None:
    command = [tool("tpchgen-cli"), "parquet", "-s", scale, "--parts", "4"]
    subprocess.run([*command, "--output-dir", str(out)], check=True)


def _make_by_year(data: Path, out: Path) -> None:
    duckdb_over(TPCH.folder(data)).execute(
        "COPY (SELECT *, year(l_shipdate) AS ship_year FROM lineitem)"
        f" TO {literal(out / 'by_year')} (FORMAT parquet, PARTITION_BY ship_year)"
    )


def _make_tenfold(data: Path, out: Path) -> None:
    (out / "lineitem").mkdir()
    for file in (TPCH.folder(data) / "lineitem").iterdir():
        for copy in range(10):
            os.link(file, out / "lineitem" / f"{copy}-{file.name}")


def _make_pg(data: Path, out: Path) -> None:
    (out / "lineitem").mkdir()
    for file in sorted((TPCH.folder(data) / "lineitem").iterdir())[:2]:
        os.link(file, out / "lineitem" / file.name)
    keys = "SELECT DISTINCT l_orderkey AS k FROM lineitem ORDER BY hash(k) LIMIT 100"
    with duckdb_over(out) as database:
        (out / "wanted").mkdir()
        database.execute(f"COPY ({keys}) TO {literal(out / 'wanted' / 'keys.parquet')}")


def _make_csv(data: Path, out: Path) -> None:
    (out / "lineitem").mkdir()
    part, file = min((TPCH.folder(data) / "lineitem").iterdir()), out / "lineitem" / "part.csv"
    open_duckdb().execute(f"COPY (FROM {literal(part)}) TO {literal(file)}")


def event_day(number: int) -> date:
    return date(2000, 1, 1) + timedelta(number)


def _make_events(days: int, _data: Path, out: Path) -> None:
    for file in range(days * FILES_A_DAY):
        day, part = divmod(file, FILES_A_DAY)
        folder = out / "events" / f"day={event_day(day)}"
        folder.mkdir(parents=True, exist_ok=True)
        ids = range(file * ROWS_A_FILE, (file + 1) * ROWS_A_FILE)
        columns = {
            "id": pa.array(ids, pa.int64()),
            "kind": [("view", "click", "buy")[i % 3] for i in ids],
            "amount": [i * 7919 % 10_000 / 100 for i in ids],
        }
        pq.write_table(pa.table(columns), folder / f"part-{part}.parquet")


TPCH = Dataset("tpch", _make_tpch)
BY_YEAR = Dataset("by_year", _make_by_year, (("ship_year", "Int32"),))
TENFOLD = Dataset("tenfold", _make_tenfold)
_BY_DAY = (("day", "Date32"),)
EVENTS = Dataset("events", partial(_make_events, EVENT_DAYS), _BY_DAY)
MORE_EVENTS = Dataset("more_events", partial(_make_events, 10 * EVENT_DAYS), _BY_DAY)
CSV = Dataset("csv", _make_csv)
PG = Dataset("pg", _make_pg, in_postgres=True)
_PRIMARY_KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "part": "p_partkey",
    "supplier": "s_suppkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "customer": "c_custkey",
    "orders": "o_orderkey",
    "lineitem": "l_orderkey, l_linenumber",
}
_FOREIGN_KEYS = (
    "nation (n_regionkey)",
    "supplier (s_nationkey)",
    "partsupp (ps_suppkey)",
    "customer (c_nationkey)",
    "orders (o_custkey)",
    "lineitem (l_partkey, l_suppkey)",
    "lineitem (l_suppkey)",
)
PG_TPCH = Dataset(
    "pg_tpch",
    partial(_make_tpch, scale="0.1"),
    in_postgres=True,
    keys=(
        *(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})" for table, key in _PRIMARY_KEYS.items()),
        *(f"CREATE INDEX ON {key}" for key in _FOREIGN_KEYS),
    ),
)

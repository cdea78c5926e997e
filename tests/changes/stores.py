"""The sources that take changes, each with a reader that is not the gateway."""

import csv
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from urllib.parse import unquote, urlsplit

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
from adbc_driver_flightsql import dbapi
from adbc_driver_manager import Error
from pyarrow import fs

from tests.harness import psql

Rows = Iterable[Sequence[object]]
Reader = Callable[[str, Sequence[str]], Rows]


def _plain(value: object) -> object:
    """Clients give one value as a number, a date or text."""
    try:
        return None if value is None else Decimal(str(value))
    except InvalidOperation:
        return str(value)


def counted(rows: Rows) -> Counter[tuple[object, ...]]:
    return Counter(tuple(map(_plain, row)) for row in rows)


def parquet_reader(files: fs.FileSystem) -> Reader:
    def read(table: str, columns: Sequence[str]) -> Rows:
        everything = fs.FileSelector(table, allow_not_found=True, recursive=True)
        found = [file.path for file in files.get_file_info(everything)]
        for path in filter(lambda path: path.endswith(".parquet"), found):
            keys = dict(part.split("=") for part in path.split("/") if "=" in part)
            given = {k: None if v.startswith("__HIVE") else unquote(v) for k, v in keys.items()}
            with files.open_input_stream(path) as file:
                stored = pq.ParquetFile(pa.BufferReader(file.read())).read(use_threads=False)
            for row in stored.to_pylist():
                yield [(row | given).get(column) for column in columns]

    return read


def _select(table: str, columns: Sequence[str]) -> str:
    return f"SELECT {', '.join(columns)} FROM {table}"


def postgres_reader(url: str) -> Reader:
    def read(table: str, columns: Sequence[str]) -> Rows:
        command = psql(url, f"COPY ({_select(table, columns)}) TO STDOUT (FORMAT csv, NULL 'null')")
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return [[None if v == "null" else v for v in row] for row in csv.reader(lines.splitlines())]

    return read


def mysql_reader(url: str) -> Reader:
    at = urlsplit(url)

    def read(table: str, columns: Sequence[str]) -> Rows:
        with (
            pymysql.connect(
                host=at.hostname,
                port=at.port or 0,
                user=at.username,
                password=unquote(at.password or ""),
                database=at.path[1:],
                ssl_disabled=True,
            ) as connection,
            connection.cursor() as cursor,
        ):
            cursor.execute(_select(table, columns))
            return list(cursor.fetchall())

    return read


def sqlite_reader(path: Path) -> Reader:
    def read(table: str, columns: Sequence[str]) -> Rows:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute(_select(table, columns)).fetchall()

    return read


@dataclass
class Twins:
    """One source through the gateway, and native DuckDB, which are given the same statements."""

    client: dbapi.Connection
    native: duckdb.DuckDBPyConnection
    read: Reader
    is_database: bool

    def create(self, table: str, columns: str, key: str, partition: str) -> None:
        """Makes a table with a key in a database, and with partitions in files."""
        definition = f"{table} ({columns}{f', PRIMARY KEY ({key})' if self.is_database else ''})"
        self.native.execute(f"CREATE OR REPLACE TABLE {definition}")
        parts = "" if self.is_database else f" PARTITIONED BY ({partition})"
        self.send(f"DROP TABLE IF EXISTS {table}")
        self.send(f"CREATE TABLE {definition}{parts}")

    def send(self, sql: str, batch: Sequence[Sequence[object]] = ()) -> int:
        with self.client.cursor() as cursor:
            if batch:
                cursor.executemany(sql, batch)
                return int(cursor.rowcount)
            cursor.adbc_statement.set_sql_query(sql)
            return int(cursor.adbc_statement.execute_update())

    def both(self, sql: str, batch: Sequence[Sequence[object]] = ()) -> int | None:
        """Returns the count that both give, or None if both fail."""
        try:
            answers = [self.native.execute(sql, row).fetchall() for row in batch or [()]]
            expected = sum(rows[0][0] for rows in answers if rows)
        except duckdb.Error as failure:
            try:
                self.send(sql, batch)
            except Error as error:
                assert "INTERNAL" not in str(error), sql
                return None
            raise AssertionError(f"{sql} passed, but DuckDB says: {failure}") from None
        try:
            count = self.send(sql, batch)
        except Error as error:
            raise AssertionError(f"{sql} failed: {error}") from None
        assert count == expected, f"{sql} counts {count}, and DuckDB {expected}"
        return count

    def compare(self, table: str, after: str = "") -> None:
        """What the source's own reader sees is what DuckDB has committed."""
        with self.native.cursor() as other:
            committed = other.table(table)
            stored, expected = (
                counted(self.read(table, committed.columns)),
                counted(committed.fetchall()),
            )
        assert stored == expected, f"after {after}: {stored - expected} for {expected - stored}"

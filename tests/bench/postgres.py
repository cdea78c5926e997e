"""Loading PostgreSQL, and reading it without the gateway."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import connectorx
import pyarrow as pa
from adbc_driver_postgresql import dbapi

from tests.harness import psql, service

from .datasets import duckdb_over, stream
from .servers import Running, batches


@contextmanager
def loaded(folder: Path, keys: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the URL of a new server that holds a data set's lineitem or, with keys, all of it."""
    print("loading PostgreSQL", file=sys.stderr)
    tables = [path.name for path in folder.iterdir()] if keys else ["lineitem"]
    with service("postgres") as url:
        with duckdb_over(folder) as files, dbapi.connect(url, autocommit=True) as connection:
            for table in tables:
                described = files.sql(f"DESCRIBE {table}").fetchall()
                columns = ", ".join(f"{name} {kind}" for name, kind, *_ in described)
                with connection.cursor() as cursor:
                    cursor.execute(f"CREATE TABLE {table} ({columns})")
                    cursor.adbc_ingest(table, stream(files, f"FROM {table}"), mode="append")
        # Otherwise the first readers, or autovacuum beside them, would finish the load.
        settle = [f"VACUUM (FREEZE, ANALYZE) {', '.join(tables)}", "CHECKPOINT"]
        indexes = keys or ("CREATE INDEX ON lineitem (l_orderkey)",)
        subprocess.run(psql(url, *indexes, *settle), check=True)
        yield url


@contextmanager
def adbc_reader(url: str) -> Iterator[Running]:
    with closing(dbapi.connect(url, autocommit=True)) as client:
        yield Running(partial(batches, client), time.process_time, lambda: None)


@contextmanager
def connectorx_reader(url: str) -> Iterator[Running]:
    def query(sql: str) -> Iterator[pa.RecordBatch]:
        yield from connectorx.read_sql(
            url, sql, return_type="arrow", partition_on="l_orderkey", partition_num=2
        ).to_batches()

    yield Running(query, time.process_time, lambda: None)


@contextmanager
def two_copies(url: str) -> Iterator[Running]:
    """The database's limit: each half of the heap as a binary COPY, discarded."""
    size = "SELECT pg_relation_size('lineitem') / current_setting('block_size')::int / 2"
    middle = int(subprocess.check_output(psql(url, size)))

    def query(sql: str) -> Iterator[pa.RecordBatch]:
        halves = [f"{sql} WHERE ctid {side} '({middle},0)'" for side in ("<", ">=")]
        commands = [psql(url, f"COPY ({half}) TO STDOUT (FORMAT binary)") for half in halves]
        copies = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
        statuses = [copy.wait() for copy in copies]
        if any(statuses):
            raise RuntimeError("COPY failed")
        return iter(())

    yield Running(query, time.process_time, lambda: None, answers=False)

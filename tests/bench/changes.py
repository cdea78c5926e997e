"""MERGE and DELETE on Parquet, beside deltalake on the same files."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_flightsql import dbapi as flight_sql

from .checksum import Answer
from .contestants import CONTESTANTS, GATEWAY, GATEWAYS, Lineup, Stage
from .datasets import BY_YEAR, duckdb_over, literal, stream
from .targets import Score, at_most, faster
from .workloads import Workload
from .writes import YEAR, Writer, execute, timing

DELTALAKE = "deltalake"
TABLE = "by_year"
REWRITTEN = "files with no match rewritten"
MERGED_YEAR = 1995
MATCH = (
    f"t.{YEAR} = {MERGED_YEAR} AND t.{YEAR} = s.{YEAR}"
    " AND t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
)
ONE_ORDER = "l_orderkey = 3000001"
# 50,000 rows from all over the partition change, and 10,000 are new.
CHANGES = f"""
SELECT * EXCLUDE (n) REPLACE (
  if(n > 50000, -l_orderkey, l_orderkey) AS l_orderkey, 'merged ' || n AS l_comment
) FROM (
  SELECT *, row_number() OVER (ORDER BY hash(l_orderkey, l_linenumber)) AS n
  FROM {TABLE} WHERE {YEAR} = {MERGED_YEAR}
) WHERE n <= 60000
"""
MERGE = (
    f"MERGE INTO {TABLE} t USING changes s ON {MATCH}"
    " WHEN MATCHED THEN UPDATE BY NAME WHEN NOT MATCHED THEN INSERT BY NAME"
)
TARGETS = (faster(1.2, 1.2, (DELTALAKE,)), at_most(REWRITTEN, 0, None))
W2A = Workload("W2a", BY_YEAR, lambda _: [MERGE], TARGETS, (GATEWAY, DELTALAKE))
W2B = replace(W2A, name="W2b", queries=lambda _: [f"DELETE FROM {TABLE} WHERE {ONE_ORDER}"])
CHANGING = (W2A, W2B)


class _Copy:
    """The table, which is put back before each run."""

    def __init__(self, stage: Stage, changes: Path, matched: set[Path]) -> None:
        self.original, self.lake = stage.folder / TABLE, stage.scratch / "lake"
        self.folder, self.changes = self.lake / TABLE, changes
        files = set(self.original.rglob("*.parquet")) - matched
        self.unmatched = {self.folder / file.relative_to(self.original) for file in files}
        self.restore()
        shutil.copy(changes, self.lake)

    def restore(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self.original, self.folder)
        os.sync()

    def read(self) -> Iterator[pa.RecordBatch]:
        files = literal(self.folder / "*" / "*.parquet")
        with duckdb_over(self.original.parent) as database:
            yield from stream(database, f"FROM read_parquet({files})")

    def counts(self) -> dict[str, float]:
        return {REWRITTEN: sum(not file.exists() for file in self.unmatched)}


class _Delta:
    def __init__(self, copy: _Copy) -> None:
        self.copy = copy

    def restore(self) -> None:
        self.copy.restore()
        year = deltalake.Schema.from_arrow(pa.schema([(YEAR, pa.int64())]))
        deltalake.convert_to_deltalake(
            self.copy.folder, partition_by=year, partition_strategy="hive"
        )
        self.table = deltalake.DeltaTable(self.copy.folder)

    def merge(self) -> None:
        rows = pq.read_table(self.copy.changes)
        merger = self.table.merge(rows, MATCH, source_alias="s", target_alias="t")
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self) -> None:
        self.table.delete(ONE_ORDER)

    def read(self) -> Iterator[pa.RecordBatch]:
        self.table.vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
        return self.copy.read()


def _start(entry: Writer, name: str, stage: Stage, copy: _Copy, sql: str, stack: ExitStack) -> None:
    if name in GATEWAYS:
        stage = replace(stage, folder=copy.lake, writable="lake")
        server = stack.enter_context(CONTESTANTS[GATEWAY](stage))
        client = stack.enter_context(closing(flight_sql.connect(server.url, autocommit=True)))
        entry.clear, entry.read = copy.restore, copy.read
        entry.server = replace(timing(partial(execute, client, sql), server), counts=copy.counts)
    else:
        delta = _Delta(copy)
        entry.clear, entry.read = delta.restore, delta.read
        entry.server = timing(delta.merge if sql == MERGE else delta.delete)


def measure_changes(
    workload: Workload, lineup: Lineup, data: Path, runs: int, _: str
) -> dict[str, Score | str]:
    """Only the statement is timed. The first run is the warm-up, and its rows are checked."""
    folder, queries = workload.dataset.folder(data), workload.queries(0)
    entries = {name: Writer() for name in lineup}
    with ExitStack() as stack:
        changes = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "changes.parquet"
        with duckdb_over(folder) as database:
            database.execute(f"CREATE TABLE changes AS {CHANGES}")
            database.execute(f"COPY changes TO {literal(changes)}")
            files = (
                f"read_parquet({literal(folder / TABLE / '*' / '*.parquet')}, filename = true) t"
            )
            found = f"SEMI JOIN changes s ON {MATCH}" if workload is W2A else f"WHERE {ONE_ORDER}"
            named = database.execute(f"SELECT DISTINCT filename FROM {files} {found}").fetchall()
            matched = {Path(name) for (name,) in named}
            database.execute(f"CREATE TABLE expected AS FROM {TABLE}")
            database.execute(queries[0].replace(TABLE, "expected", 1))
            answer = Answer(database, "FROM expected", any_rows=False)
        for name, entry in entries.items():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(lineup[name], folder, [], scratch, "")
            copy = _Copy(stage, changes, matched)
            entry.attempt(
                partial(_start, name=name, stage=stage, copy=copy, sql=queries[0], stack=stack)
            )
            entry.attempt(partial(Writer.rehearse, queries=queries, answer=answer))
        for _run in range(runs):
            for entry in entries.values():
                entry.attempt(partial(Writer.run, queries=queries))
        for name, entry in entries.items():
            print(f"{workload.name}, {name}: {entry.progress()}", file=sys.stderr)
        return {name: entry.score() for name, entry in entries.items()}

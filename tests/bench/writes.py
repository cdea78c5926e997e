"""Bulk ingest of rows that the client holds in memory."""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
from adbc_driver_flightsql import dbapi as flight_sql
from adbc_driver_manager.dbapi import Connection
from adbc_driver_postgresql import dbapi as postgresql

from .checksum import Answer
from .contestants import CONTESTANTS, DIRECT, GATEWAY, GATEWAYS, IN_PROCESS, Lineup, Stage
from .datasets import BY_YEAR, PG, TPCH, duckdb_over, literal, open_duckdb, stream
from .measure import Entry
from .servers import Running, batches
from .targets import Score, Scores, Target, faster, memory_under
from .workloads import Workload

PYARROW = "pyarrow"
TABLE = "ingested"
MEGABYTES = "MB of files"
((YEAR, _),) = BY_YEAR.partition_columns


def _size_over_pyarrow(scores: Scores, workload: str) -> float | None:
    own, other = scores.get((workload, GATEWAY)), scores.get((workload, PYARROW))
    if isinstance(own, Score) and isinstance(other, Score):
        return own.counts[MEGABYTES] / other.counts[MEGABYTES]
    return None


def _near(peers: tuple[str, ...], first: float, goal: float) -> Target:
    """The gateway takes at most `first` times as long as the fastest peer."""
    return faster(round(1 / first + 0.0005, 3), goal, peers)


W1A = Workload(
    "W1a",
    TPCH,
    lambda _: [f"SELECT *, year(l_shipdate) AS {YEAR} FROM lineitem"],
    (
        _near((PYARROW, IN_PROCESS), 1.5, 1.0),
        memory_under(1000),
        Target("size of pyarrow's files", _size_over_pyarrow, (0, 1), None),
    ),
    (GATEWAY, PYARROW, IN_PROCESS),
)
W1B = Workload(
    "W1b", PG, lambda _: ["FROM lineitem"], (_near((DIRECT,), 1.2, 1.2),), (GATEWAY, DIRECT)
)
WRITES = (W1A, W1B)


class _Files:
    """A table of Parquet files, which is emptied before each run."""

    def __init__(self, stage: Stage) -> None:
        self.lake = stage.scratch / "lake"
        self.folder = self.lake / TABLE
        self.lake.mkdir()

    def counts(self) -> dict[str, float]:
        return {MEGABYTES: sum(f.stat().st_size for f in self.folder.rglob("*.parquet")) / 1e6}

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def read(self) -> Iterator[pa.RecordBatch]:
        with duckdb_over(self.lake) as database:
            yield from stream(database, f"FROM {TABLE}")


class Writer(Entry):
    """A contestant whose timed work is to write."""

    clear: Callable[[], None]
    read: Callable[[], Iterator[pa.RecordBatch]]

    def run(self, queries: list[str]) -> None:
        self.clear()
        super().run(queries)

    def rehearse(self, queries: list[str], answer: Answer) -> None:
        self.clear()
        self.warm_up(queries)
        answer.check(self.read())


def timing(write: Callable[[], object], server: Running | None = None) -> Running:
    def query(_: str) -> Iterator[pa.RecordBatch]:
        write()
        return iter(())

    if server:
        return replace(server, query=query)
    return Running(query, time.process_time, lambda: None)


def execute(client: Connection, sql: str) -> None:
    with client.cursor() as cursor:
        cursor.adbc_statement.set_sql_query(sql)
        cursor.adbc_statement.execute_update()


def _ingest(client: Connection, rows: pa.Table) -> None:
    with client.cursor() as cursor:
        cursor.adbc_ingest(TABLE, rows, mode="append")


def _columns(rows: pa.Table) -> str:
    with open_duckdb() as database:
        relation = database.from_arrow(rows)
        return ", ".join(f"{n} {t}" for n, t in zip(relation.columns, relation.types, strict=True))


@contextmanager
def _gateway(stage: Stage, rows: pa.Table) -> Iterator[tuple[Running, Connection]]:
    with (
        CONTESTANTS[GATEWAY](replace(stage, writable="pg" if stage.postgres else "lake")) as server,
        closing(flight_sql.connect(server.url, autocommit=True)) as client,
    ):
        yield timing(partial(_ingest, client, rows), server), client


def _start_files(entry: Writer, name: str, stage: Stage, rows: pa.Table, stack: ExitStack) -> None:
    files = _Files(stage)
    entry.clear, entry.read = files.clear, files.read
    if name in GATEWAYS:
        server, client = stack.enter_context(_gateway(replace(stage, folder=files.lake), rows))
        create = f"CREATE TABLE {TABLE} ({_columns(rows)}) PARTITIONED BY ({YEAR})"
        entry.clear = partial(_recreate, client, create)
    elif name == PYARROW:
        options = ds.ParquetFileFormat().make_write_options(compression="zstd")
        server = timing(
            lambda: ds.write_dataset(
                rows,
                files.folder,
                format="parquet",
                file_options=options,
                partitioning=[YEAR],
                partitioning_flavor="hive",
                min_rows_per_group=122_880,  # or each batch makes a row group a partition
            )
        )
    else:
        database = stack.enter_context(open_duckdb())
        database.register("given", rows)
        how = f"FORMAT parquet, COMPRESSION zstd, PARTITION_BY {YEAR}"
        server = timing(lambda: database.execute(f"COPY given TO {literal(files.folder)} ({how})"))
    entry.server = replace(server, counts=files.counts)


def _recreate(client: Connection, *statements: str) -> None:
    for sql in (f"DROP TABLE IF EXISTS {TABLE}", *statements):
        execute(client, sql)


def _start_database(
    entry: Writer, name: str, stage: Stage, rows: pa.Table, stack: ExitStack
) -> None:
    direct = stack.enter_context(closing(postgresql.connect(stage.postgres, autocommit=True)))
    entry.clear = partial(_recreate, direct, f"CREATE TABLE {TABLE} (LIKE lineitem)", "CHECKPOINT")
    entry.read = lambda: batches(direct, f"SELECT * FROM {TABLE}")
    if name in GATEWAYS:
        entry.server, _ = stack.enter_context(_gateway(stage, rows))
    else:
        entry.server = timing(partial(_ingest, direct, rows))


def measure_writes(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    """Only the write is timed. The first run is the warm-up, and its rows are checked."""
    folder, queries = workload.dataset.folder(data), workload.queries(0)
    with duckdb_over(folder) as database:
        answer = Answer(database, queries[0], any_rows=False)
        rows = stream(database, queries[0]).read_all()
    entries = {name: Writer() for name in lineup}
    start = _start_database if postgres else _start_files
    with ExitStack() as stack:
        for name, entry in entries.items():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(lineup[name], folder, [], scratch, postgres)
            entry.attempt(partial(start, name=name, stage=stage, rows=rows, stack=stack))
            entry.attempt(partial(Writer.rehearse, queries=queries, answer=answer))
        for _ in range(runs):
            for entry in entries.values():
                entry.attempt(partial(Writer.run, queries=queries))
        scores = {name: entry.score() for name, entry in entries.items()}
    for name, score in scores.items():
        sizes = score.counts if isinstance(score, Score) else {}
        described = "".join(f", {size:.0f} {unit}" for unit, size in sizes.items())
        print(f"{workload.name}, {name}: {entries[name].progress()}{described}", file=sys.stderr)
    return scores

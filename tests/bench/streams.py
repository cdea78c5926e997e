"""Streams over Kafka: how fast a backlog drains, and how late live records arrive."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions, dbapi
from adbc_driver_manager.dbapi import Connection

from tests.harness import service

from . import kafka
from .checksum import Answer
from .contestants import CONTESTANTS, GATEWAY, GATEWAYS, Lineup, Stage
from .datasets import Dataset, open_duckdb
from .measure import Entry
from .servers import Running, batches
from .targets import Score, faster, within
from .workloads import Workload

CONFLUENT = "confluent-kafka"
WARM_UP_RECORDS = kafka.RECORDS_A_SECOND

_IN_KAFKA = Dataset("kafka", lambda _data, _folder: None)
T1_DRAIN = Workload(
    "T1 drain",
    _IN_KAFKA,
    lambda _: [f'SELECT key, value, partition, "offset", timestamp FROM {kafka.BACKLOG}'],
    (faster(1.5, 3.0, (CONFLUENT,)),),
    (GATEWAY, CONFLUENT),
)
T1_DELAY = Workload(
    "T1 p99 delay",
    _IN_KAFKA,
    lambda _: [f"SELECT value FROM {kafka.LIVE}"],
    (within(CONFLUENT, 3.0, 1.5),),
    (GATEWAY, CONFLUENT),
)
STREAMS = (T1_DRAIN, T1_DELAY)

_names = (f"run{number}" for number in count())


def _call(client: Connection, sql: str) -> list[dict[str, object]]:
    return [row for batch in batches(client, sql) for row in batch.to_pylist()]


def _drain(client: Connection, query: str) -> Iterator[pa.RecordBatch]:
    name = next(_names)
    _call(client, f"CREATE STREAM {name} WITH (start = 'earliest') AS {query}")
    while begun := _call(client, f"CALL begin_batch('{name}')"):
        number = begun[0]["batch_id"]
        yield from batches(client, f"SELECT * FROM read_batch('{name}', {number})")
        _call(client, f"CALL commit_batch('{name}', {number})")


@contextmanager
def _follow(url: str, client: Connection, query: str) -> Iterator[Iterator[bytes]]:
    """Epochs are committed in the background, as the peer's offsets are."""
    name = next(_names)
    _call(client, f"CREATE STREAM {name} WITH (start = 'latest') AS {query}")
    commits: list[Future[object]] = []

    def values(result: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
        for batch in result:
            for row in batch.to_pylist():
                if row["_closed"]:
                    commit = f"CALL commit_batch('{name}', {row['_epoch']})"
                    commits.append(committer.submit(_call, client, commit))
                else:
                    yield row["value"]

    limit = {DatabaseOptions.TIMEOUT_FETCH.value: str(kafka.PATIENCE_SECONDS)}
    with (
        closing(dbapi.connect(url, limit, autocommit=True)) as follower,
        follower.cursor() as cursor,
        ThreadPoolExecutor(1) as committer,
    ):
        cursor.execute(f"SELECT * FROM follow('{name}', markers = true)")
        yield values(cursor.fetch_record_batch())
    for commit in commits:
        commit.result()
    _call(client, f"DROP STREAM {name}")


class _Consumer(Entry):
    broker: str
    follow: Callable[[str], AbstractContextManager[Iterator[bytes]]]

    def connect(self, name: str, stage: Stage, stack: ExitStack) -> None:
        self.broker = stage.lake
        if name in GATEWAYS:
            server = stack.enter_context(CONTESTANTS[GATEWAY](stage))
            client = stack.enter_context(closing(dbapi.connect(server.url, autocommit=True)))
            self.server = replace(server, query=partial(_drain, client))
            self.follow = partial(_follow, server.url, client)
        else:
            self.server = Running(
                lambda _: kafka.drain(self.broker), time.process_time, lambda: None
            )
            self.follow = lambda _: kafka.follow(self.broker)

    def time_delay(self, query: str, counted: bool = True) -> None:
        """A run's time is the 99th percentile of its records' delays."""
        self._place = "follow"
        before, delays = self.server.cpu_seconds(), {}
        sender = [sys.executable, "-m", kafka.__name__, self.broker]
        with self.follow(query) as values, subprocess.Popen(sender):
            for value in islice(values, kafka.LIVE_RECORDS):
                number, sent = kafka.STAMP.unpack_from(value)
                delays[number] = time.monotonic() - sent
        if len(delays) != kafka.LIVE_RECORDS:
            raise ValueError(f"{len(delays)} different records, not {kafka.LIVE_RECORDS}")
        if not counted:
            return
        warm = [delay for number, delay in delays.items() if number >= WARM_UP_RECORDS]
        self.times.append([statistics.quantiles(warm, n=100)[98]])
        self.cpu_seconds += self.server.cpu_seconds() - before
        self.peak_bytes = self.server.peak_bytes()


def _steps(workload: Workload, broker: str, runs: int) -> list[Callable[[Entry], None]]:
    [query] = queries = workload.queries(0)
    if workload is T1_DELAY:
        kafka.create_topic(broker, kafka.LIVE)
        run = partial(_Consumer.time_delay, query=query)
        return [partial(run, counted=False), *[run] * runs]
    kafka.create_topic(broker, kafka.BACKLOG)
    kafka.fill_backlog(broker)
    with open_duckdb() as database:
        answers = [(query, Answer(database, kafka.BACKLOG_ROWS, any_rows=False))]
    timed = [partial(Entry.run, queries=queries)] * runs
    return [partial(Entry.warm_up, queries=queries), *timed, partial(Entry.check, answers=answers)]


def measure_streams(
    workload: Workload, lineup: Lineup, data: Path, runs: int, postgres: str
) -> dict[str, Score | str]:
    entries = {name: _Consumer() for name in lineup}
    with ExitStack() as stack:
        broker = stack.enter_context(service("kafka"))
        steps = _steps(workload, broker, runs)
        for name, entry in entries.items():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stage = Stage(lineup[name], data, [], scratch, postgres, lake=broker)
            entry.attempt(partial(_Consumer.connect, name=name, stage=stage, stack=stack))
        for step in steps:
            for entry in entries.values():
                entry.attempt(step)
    for name, entry in entries.items():
        print(f"{workload.name}, {name}: {entry.progress()}", file=sys.stderr)
    return {name: entry.score() for name, entry in entries.items()}

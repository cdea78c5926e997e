"""Querying a server, and watching what it uses."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
from adbc_driver_flightsql import DatabaseOptions, dbapi
from adbc_driver_manager.dbapi import Connection

from tests.harness import LOOPBACK, other_server

from .usage import sampled


@dataclass(frozen=True)
class Running:
    """A contestant that is ready for queries."""

    query: Callable[[str], Iterator[pa.RecordBatch]]
    cpu_seconds: Callable[[], float]
    peak_bytes: Callable[[], int | None]
    answers: bool = True  # false for a yardstick that does not give the query's rows
    url: str = ""
    counts: Callable[[], dict[str, float]] = dict  # figures other than time and memory


def batches(client: Connection, sql: str) -> Iterator[pa.RecordBatch]:
    with client.cursor() as cursor:
        cursor.execute(sql)
        yield from cursor.fetch_record_batch()


@contextmanager
def watched(url: str, pid: int, large_messages: bool = False) -> Iterator[Running]:
    """Connect to a Flight SQL server with ADBC."""
    options = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(1 << 30)} if large_messages else {}
    with sampled(pid) as usage, closing(dbapi.connect(url, options, autocommit=True)) as client:
        yield Running(partial(batches, client), usage.cpu_seconds, usage.peak_bytes, url=url)


@contextmanager
def flight_server(
    command: list[str],
    port: int,
    scratch: Path,
    env: dict[str, str] | None = None,
    large_messages: bool = False,
) -> Iterator[Running]:
    """Run a peer, and connect to it."""
    with (
        other_server(command, port, scratch / "server.log", env) as process,
        watched(f"grpc://{LOOPBACK}:{port}", process.pid, large_messages) as server,
    ):
        yield server

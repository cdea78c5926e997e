"""Starting a server on loopback, querying it and watching what it uses."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import pyarrow as pa
from adbc_driver_flightsql import dbapi
from adbc_driver_manager.dbapi import Connection

LOOPBACK = "127.0.0.1"
START_SECONDS = 60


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


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _await_port(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"did not start: {log.read_text()[-500:]}")


def _peak_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


@contextmanager
def flight_server(
    command: list[str],
    port: int,
    scratch: Path,
    env: dict[str, str] | None = None,
    client_options: dict[str, str] | None = None,
) -> Iterator[Running]:
    """Run a Flight SQL server, and connect to it with ADBC."""
    log = scratch / "server.log"
    with log.open("wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=out, env=os.environ | (env or {}))
    try:
        _await_port(process, port, log)
        usage = psutil.Process(process.pid)
        url = f"grpc://{LOOPBACK}:{port}"
        with closing(dbapi.connect(url, client_options, autocommit=True)) as client:
            yield Running(
                partial(batches, client),
                lambda: float(sum(usage.cpu_times()[:2])),
                lambda: _peak_bytes(process.pid),
                url=url,
            )
    finally:
        process.kill()
        process.wait()

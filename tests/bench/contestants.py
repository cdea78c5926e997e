"""The gateway and its peers. Each starts afresh for a workload."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from tests.harness import LOOPBACK, free_ports, running

from .datasets import Table, duckdb_over, literal, stream, tool
from .postgres import adbc_reader, connectorx_reader, two_copies
from .servers import Running, flight_server, watched


@dataclass(frozen=True)
class Stage:
    """What a contestant needs to start."""

    binary: Path
    folder: Path
    tables: list[Table]
    scratch: Path
    postgres: str  # a URL, if the data set is there
    lake: str = ""  # a URL that the gateway serves in place of the folder
    writable: str = ""  # a source that the gateway may change


# The contestants of a workload, each with the gateway binary that it runs or reads from.
Lineup = dict[str, Path]


@contextmanager
def _gateway(stage: Stage) -> Iterator[Running]:
    args = [f"pg={stage.postgres}"] if stage.postgres else []
    args += [f"lake={stage.lake or stage.folder}"]
    args += ["--writable", stage.writable] if stage.writable else []
    state, log = stage.scratch / "state", stage.scratch / "server.log"
    with running("serve", *args, state=state, log=log, binary=stage.binary) as gateway:
        with watched(gateway.url, gateway.process.pid) as server:
            yield server
        gateway.process.kill()  # as the peers are, so that no start's time includes a drain


@contextmanager
def _select_one(stage: Stage) -> Iterator[Running]:
    """The gateway's cost for any query. As in a lookup by key, the literal varies."""
    numbers = count(1)
    with _gateway(stage) as server:
        yield replace(
            server, query=lambda _: server.query(f"SELECT {next(numbers)}"), answers=False
        )


@contextmanager
def _without_pushdown(stage: Stage) -> Iterator[Running]:
    with _gateway(stage) as server:
        list(server.query("SET pushdown = off"))
        yield server


@contextmanager
def _sail(stage: Stage) -> Iterator[Running]:
    [port] = free_ports(1)
    command = [tool("sail"), "flight", "server", "--ip", LOOPBACK, "--port", str(port)]
    with flight_server(command, port, stage.scratch, {"SAIL_MODE": "local"}) as server:
        for table in stage.tables:
            path = literal(f"{table.path}/")
            view = f"CREATE TEMPORARY VIEW {table.name} USING parquet"
            list(server.query(f"{view} OPTIONS (path {path})"))
        yield server


def _roapi_table(table: Table) -> dict[str, object]:
    columns = [{"name": n, "data_type": t} for n, t in table.partition_columns]
    return {
        "name": table.name,
        "uri": f"{table.path}/",
        "option": {"format": "parquet", "use_memory_table": False},
        "partition_columns": columns or None,
    }


def _roapi(stage: Stage) -> AbstractContextManager[Running]:
    ports = dict(zip(("flight_sql", "http", "postgres"), free_ports(3), strict=True))
    settings = {
        "addr": {name: f"{LOOPBACK}:{port}" for name, port in ports.items()},
        "tables": [_roapi_table(table) for table in stage.tables],
    }
    file = stage.scratch / "roapi.yaml"
    file.write_text(json.dumps(settings))
    command = [tool("roapi"), "-c", str(file)]
    return flight_server(command, ports["flight_sql"], stage.scratch, large_messages=True)


def _flight_peer(mode: str, stage: Stage) -> AbstractContextManager[Running]:
    [port] = free_ports(1)
    command = [sys.executable, "-m", f"{__package__}.flight_peer"]
    command += [str(stage.folder), str(port), mode]
    return flight_server(command, port, stage.scratch)


@contextmanager
def _in_process(stage: Stage) -> Iterator[Running]:
    with duckdb_over(stage.folder) as database:

        def query(sql: str) -> Iterator[pa.RecordBatch]:
            yield from stream(database, sql)

        yield Running(query, time.process_time, lambda: None)


@contextmanager
def restarting(name: str, stage: Stage) -> Iterator[Running]:
    """A contestant that is started for each query."""
    cpu_seconds, peaks = 0.0, [0]

    def query(sql: str) -> Iterator[pa.RecordBatch]:
        nonlocal cpu_seconds
        with CONTESTANTS[name](stage) as server:
            yield from server.query(sql)
            cpu_seconds += server.cpu_seconds()
            peaks.append(server.peak_bytes() or 0)

    yield Running(query, lambda: cpu_seconds, lambda: max(peaks))


GATEWAY = "flightgate"
BASELINE = "baseline"  # another build of the gateway, which does whatever the gateway does
GATEWAYS = (GATEWAY, BASELINE)
LOCAL = "flightgate-local"
IN_PROCESS = "in-process"
LIMIT = "limit"
COPY_LIMIT = "copy-limit"
SELECT_ONE = "select-1"
NO_PUSHDOWN = "pushdown-off"
DIRECT = "adbc-postgresql"
DIRECT_READERS = (DIRECT, "connectorx")
PEERS = ("duckdb", "sail", "roapi")

CONTESTANTS: dict[str, Callable[[Stage], AbstractContextManager[Running]]] = {
    GATEWAY: _gateway,
    BASELINE: _gateway,
    LOCAL: _gateway,
    "duckdb": partial(_flight_peer, "run"),
    "sail": _sail,
    "roapi": _roapi,
    LIMIT: partial(_flight_peer, "replay"),
    IN_PROCESS: _in_process,
    DIRECT: lambda stage: adbc_reader(stage.postgres),
    "connectorx": lambda stage: connectorx_reader(stage.postgres),
    COPY_LIMIT: lambda stage: two_copies(stage.postgres),
    SELECT_ONE: _select_one,
    NO_PUSHDOWN: _without_pushdown,
}

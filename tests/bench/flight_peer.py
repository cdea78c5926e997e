"""DuckDB behind the least of Flight SQL that ADBC needs.

Usage: python -m tests.bench.flight_peer FOLDER PORT run|replay

With `replay` it keeps each result in memory, which shows the wire's limit.
"""

import sys
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from .datasets import duckdb_over, stream


def _fields(message: bytes) -> dict[int, bytes]:
    """Read a protobuf message's leading length-delimited fields."""
    fields, rest = {}, iter(message)
    for tag in rest:
        if tag & 7 != 2:
            break
        length = 0
        for place, byte in enumerate(rest):
            length |= (byte & 127) << 7 * place
            if byte < 128:
                break
        fields[tag >> 3] = bytes(next(rest) for _ in range(length))
    return fields


class Peer(flight.FlightServerBase):  # type: ignore[misc]
    def __init__(self, folder: Path, port: int, replay: bool) -> None:
        self._database = duckdb_over(folder)
        self._replay = replay
        self._held: dict[str, pa.Table] = {}
        self._planned: dict[bytes, pa.RecordBatchReader] = {}
        super().__init__(f"grpc://127.0.0.1:{port}")

    def _run(self, sql: str) -> pa.RecordBatchReader:
        if sql not in self._held:
            reader = stream(self._database, sql)
            if not self._replay:
                return reader
            self._held[sql] = reader.read_all()
        return self._held[sql].to_reader()

    def get_flight_info(self, _context: Any, descriptor: Any) -> Any:
        command = _fields(descriptor.command)
        if not command[1].endswith(b".CommandStatementQuery"):
            raise pa.ArrowNotImplementedError("only statements are served")
        reader = self._run(_fields(command[2])[1].decode())
        ticket = uuid.uuid4().bytes
        self._planned[ticket] = reader
        endpoints = [flight.FlightEndpoint(ticket, [])]
        return flight.FlightInfo(reader.schema, descriptor, endpoints, -1, -1)

    def do_get(self, _context: Any, ticket: Any) -> Any:
        return flight.RecordBatchStream(self._planned.pop(ticket.ticket))

    def do_action(self, _context: Any, _action: Any) -> Any:
        raise pa.ArrowNotImplementedError("nothing is prepared")


if __name__ == "__main__":
    Peer(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "replay").serve()

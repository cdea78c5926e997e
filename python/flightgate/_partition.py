"""Reading one endpoint, from whichever replica answers.

A ticket need not give its rows in the same order twice, so a read never resumes part way. It
starts again, and only while none of its rows has been handed on.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from tempfile import SpooledTemporaryFile
from typing import Literal, TypeVar

import pyarrow as pa
from pyarrow import flight

from ._channels import Channels, none_answered, rotated
from ._errors import Error, UnavailableError

SPOOL_MEMORY_BYTES = 64 << 20
# For engines whose tasks wait for a worker, and may run again.
TASK_SETTINGS = {"lease": "10m"}

Batches = Generator[pa.RecordBatch, None, None]
# Where a partition's rows wait until the last has arrived.
Hold = Literal["nowhere", "memory", "spool"]
T = TypeVar("T")


class Cancellation:
    """Ends streams that other threads are waiting on."""

    def __init__(self) -> None:
        self.requested = False
        self._lock = threading.Lock()
        self._streams: set[flight.FlightStreamReader] = set()

    @contextmanager
    def watching(self, stream: flight.FlightStreamReader) -> Iterator[None]:
        try:
            with self._lock:
                if self.requested:
                    raise Error("the read was cancelled")
                self._streams.add(stream)
            yield
        finally:
            with self._lock:
                self._streams.discard(stream)
            stream.cancel()

    def cancel(self) -> None:
        with self._lock:
            self.requested = True
            for stream in self._streams:
                stream.cancel()


@dataclass(frozen=True)
class Partition:
    """One endpoint of a result. It can be pickled and read elsewhere until its ticket expires.

    One that shares a PostgreSQL snapshot lasts only as long as the setting `lease` allows.
    """

    schema: pa.Schema = field(repr=False)
    urls: tuple[str, ...]
    _ticket: bytes = field(repr=False)
    _channels: Channels = field(repr=False)

    def read_table(self) -> pa.Table:
        """Return all its rows, starting again on another replica if one fails."""
        return pa.Table.from_batches(self._read("memory", Cancellation()), self.schema)

    def batches(self, *, spool: bool = False, attempt: int = 0) -> Batches:
        """Yield its rows as they arrive; losing the replica after the first is an error.

        With `spool`, they wait in a temporary file until all have arrived, so that another
        replica can take over at any point. Each `attempt` starts with the next replica.
        """
        return self._read("spool" if spool else "nowhere", Cancellation(), attempt)

    def _read(self, hold: Hold, cancellation: Cancellation, attempt: int = 0) -> Batches:
        def receive(keep: Callable[[Batches], T]) -> T:
            failures = []
            for url in rotated(self.urls, attempt):
                try:
                    return keep(self._stream(url, cancellation))
                except UnavailableError as failure:
                    failures.append(failure)
            raise none_answered(failures)

        if hold == "memory":
            yield from receive(list)
        elif hold == "spool":
            with receive(self._spooled) as file:
                yield from pa.ipc.open_stream(file)
        else:
            first, rest = receive(lambda stream: (next(stream, None), stream))
            with closing(rest):
                if first is not None:
                    yield first
                    yield from rest

    def _stream(self, url: str, cancellation: Cancellation) -> Batches:
        with self._channels.to(url) as client:
            stream = client.do_get(flight.Ticket(self._ticket), self._channels.options)
            with cancellation.watching(stream):
                for chunk in stream:
                    yield chunk.data

    def _spooled(self, batches: Batches) -> SpooledTemporaryFile[bytes]:
        file = SpooledTemporaryFile(SPOOL_MEMORY_BYTES)  # noqa: SIM115
        try:
            with closing(batches), pa.ipc.new_stream(file, self.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
        except BaseException:
            file.close()
            raise
        file.seek(0)
        return file

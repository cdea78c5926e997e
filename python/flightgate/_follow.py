"""Following a stream, and acknowledging each epoch once the caller is done with it."""

import json
import math
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa
from pyarrow import flight

from ._batches import Delivery
from ._errors import Error, translated
from ._partition import Partition
from ._plan import Planner
from ._sql import quote_text

EPOCH = "_epoch"


class _Feed:
    """The endless result. Another thread reads it, as pyarrow's wait ignores Ctrl-C."""

    def __init__(self, partition: Partition) -> None:
        self._url, channels = partition.urls[0], partition._channels.without_timeout()
        with channels.to(self._url) as client:
            self._stream = client.do_get(flight.Ticket(partition._ticket), channels.options)
        self._channels = channels
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="flightgate")
        self._closed = False

    def _read(self) -> tuple[int, pa.RecordBatch | None]:
        with translated(self._url, None):
            for rows, metadata in self._stream:
                if rows is not None and rows.num_rows:
                    return rows[EPOCH][0].as_py(), rows.drop_columns(EPOCH)
                if metadata:
                    return json.loads(metadata.to_pybytes())["epoch"], None
        raise Error("the gateway ended the stream")

    def take(self, wait: float = math.inf) -> tuple[int, pa.RecordBatch | None]:
        """Return an epoch with some of its rows, or with None at its close."""
        if self._closed:
            raise Error("the stream is no longer being followed")
        try:
            return self._thread.submit(self._read).result(None if wait == math.inf else wait)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed = True
        self._stream.cancel()
        self._thread.shutdown()
        self._channels.close()


class Epoch(Delivery):
    """An iterator of an epoch's record batches as they arrive, which ends at its close."""

    def __init__(
        self, planner: Planner, stream: str, number: int, first: pa.RecordBatch, feed: _Feed
    ) -> None:
        super().__init__(planner, stream, number)
        self.schema = first.schema
        self._first: pa.RecordBatch | None = first
        self._feed = feed

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self

    def __next__(self) -> pa.RecordBatch:
        rows, self._first = self._first, None
        if rows is None and not self._read:
            number, rows = self._feed.take()
            if number != self.id:
                self._feed.close()
                raise Error(f"the gateway sent epoch {number} before it closed epoch {self.id}")
        if rows is None:
            self._read = True
            raise StopIteration
        return rows

    def read_table(self) -> pa.Table:
        """Wait for the close, and return the remaining rows."""
        return pa.Table.from_batches(list(self), self.schema)

    def commit(self) -> None:
        """Wait for the close, passing over any remaining rows, and commit."""
        for _ in self:
            pass
        super().commit()


def follow(planner: Planner, stream: str, wait: float) -> Generator[Epoch, None, None]:
    [partition] = planner(f"FROM follow({quote_text(stream)})", ()).partitions
    with closing(_Feed(partition)) as feed:
        while True:
            try:
                number, first = feed.take(wait)
            except TimeoutError:
                return
            if first is not None:
                epoch = Epoch(planner, stream, number, first, feed)
                yield epoch
                epoch._leave()

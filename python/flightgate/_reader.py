"""Reading partitions in parallel and handing their rows over in order."""

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Self

import pyarrow as pa

from ._errors import Error
from ._partition import Cancellation, Hold, Partition
from ._progress import Progress

BATCHES_AHEAD = 8
THREADS = 4


class _Fetches:
    """The threads behind a reader. They do not refer to it, so dropping it stops them."""

    def __init__(self, partitions: Sequence[Partition], threads: int, hold: Hold) -> None:
        self._partitions = partitions
        self._hold: Hold = hold
        self._threads = threads
        self._cancellation = Cancellation()
        self._changed = threading.Condition()
        # None ends a partition's queue.
        self._queues: list[deque[pa.RecordBatch | None]] = [deque() for _ in partitions]
        self._started = 0
        self._finished = 0
        self._failure: BaseException | None = None
        self._workers = [
            threading.Thread(target=self._work, name="flightgate", daemon=True)
            for _ in partitions[:threads]
        ]
        for worker in self._workers:
            worker.start()

    @property
    def done(self) -> bool:
        return self._finished == len(self._partitions)

    def take(self) -> pa.RecordBatch | None:
        """Return the next batch, or None at the end of each partition."""
        with self._changed:
            queue = self._queues[self._finished]
            self._changed.wait_for(lambda: queue or self._failure is not None)
            if self._failure is not None:
                raise self._failure
            batch = queue.popleft()
            self._finished += batch is None
            self._changed.notify_all()
            return batch

    def stop(self, failure: BaseException) -> None:
        with self._changed:
            if self._failure is None:
                self._failure = failure
            for queue in self._queues:
                queue.clear()
            self._changed.notify_all()
        self._cancellation.cancel()

    def close(self) -> None:
        self.stop(Error("the reader was closed before the last row"))
        for worker in self._workers:
            if worker is not threading.current_thread():
                worker.join(timeout=1)  # one that is still connecting cannot be cancelled

    def _await_room(self, has_room: Callable[[], bool]) -> None:
        if self._hold != "memory":
            self._changed.wait_for(lambda: has_room() or self._failure is not None)
        if self._failure is not None:
            raise self._failure

    def _put(self, index: int, batch: pa.RecordBatch | None) -> None:
        with self._changed:
            self._await_room(lambda: len(self._queues[index]) < BATCHES_AHEAD)
            self._queues[index].append(batch)
            self._changed.notify_all()

    def _claim(self) -> int | None:
        with self._changed:
            if (index := self._started) == len(self._partitions):
                return None
            self._started += 1
            self._await_room(lambda: index < self._finished + self._threads)
            return index

    def _work(self) -> None:
        try:
            while (index := self._claim()) is not None:
                batches = self._partitions[index]._read(self._hold, self._cancellation)
                with closing(batches):
                    for batch in batches:
                        self._put(index, batch)
                self._put(index, None)
        except BaseException as failure:
            self.stop(failure)


class Reader:
    """An iterator of record batches. It ends only after the last row; any other end is an error.

    Polars, DuckDB and `pyarrow.RecordBatchReader.from_stream` accept it as an Arrow stream.
    """

    def __init__(
        self,
        schema: pa.Schema,
        partitions: Sequence[Partition],
        *,
        threads: int,
        hold: Hold,
        progress: bool,
    ) -> None:
        if threads < 1:
            raise ValueError("threads must be at least 1")
        self.schema = schema
        self._progress = Progress(len(partitions)) if progress else None
        self._fetches = _Fetches(partitions, threads, hold)
        self._stop = weakref.finalize(self, self._fetches.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        while not self._fetches.done:
            batch = self._fetches.take()
            if self._progress:
                rows = 0 if batch is None else batch.num_rows
                self._progress.advance(rows=rows, partitions=batch is None)
            if batch is not None:
                return batch
        self.close()
        raise StopIteration

    def read_all(self) -> pa.Table:
        """Return the remaining rows."""
        with self:
            return pa.Table.from_batches(list(self), self.schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = pa.RecordBatchReader.from_batches(self.schema, self)
        return stream.__arrow_c_stream__(requested_schema)

    def close(self) -> None:
        """Cancel the query, if it is still running. Any thread may call this."""
        self._stop()
        if self._progress:
            self._progress.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

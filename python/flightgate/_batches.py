"""Reading a stream batch by batch, and committing each once the caller is done with it."""

import time
from collections.abc import Generator

import pyarrow as pa

from ._errors import Error
from ._plan import Plan, Planner
from ._reader import THREADS, Reader
from ._sql import quote_text


class Delivery:
    """Rows that come again, under the same `id`, until they are committed."""

    def __init__(self, planner: Planner, stream: str, number: int) -> None:
        self.stream = stream
        self.id = number
        self._planner = planner
        self._read = False
        self._committed = False

    def commit(self) -> None:
        """Commit now, as before a `break`, or to pass over the rows."""
        if not self._committed:
            self._planner("CALL commit_batch(?, ?)", [self.stream, self.id]).read_table()
            self._committed = True

    def _leave(self) -> None:
        # Otherwise list(), or anything else that looks ahead, would lose rows.
        if not (self._read or self._committed):
            raise Error(
                f"batch {self.id} of stream {self.stream} was not read, so it is not committed;"
                " read it before asking for the next, or call its commit()"
            )
        self.commit()


class Batch(Delivery):
    """One micro-batch. `start` and `end` are its offsets, as text."""

    def __init__(self, planner: Planner, stream: str, number: int, start: str, end: str) -> None:
        super().__init__(planner, stream, number)
        self.start = start
        self.end = end

    def plan(self) -> Plan:
        """Return its partitions, to read them elsewhere."""
        plan = self._planner(f"FROM read_batch({quote_text(self.stream)}, {self.id})", ())
        self._read = True
        return plan

    def read_table(self, *, threads: int = THREADS) -> pa.Table:
        """Return every row."""
        return self.plan().read_table(threads=threads)

    def reader(self, *, threads: int = THREADS) -> Reader:
        """Stream the rows in bounded memory."""
        return self.plan().reader(threads=threads)


def batches(
    planner: Planner, stream: str, wait: float, poll: float
) -> Generator[Batch, None, None]:
    deadline = time.monotonic() + wait
    while True:
        if begun := planner("CALL begin_batch(?)", [stream]).read_table().to_pylist():
            batch = Batch(planner, stream, *begun[0].values())
            yield batch
            batch._leave()
            deadline = time.monotonic() + wait
        elif (left := deadline - time.monotonic()) > 0:
            time.sleep(min(poll, left))
        else:
            return

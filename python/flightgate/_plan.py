"""A planned query, and the ways to read it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ._partition import Partition
from ._reader import THREADS, Reader


@dataclass(frozen=True)
class Plan:
    """A planned query. Its rows are those of its partitions, one after another."""

    schema: pa.Schema
    partitions: tuple[Partition, ...]

    def read_table(self, *, threads: int = THREADS, progress: bool = False) -> pa.Table:
        """Return every row. A partition whose replica fails is read again from another."""
        return Reader(
            self.schema, self.partitions, threads=threads, hold="memory", progress=progress
        ).read_all()

    def reader(
        self, *, threads: int = THREADS, progress: bool = False, spool: bool = False
    ) -> Reader:
        """Stream the rows in bounded memory. For `spool`, see `Partition.batches`."""
        return Reader(
            self.schema,
            self.partitions,
            threads=threads,
            hold="spool" if spool else "nowhere",
            progress=progress,
        )


# Plans a statement with its parameters. It is all that a stream's batches need of a connection.
Planner = Callable[[str, Sequence[object]], Plan]

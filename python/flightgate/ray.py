"""A Ray Data datasource with one read task per endpoint."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Unpack

import pyarrow as pa
from ray.data import DataContext, Dataset, Datasource, ReadTask, read_datasource
from ray.data.block import BlockMetadata

from ._client import ConnectOptions, connect
from ._partition import TASK_SETTINGS, Partition
from ._sql import statement

__all__ = ["FlightgateDatasource", "read"]


def _blocks(partition: Partition) -> Iterator[pa.Table]:
    # Ray keeps the blocks of a task that fails part way, so none is yielded until all are here.
    empty = True
    for batch in partition.batches(spool=True):
        empty = False
        yield pa.Table.from_batches([batch])
    if empty:
        yield partition.schema.empty_table()


class FlightgateDatasource(Datasource):
    """A table or query, planned once: every pass over the dataset redeems the same tickets."""

    def __init__(
        self,
        url: str | Sequence[str],
        *,
        table: str | None = None,
        query: str | None = None,
        parameters: Sequence[object] = (),
        **options: Unpack[ConnectOptions],
    ) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        options["settings"] = {**TASK_SETTINGS, **(options.get("settings") or {})}
        with connect(url, **options) as connection:
            self._plan = connection.plan(statement(table, query), parameters)

    def estimate_inmemory_data_size(self) -> int | None:
        return None

    def get_read_tasks(
        self,
        parallelism: int,
        per_task_row_limit: int | None = None,
        data_context: DataContext | None = None,
    ) -> list[ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [
            ReadTask(partial(_blocks, partition), unknown, self._plan.schema, per_task_row_limit)
            for partition in self._plan.partitions
        ]


def read(
    url: str | Sequence[str],
    *,
    table: str | None = None,
    query: str | None = None,
    parameters: Sequence[object] = (),
    **options: Unpack[ConnectOptions],
) -> Dataset:
    """Return a dataset of a table or query. The options are those of `flightgate.connect`."""
    source = FlightgateDatasource(url, table=table, query=query, parameters=parameters, **options)
    dataset: Dataset = read_datasource(source, override_num_blocks=len(source._plan.partitions))
    return dataset

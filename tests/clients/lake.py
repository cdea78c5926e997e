"""The tables that the client tests read, written by pyarrow."""

import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

REGIONS = ["east", "north", "south", "west"]

PEOPLE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "name": ["Ada", "O'Neil", None],
        "balance": pa.array([Decimal("10.50"), None, Decimal("-0.01")], pa.decimal128(9, 2)),
        "born": [datetime.date(1990, 1, 2), datetime.date(1969, 12, 31), None],
    }
)

# Several batches and row groups for each region.
_IDS = range(80_000)
EVENTS = pa.table(
    {
        "id": list(_IDS),
        "score": [None if i % 7 == 0 else i % 100 / 4 for i in _IDS],
        "label": [f"label {i % 13}" for i in _IDS],
        "region": [REGIONS[i % 4] for i in _IDS],
    }
)


def write_lake(folder: Path) -> None:
    folder.mkdir()
    pq.write_table(PEOPLE, folder / "people.parquet")
    pq.write_to_dataset(EVENTS, folder / "events", partition_cols=["region"], row_group_size=5000)


def write_archive(folder: Path) -> None:
    """A second catalog. One partition of `torn` is cut short."""
    folder.mkdir()
    pq.write_table(pa.table({"id": [99]}), folder / "people.parquet")
    pq.write_to_dataset(EVENTS, folder / "torn", partition_cols=["region"])
    [last] = (folder / "torn" / "region=west").iterdir()
    last.write_bytes(last.read_bytes()[:1000])

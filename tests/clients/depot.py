"""Tables for clients and engines to read: one of every type, and one too large to buffer."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .lake import REGIONS, write_lake

_MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123456)
_PLACE = pa.struct([("x", pa.int32()), ("name", pa.string())])
_VALUES: dict[str, tuple[pa.DataType, object, object]] = {
    "boolean": (pa.bool_(), False, True),
    **{f"int{n}": (pa.type_for_alias(f"int{n}"), -(2 ** (n - 1)), 7) for n in (8, 16, 32, 64)},
    **{f"uint{n}": (pa.type_for_alias(f"uint{n}"), 0, 2**n - 1) for n in (8, 16, 32, 64)},
    "float": (pa.float32(), -0.5, float("inf")),
    "double": (pa.float64(), 0.1, 1e300),
    "decimal": (pa.decimal128(9, 2), Decimal("-0.01"), Decimal("1234567.89")),
    "wide_decimal": (pa.decimal128(38, 10), Decimal(0), Decimal("9" * 28 + "." + "9" * 10)),
    "text": (pa.string(), "", "O'Neil ünï 😀"),
    "blob": (pa.binary(), b"", b"\x00\xff"),
    "date": (pa.date32(), date(1969, 12, 31), _MOMENT.date()),
    "time": (pa.time64("us"), time(0), _MOMENT.time()),
    "timestamp_ms": (pa.timestamp("ms"), datetime(1960, 1, 1), _MOMENT.replace(microsecond=1000)),
    "timestamp": (pa.timestamp("us"), datetime(1960, 1, 1), _MOMENT),
    "timestamp_ns": (pa.timestamp("ns"), datetime(1960, 1, 1), _MOMENT),
    "zoned": (pa.timestamp("us", "UTC"), 0, _MOMENT.replace(tzinfo=UTC)),
    "list": (pa.list_(pa.uint8()), [], [255, None]),
    "struct": (_PLACE, {"x": None, "name": None}, {"x": 1, "name": "a"}),
    "map": (pa.map_(pa.string(), pa.int32()), [], [("k", 1), ("none", None)]),
}
_WRITTEN = pa.table(
    {"id": [1, 2, 3]}
    | {name: pa.array([low, high, None], kind) for name, (kind, low, high) in _VALUES.items()}
)
# As in DuckDB, Parquet's milliseconds are read as microseconds.
EVERY_TYPE = _WRITTEN.cast(
    pa.schema(
        f.with_type(pa.timestamp("us")) if f.name == "timestamp_ms" else f for f in _WRITTEN.schema
    )
)

# Types that only a query gives, with their SQL and what a client should get.
_UUID = "123e4567-e89b-12d3-a456-426614174000"
_COMPUTED = {
    "hugeint": ("sum(2)", pa.array([2])),
    "uuid": (f"UUID '{_UUID}'", pa.array([_UUID])),
    "json": ("'[1]'::JSON", pa.array(["[1]"])),
    "enum": ("'b'::ENUM('b', 'a')", pa.array(["b"])),
    "seconds": ("TIMESTAMP_S '1970-01-01 00:00:09'", pa.array([9], pa.timestamp("s"))),
    "array": ("[1, 2]::INT[2]", pa.array([[1, 2]], pa.list_(pa.int32(), 2))),
    "interval": (
        "INTERVAL '1 month 2 days 3 microseconds'",
        pa.array([(1, 2, 3000)], pa.month_day_nano_interval()),
    ),
}
COMPUTED_SQL = "SELECT " + ", ".join(f'{sql} AS "{name}"' for name, (sql, _) in _COMPUTED.items())
COMPUTED = pa.table({name: values for name, (_, values) in _COMPUTED.items()})

# Four partitions of about 6 MB.
_IDS = range(200_000)
LARGE = pa.table(
    {"id": _IDS, "filler": [f"{i:0100}" for i in _IDS], "region": [REGIONS[i % 4] for i in _IDS]}
)

TABLES = ["events", "every_type", "large", "people"]
FAILS_LATE = "SELECT if(id = 199999, error('too late'), id) AS id FROM large"
ENDLESS = "SELECT max(hash(i)) FROM range(1000000000000000) AS numbers(i)"


def write_depot(folder: Path) -> None:
    write_lake(folder)
    pq.write_table(_WRITTEN, folder / "every_type.parquet")
    pq.write_to_dataset(LARGE, folder / "large", partition_cols=["region"], preserve_order=True)

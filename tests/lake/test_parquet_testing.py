"""The Apache Parquet project's files from many writers, through Flight."""

import csv
import math
import os

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import ROOT

FOLDER = ROOT.parent / "shared" / "parquet-testing"
if not FOLDER.is_dir():
    if os.environ.get("CI"):
        raise RuntimeError("../shared/parquet-testing is missing")
    pytest.skip("../shared/parquet-testing is missing", allow_module_level=True)

FILES = sorted(FOLDER.glob("*.parquet"))
SPARK_MICROS = [
    1704141296123456,
    1704070800000000,
    253402225200000000,
    1735599600000000,
    None,
    9089380393200000000,
]


@pytest.fixture(scope="module")
def lake(serve):
    return serve(f"public={FOLDER}")


def fetch(connection, sql, pushdown):
    with connection.cursor() as cursor:
        cursor.execute(f"SET pushdown = '{pushdown}'")
        cursor.execute(sql)
        return cursor.fetch_arrow_table()


def expected_table(path):
    if path.name == "int96_from_spark.parquet":
        return pa.table({"a": pa.array(SPARK_MICROS, pa.timestamp("us"))})
    if path.name == "incorrect_map_schema.parquet":
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            return database.read_parquet(str(path)).to_arrow_table()
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()


def gateway_type(stored):
    """The type that DuckDB gives a column, where it lacks pyarrow's."""
    if pa.types.is_struct(stored):
        return pa.struct([(field.name, gateway_type(field.type)) for field in stored])
    if pa.types.is_map(stored):
        return pa.map_(gateway_type(stored.key_type), gateway_type(stored.item_type))
    if pa.types.is_list(stored) or pa.types.is_large_list(stored):
        return pa.list_(gateway_type(stored.value_type))
    if pa.types.is_timestamp(stored):  # the only zoned one has the older annotation
        return pa.timestamp("us")
    if pa.types.is_fixed_size_binary(stored):
        return pa.binary()
    narrow = {pa.float16(): pa.float32(), pa.null(): pa.int32(), pa.large_string(): pa.string()}
    return narrow.get(stored, stored)


def plain(scalar):
    """A Python value that is equal for NaNs, tells zeros apart and holds any timestamp."""
    if not scalar.is_valid:
        return None
    if pa.types.is_timestamp(scalar.type):
        return scalar.value
    if pa.types.is_struct(scalar.type):
        return {name: plain(value) for name, value in scalar.items()}
    if pa.types.is_nested(scalar.type):
        return [plain(item) for item in scalar.values]
    return repr(scalar.as_py()) if pa.types.is_floating(scalar.type) else scalar.as_py()


@pytest.mark.parametrize("pushdown", ["on", "off"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_file_reads_as_in_pyarrow(lake, path, pushdown):
    got = fetch(lake, f'SELECT * FROM "{path.stem}"', pushdown)
    want = expected_table(path)
    assert got.column_names == want.column_names
    for name, column, stored in zip(want.column_names, got.columns, want.columns, strict=True):
        assert column.type == gateway_type(stored.type), name
        assert list(map(plain, column)) == list(map(plain, stored.cast(column.type))), name


@pytest.mark.parametrize("listing", sorted(FOLDER.glob("*_expect.csv")), ids=lambda path: path.stem)
def test_delta_encodings_match_their_listings(lake, listing):
    got = fetch(lake, f'SELECT * FROM "{listing.stem.removesuffix("_expect")}"', "on")
    with listing.open(newline="") as lines:
        _, *want = csv.reader(lines)
    rows = [["" if v is None else str(v) for v in row.values()] for row in got.to_pylist()]
    assert rows == want


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_statistics_and_indexes_lose_no_row(lake, path):
    table = expected_table(path)
    for field, column in list(zip(table.schema, table.columns, strict=True))[:12]:
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_string, pa.types.is_decimal)
        values = column.drop_null().to_pylist() if any(is_a(field.type) for is_a in kinds) else []
        source, name = f'FROM "{path.stem}"', f'"{field.name}"'
        counted = fetch(lake, f"SELECT count({name}) {source}", "on")
        assert counted[0].to_pylist() == [len(column) - column.null_count], name
        values = [v for v in values if not (isinstance(v, float) and math.isnan(v))]
        for value in {min(values), max(values), values[len(values) // 2]} if values else ():
            literal = "'" + str(value).replace("'", "''") + "'"
            found = fetch(lake, f"SELECT {name} {source} WHERE {name} = {literal}", "on")
            assert found[0].to_pylist() == [v for v in values if v == value], name

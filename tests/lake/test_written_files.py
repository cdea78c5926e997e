"""Spark, pyarrow, DuckDB and the gateway read what the gateway wrote."""

from datetime import UTC, datetime
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from adbc_driver_manager import Error

from tests.harness import run

from .files import fetch

COLUMNS = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "127"],
    "SMALLINT": ["-32768", "32767"],
    "INTEGER": ["-2147483648", "2147483647"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "UTINYINT": ["0", "255"],
    "USMALLINT": ["0", "65535"],
    "UINTEGER": ["0", "4294967295"],
    "UBIGINT": ["0", "18446744073709551615"],
    "FLOAT": ["1.5", "'nan'", "'-inf'"],
    "DOUBLE": ["'-0.0'", "0", "'nan'", "1e300"],
    "DECIMAL(9,2)": ["-9999999.99", "0.01"],
    "DECIMAL(18,0)": ["-999999999999999999", "1"],
    "DECIMAL(38,10)": ["'-9999999999999999999999999999.5'", "0.0000000001"],
    "VARCHAR": ["''", "'é語'", "repeat('long', 40)"],
    "BLOB": ["''", r"'\xFF\x00'"],
    "UUID": ["'123e4567-e89b-12d3-a456-426614174000'"],
    "JSON": ["'{\"a\": [1]}'"],
    "DATE": ["'1500-03-01'", "'9999-12-31'"],
    "TIMESTAMP": ["'1500-03-01 01:02:03.456789'", "'2024-02-29'"],
    "TIMESTAMP_S": ["'1969-12-31 23:59:59'"],
    "TIMESTAMP_MS": ["'1969-12-31 23:59:59.999'"],
    "TIMESTAMPTZ": ["'2024-01-02 03:04:05.678901+02'"],
    "INTEGER[][]": ["[]", "[NULL]", "[[], [NULL, 1]]"],
    "TIMESTAMP_S[]": ["['2024-02-29']"],
    "INTEGER[2]": ["[1, NULL]"],
    "STRUCT(z TEXT, a UUID[])": ["{z: NULL, a: NULL}", "{z: 'x', a: [NULL, repeat('a', 32)]}"],
    "MAP(TEXT, STRUCT(n INT))": ["MAP {}", "MAP {'a': NULL, 'b': {n: NULL}, '': {n: 1}}"],
}
# Spark opens no Parquet file with these, whoever wrote it.
BEYOND_SPARK = {
    "TIME": ["'00:00:00'", "'23:59:59.999999'"],
    "TIMESTAMP_NS": ["'1969-12-31 23:59:59.999999999'"],
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def client(serve, lake):
    return serve(f"lake={lake}", "--writable", "lake")


def cycling(columns, count):
    """A query whose columns go round their values and NULL."""
    items = ["range AS id"]
    for number, (kind, values) in enumerate(columns.items()):
        cases = " ".join(f"WHEN {i} THEN CAST({v} AS {kind})" for i, v in enumerate(values))
        if kind == "INTEGER[2]":  # which CASE cannot give
            items.append(f"[range, NULL]::{kind} AS c{number}")
        else:
            items.append(f"CASE range % {len(values) + 1} {cases} END AS c{number}")
    return f"SELECT {', '.join(items)} FROM range({count})"


def in_duckdb(sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        return database.sql(sql).to_arrow_table()


def plain(table):
    """Columns in a form that does not depend on each reader's choice of types."""

    def simple(value):
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).isoformat()
        return str(value) if isinstance(value, UUID) else repr(value).strip("'")

    columns = {}
    for name, column in zip(table.column_names, table.sort_by("id").columns, strict=True):
        if column.type == pa.timestamp("ns"):
            column = column.cast(pa.int64())
        elif pa.types.is_decimal(column.type):  # as Spark gives UBIGINT
            column = column.cast(pa.string())
        columns[name] = [simple(value) for value in column.to_pylist()]
    return columns


def outside(folder, partition=None):
    """The table as pyarrow and DuckDB read it, given the type of its column k."""
    hive, options = None, ""
    if partition:
        kind, field = partition
        if pa.types.is_decimal(field.type):  # which pyarrow cannot take from a folder's name
            field = field.with_type(pa.string())
        hive = ds.partitioning(pa.schema([field]), flavor="hive")
        options = f", hive_types = {{k: '{kind}'}}"
    return {
        "pyarrow": ds.dataset(folder, partitioning=hive).to_table(),
        "duckdb": in_duckdb(f"FROM read_parquet('{folder}/**/*.parquet'{options})"),
    }


def expect_same(tables, wanted):
    wanted = plain(wanted)
    for reader, table in tables.items():
        assert plain(table) == wanted, reader


@pytest.mark.parametrize(("compression", "count"), [("zstd", 500), ("lz4", 9), ("gzip", 9)])
def test_every_type(client, lake, spark, compression, count):
    name, source = f"types_{compression}", cycling(COLUMNS, count)
    run(client, f"CREATE TABLE {name} OPTIONS (compression '{compression}') AS {source}")
    run(client, f"INSERT OVERWRITE {name} FROM {name}")
    tables = outside(lake / name) | {"spark": spark.read.parquet(str(lake / name)).toArrow()}
    expect_same(tables | {"gateway": fetch(client, f"FROM {name}")}, in_duckdb(source))


def test_types_beyond_spark(client, lake):
    source = cycling(BEYOND_SPARK, 500)
    run(client, f"CREATE TABLE beyond AS {source}")
    tables = outside(lake / "beyond") | {"gateway": fetch(client, "FROM beyond")}
    expect_same(tables, in_duckdb(source))


def test_intervals_are_stored_exactly_or_refused(client, lake):
    source = "SELECT 1 AS id, INTERVAL '14 months 3 days 4.005 seconds' AS span"
    run(client, f"CREATE TABLE spans AS {source}")
    with pytest.raises(Error, match='"span"'):
        run(client, "INSERT INTO spans VALUES (2, INTERVAL '-1 day')")
    tables = {"duckdb": outside(lake / "spans")["duckdb"], "gateway": fetch(client, "FROM spans")}
    expect_same(tables, in_duckdb(source))


def test_readers_that_skip_by_statistics_find_every_row(client, lake, spark):
    source = (
        "SELECT range AS id, range * 7919 % 100003 AS n, repeat('é', 40) || range AS long,"
        " range::TEXT AS short, (range - 30000)::DECIMAL(30,2) AS wide,"
        " CASE WHEN range = 7 THEN 'nan'::DOUBLE ELSE range % 9 END AS f FROM range(60000)"
    )
    run(client, f"CREATE TABLE skipping AS {source}")
    frame, files = spark.read.parquet(str(lake / "skipping")), f"'{lake}/skipping/*.parquet'"
    for where in ["f > 100", "short = '9999'", "wide < -29990", f"long = '{'é' * 40}9'", "n < 5"]:
        tables = {
            "spark": frame.where(where).toArrow(),
            "duckdb": in_duckdb(f"FROM {files} WHERE {where}"),
            "gateway": fetch(client, f"FROM skipping WHERE {where}"),
        }
        expect_same(tables, in_duckdb(f"FROM ({source}) WHERE {where}"))


ODD_TEXTS = ["a/b", "..", ".", "50%", "%2F", "é語", "a b+c", "k=v", "NULL", "null", "a\\b?#*\n"]


@pytest.mark.parametrize(
    ("kind", "in_spark", "values"),
    [
        ("VARCHAR", "STRING", [*ODD_TEXTS, "007", " ", "x._COPYING_", "y_$folder$", "a.tmp"]),
        ("BOOLEAN", "BOOLEAN", ["true", "false"]),
        ("BIGINT", "BIGINT", ["-1", "9223372036854775807"]),
        ("DOUBLE", "DOUBLE", ["-1.5", "1e300", "nan", "inf", "-inf"]),
        ("DECIMAL(9,2)", "DECIMAL(9,2)", ["-0.05", "1.50"]),
        ("DATE", "DATE", ["0001-01-01", "2024-02-29"]),
        ("TIMESTAMP", "TIMESTAMP_NTZ", ["2024-01-02", "1969-12-31 23:59:59.000001"]),
        ("TIMESTAMPTZ", "TIMESTAMP", ["2024-01-02 03:04:05.5+02"]),
    ],
)
def test_partition_values(client, lake, spark, kind, in_spark, values):
    name = "by_" + kind.partition("(")[0].lower()
    listed = ", ".join(f"({i}, '{value}'::{kind})" for i, value in enumerate(values))
    source = f"FROM (VALUES {listed}, (-1, NULL)) AS given(id, k)"
    run(client, f"CREATE TABLE {name} PARTITIONED BY (k) AS {source}")
    wanted = in_duckdb(source)
    tables = outside(lake / name, (kind, wanted.field("k")))
    tables["spark"] = spark.read.schema(f"id INT, k {in_spark}").parquet(str(lake / name)).toArrow()
    tables["gateway"] = fetch(client, f"FROM {name}")
    expect_same(tables, wanted)
    assert tables["gateway"].schema.types[1].id == wanted.schema.types[1].id


@pytest.mark.parametrize("value", ["''", "'__HIVE_DEFAULT_PARTITION__'", "repeat('/', 90)"])
def test_a_value_that_no_folder_can_name_is_refused(client, lake, value):
    with pytest.raises(Error, match='partition column "k"'):
        run(client, f"CREATE TABLE odd PARTITIONED BY (k) AS SELECT 1 AS id, {value} AS k")
    assert not list((lake / "odd").rglob("*.parquet"))

"""Writes assign values as DuckDB does, and casts that nobody asked for change none."""

import re
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error

from .test_writes import as_update, data_files, ingest


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def client(serve, lake):
    return serve(f"lake={lake}", "--writable", "lake")


@pytest.fixture
def name(request):
    return f"{request.function.__name__}_{max(request.node.callspec.indices.values())}"


@pytest.fixture
def native():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'UTC'")
        yield database


def stored(native, folder, columns="v::TEXT"):
    files = [str(file) for file in data_files(folder)]
    sql = f"SELECT {columns} FROM read_parquet(?) ORDER BY ALL"
    return native.execute(sql, [files]).fetchall() if files else []


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("VARCHAR", "('007'), (1), (2.50), (NULL)"),
        ("BIGINT", "(9007199254740993), (1e0)"),
        ("INTEGER", "(2.5), (3.5::DOUBLE), ('7'), (true)"),
        ("DECIMAL(38,20)", "(0.12345678901234567891), (1e0)"),
        ("DATE", "('2024-01-02'), (TIMESTAMP '2024-01-03 10:30')"),
        ("STRUCT(a BIGINT, b TEXT)", "({a: 9007199254740993, b: '01'}), ({a: 1e0, b: 1})"),
    ],
)
def test_values_are_assigned_as_in_duckdb(client, native, lake, name, kind, values):
    for sql in [f"CREATE TABLE {name} (v {kind})", f"INSERT INTO {name} VALUES {values}"]:
        as_update(client, sql)
        native.execute(sql)
    wanted = native.execute(f"SELECT v::TEXT FROM {name} ORDER BY ALL").fetchall()
    assert stored(native, lake / name) == wanted


@pytest.mark.parametrize(
    "form",
    ["({})", "/* a */ (( {} ))", "{} ORDER BY 1 DESC LIMIT 1", "SELECT * FROM ({})"],
)
def test_a_values_list_is_known_however_it_is_written(client, native, lake, name, form):
    query = form.format("VALUES (9007199254740993), (1e0)")
    for sql in [f"CREATE TABLE {name} (v BIGINT)", f"INSERT INTO {name} {query}"]:
        as_update(client, sql)
        native.execute(sql)
    wanted = native.execute(f"SELECT v::TEXT FROM {name} ORDER BY ALL").fetchall()
    assert stored(native, lake / name) == wanted


def test_a_prepared_values_list_needs_no_common_type(client, native, lake):
    as_update(client, "CREATE TABLE prepared (v TEXT)")
    with client.cursor() as cursor:
        sql = "INSERT INTO prepared VALUES ('007'), (1), (?)"
        assert cursor.adbc_prepare(sql).types == [pa.string()]
        cursor.execute(sql, ["x"])
    assert stored(native, lake / "prepared") == [("007",), ("1",), ("x",)]


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ("3e30, 1, 1", "a"),
        ("1, 'x', 1", "b"),
        ("1, 1, 3e30", "c"),
        ("1, 1, 'x'::INT", None),  # the user's own cast
    ],
)
def test_a_cell_that_cannot_be_cast_names_its_column(client, name, row, column):
    as_update(client, f"CREATE TABLE {name} (a BIGINT, b BIGINT, c BIGINT)")
    with pytest.raises(Error, match="Conversion Error") as failure:
        as_update(client, f"INSERT INTO {name} VALUES (1.5, 1.5, 1.5), ({row})")
    assert re.findall(r'column "(\w)"', str(failure.value)) == ([column] if column else [])
    assert "CAST(" not in str(failure.value)


@pytest.mark.parametrize(
    ("kind", "values"),
    [("INTEGER", [2.75, 2.5]), ("INTEGER", ["7"]), ("DATE", ["2024-01-02"]), ("TEXT", [1.5])],
)
def test_an_ingest_assigns_as_in_duckdb(client, native, lake, name, kind, values):
    given = pa.table({"v": values})
    as_update(client, f"CREATE TABLE {name} (v {kind})")
    ingest(client, name, given, "append")
    native.register("given", given)
    native.execute(f"CREATE TABLE t (v {kind}); INSERT INTO t FROM given")
    wanted = native.execute("SELECT v::TEXT FROM t ORDER BY ALL").fetchall()
    assert stored(native, lake / name) == wanted


def test_a_new_table_keeps_wide_decimals_as_numbers(client, native, lake):
    wide = pa.decimal256(76, 38)
    ingest(client, "wide", pa.table({"v": pa.array([Decimal(9), Decimal("10.5")], wide)}), "create")
    largest = native.execute(f"SELECT max(v) FROM '{lake}/wide/*.parquet'").fetchall()
    assert largest == [(Decimal("10.5"),)]
    for value in ["1e30", "1e-30"]:
        with pytest.raises(Error, match='column "v"'):
            ingest(client, "wider", pa.table({"v": pa.array([Decimal(value)], wide)}), "create")


def test_a_new_table_never_cuts_zoned_nanoseconds(client, lake):
    times = pa.table({"at": pa.array([1001, -1], pa.timestamp("ns", "UTC"))})
    ingest(client, "zoned", times, "create")
    assert pq.read_table(lake / "zoned") == times


# A column's type, then values that it holds and that it would change.
CASTS = [
    ("INTEGER", "2::DOUBLE", "2.75::DOUBLE"),
    ("INTEGER", "2.0", "1.5"),
    ("INTEGER", "'02'", "'2.75'"),
    ("BIGINT", "'9007199254740993'", "'9007199254740993.2'"),
    ("BOOLEAN", "1", "5"),
    ("DECIMAL(9,2)", "0.1::DOUBLE", "0.125::DOUBLE"),
    ("DECIMAL(38,18)", "0.5::DOUBLE", "1e-20"),
    ("DECIMAL(9,2)", "1.250", "1.255"),
    ("FLOAT", "0.5::DOUBLE", "0.1::DOUBLE"),
    ("FLOAT", "0.1", "16777217"),
    ("DOUBLE", "9007199254740992", "9007199254740993"),
    ("DOUBLE", "0.1::DECIMAL(38,20)", "0.10000000000000000001"),
    ("DOUBLE", "'0.1'", "'9007199254740993'"),
    ("DOUBLE", "'-1500e-32'", "'1e-400'"),
    ("DATE", "TIMESTAMP '2024-01-02'", "TIMESTAMP '2024-01-02 10:30'"),
    ("DATE", "'2024-01-02 00:00:00'", "'2024-01-02 10:30:00'"),
    ("TIMESTAMP", "TIMESTAMP_NS '2024-01-02'", "TIMESTAMP_NS '2024-01-02 00:00:00.000000001'"),
    ("TIMESTAMPTZ", "'2024-01-02T10:30:00.123456000+02'", "'2024-01-02 10:30:00.1234567'"),
]
# No partition column has these types.
SINK_CASTS = [
    ("TIME", "'10:30'", "'10:30:00+02'"),
    ("TIME", "' 10:30:00.5 '", "'2024-01-02 10:30:00'"),
    ("TIMESTAMP_NS", "'2024-01-02 10:30:00.999999999'", "'2024-01-02 10:30:00.0000000001'"),
    ("INTERVAL", "'1.5 seconds'", "'1000.5 us'"),
    ("INTEGER[]", "'[1,2]'", "'[1,2.5]'"),
    ("STRUCT(a INT[], b TEXT)", "'{b:x,a:[01,NULL]}'", "'{b:x,a:[1.5]}'"),
    ("MAP(INT, DATE)", "'{1=2024-01-02}'", "'{1=2024-01-02 10:30:00}'"),
    ("INTEGER[][]", "[[2.0, NULL], NULL]", "[[1.0], [2.5]]"),
    ("STRUCT(a INT, b TEXT)", "{b: 1.5, a: 2.0}", "{b: 1, a: 2.5}"),
    ("STRUCT(a INT)", "{a: 1, b: NULL::INT}", "{a: 1, b: 2}"),
    ("MAP(INT, FLOAT)", "MAP {1.0: 0.5::DOUBLE}", "MAP {1.5: 0.5::DOUBLE}"),
    ("MAP(TEXT, STRUCT(n INT)[])", "MAP {'a': [{n: 1.0}]}", "MAP {'a': [{n: 1.5}]}"),
]


@pytest.mark.parametrize(("kind", "fits", "changes"), CASTS)
def test_what_an_overwrite_replaces_is_never_rounded(
    client, native, lake, name, kind, fits, changes
):
    as_update(client, f"CREATE TABLE {name} (v INT, k {kind}) PARTITIONED BY (k)")
    as_update(client, f"INSERT INTO {name} SELECT 1, {changes}")
    for rest in [
        f"(k = {changes}) SELECT 2",
        f"(k) SELECT 2, {changes}",
        f"(k) VALUES (2, {fits}), (2, {changes})",
    ]:
        if "VALUES" in rest and "0.1::DOUBLE" in changes:  # as text, it is a FLOAT's spelling too
            continue
        with pytest.raises(Error, match='column "k"'):
            as_update(client, f"INSERT OVERWRITE {name} PARTITION {rest}")
    assert stored(native, lake / name, "v") == [(1,)]
    as_update(client, f"INSERT OVERWRITE {name} SELECT 3, {fits}")
    as_update(client, f"INSERT OVERWRITE {name} PARTITION (k = {fits}) SELECT 4")
    assert stored(native, lake / name, "v") == [(4,)]


def test_a_partition_column_that_is_not_named_is_not_rounded_either(client, native, lake):
    as_update(client, "CREATE TABLE nested (v INT, y INT, k INT) PARTITIONED BY (y, k)")
    as_update(client, "INSERT INTO nested VALUES (1, 1, 2)")
    with pytest.raises(Error, match='column "k"'):
        as_update(client, "INSERT OVERWRITE nested PARTITION (y) VALUES (2, 1, 1.5)")
    assert stored(native, lake / "nested", "v") == [(1,)]


@pytest.mark.parametrize(("kind", "fits", "changes"), CASTS + SINK_CASTS)
def test_a_sink_stores_a_value_or_names_its_column(client, native, lake, name, kind, fits, changes):
    as_update(client, f"CREATE TABLE {name} (v {kind})")

    def stream(source, value):
        as_update(client, f"CREATE TABLE {source} AS SELECT {value} AS v")
        once = f"WITH (trigger = 'once') INTO {name}"
        as_update(client, f"CREATE STREAM {source} {once} AS FROM {source}")

    stream(f"{name}_fits", fits)
    with pytest.raises(Error, match=r'column "v".*would be changed'):
        stream(f"{name}_changes", changes)
    wanted = native.execute(f"SELECT CAST({fits} AS {kind})::TEXT").fetchall()
    assert stored(native, lake / name) == wanted

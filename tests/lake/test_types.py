"""Every type of Parquet and Delta arrives exactly, and compares as its writer has it."""

import json
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error
from deltalake import write_deltalake

from .files import fails, fetch, pushed, rows, types, write
from .test_writes import as_update, ingest

ZONED_NS = pa.timestamp("ns", "UTC")
BIGNUMERIC = pa.decimal256(76, 38)
INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}
MOMENT = 1_700_000_000_123_456_789
# More rows than a table's sample takes from a file.
BEYOND = 100_000


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("types")


@pytest.fixture(scope="module")
def lake(serve, root):
    return serve(f"lake={root}", "--writable", "lake")


@pytest.fixture(scope="module")
def native():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.sql("SET TimeZone = 'UTC'")
        yield database


@pytest.fixture
def table(root, request):
    return root / "".join(c if c.isalnum() else "_" for c in request.node.name.lower())


def decimals(*texts):
    return [Decimal(text) for text in texts]


def edges(bits, signed):
    least, most = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return pa.array([least, 9, 10, most], f"{'int' if signed else 'uint'}{bits}")


# Distinct values in ascending order.
IN_DELTA = [
    pa.array([False, True]),
    *(edges(bits, signed=True) for bits in (8, 16, 32, 64)),
    pa.array([-math.inf, 1e-45, 0.1, 3.4e38], pa.float32()),
    pa.array([-1.7e308, 5e-324, 0.1, math.inf]),
    pa.array(decimals("-9999999.99", "0.01", "9.00", "10.00"), pa.decimal128(9, 2)),
    pa.array(decimals("-1", "12345678901234567.89", "9" * 28), pa.decimal128(38, 10)),
    pa.array(["", "10", "9", "NULL", "é", "😀"]),
    pa.array([b"", b"\0", b"\x7f", b"\xff"]),
    pa.array([date.min, date(1969, 12, 31), date.max]),
    pa.array([datetime.min, datetime(1969, 12, 31, 23, 59, 59, 999999), datetime.max]),
    pa.array([-1, 0, MOMENT // 1000], pa.timestamp("us", "UTC")),
    pa.array([[], [2], [2, 1], [10]]),
    pa.array([{"a": 9, "b": "z"}, {"a": 10, "b": ""}]),
]
IN_PARQUET = [
    *IN_DELTA,
    *(edges(bits, signed=False) for bits in (8, 16, 32, 64)),
    pa.array([-65504.0, 0.5, 65504.0], pa.float16()),
    pa.array(decimals("-12.5", "1e-20", "9", "10", "12345678901234567.89"), BIGNUMERIC),
    pa.array(decimals("-1", "9" * 38), pa.decimal256(50, 0)),
    pa.array([UUID(int=n).bytes for n in (0, 2**127 - 1, 2**127, 2**128 - 1)], pa.uuid()),
    pa.array([time.min, time(9), time(23, 59, 59, 999000)], pa.time32("ms")),
    pa.array([0, 1, 86_399_999_999_999], pa.time64("ns")),
    pa.array([-1, 0, 253_402_300_799], pa.timestamp("s")),
    pa.array([-1, 0, 1, MOMENT], pa.timestamp("ns")),
    pa.array([-1, 0, 1, MOMENT], ZONED_NS),
    pa.array([-1000, MOMENT - 789], pa.timestamp("ns", "Asia/Tokyo")),
    pa.array([-86_400_001, 0, 9, 10, 90_000_000], pa.duration("s")),
    pa.array([-1, 1, 86_400_000_001], pa.duration("us")),
    pa.array([-1000, 5000], pa.duration("ns")),
]


def plain(column):
    """Values that are equal whatever type carries them."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if column.type == pa.month_day_nano_interval():
        return [
            v and (v.months, v.days * 86400 * 10**9 + v.nanoseconds) for v in column.to_pylist()
        ]
    if hasattr(column.type, "unit"):
        factor = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}[column.type.unit]
        counts = column.view(f"int{column.type.bit_width}").to_pylist()
        nanos = [n and n * factor for n in counts]
        is_duration = pa.types.is_duration(column.type)
        return [(0, n) if is_duration and n is not None else n for n in nanos]
    return [str(v) if isinstance(v, UUID) else v for v in column.to_pylist()]


def shuffled(values):
    """Gives each value its rank, in reverse order and with a NULL."""
    ranks = [*reversed(range(len(values))), None]
    return pa.table({"n": pa.array(ranks, pa.int64()), "v": values.take(ranks)})


def assert_agrees(lake, name, values):
    want = plain(values)
    ordered = fetch(lake, f"SELECT v, v::VARCHAR AS text, typeof(v) AS type FROM {name} ORDER BY v")
    assert plain(ordered["v"]) == [*want, None]
    assert plain(fetch(lake, f"SELECT v FROM {name} ORDER BY v DESC LIMIT 1")["v"]) == want[-1:]
    ends = fetch(lake, f"SELECT min(v), max(v) FROM {name}")
    assert plain(ends[0]) + plain(ends[1]) == [want[0], want[-1]]
    for rank, row in enumerate(ordered.select(["text", "type"]).to_pylist()[:-1]):
        literal = "'{}'::{}".format(row["text"].replace("'", "''"), row["type"])
        assert rows(lake, f"SELECT n FROM {name} WHERE v = {literal}") == [(rank,)]
        assert rows(lake, f"SELECT count(*) FROM {name} WHERE v < {literal}") == [(rank,)]


def label(values):
    return str(values.type)


@pytest.mark.parametrize("values", IN_PARQUET, ids=label)
def test_pyarrow(lake, table, values):
    table.mkdir()
    pq.write_table(shuffled(values), table / "a.parquet", row_group_size=2)
    assert_agrees(lake, table.name, values)


@pytest.mark.parametrize("values", IN_DELTA, ids=label)
def test_duckdb(lake, table, native, values):
    table.mkdir()
    native.from_arrow(shuffled(values)).write_parquet(str(table / "a.parquet"))
    assert_agrees(lake, table.name, values)


@pytest.mark.parametrize("values", IN_DELTA, ids=label)
def test_delta(lake, table, values):
    for part in shuffled(values).to_batches(2):
        write_deltalake(table, part, mode="append")
    assert_agrees(lake, table.name, values)


@pytest.mark.parametrize(
    "values",
    [pa.array([-1, 0, MOMENT], pa.timestamp("ns")), pa.array([datetime.min, datetime.max])],
    ids=label,
)
def test_int96(lake, table, values):
    table.mkdir()
    pq.write_table(shuffled(values), table / "a.parquet", **INT96)
    assert_agrees(lake, table.name, values)


def test_int96_nanoseconds_merge_with_instants(lake, table):
    write(table / "a.parquet", INT96, v=pa.array([1], pa.timestamp("ns")))
    write(table / "b.parquet", v=pa.array([1], pa.timestamp("us", "UTC")))
    assert fetch(lake, f"FROM {table.name}")["v"] == pa.chunked_array([[1, 1000]], ZONED_NS)


def test_whole_microseconds_keep_the_type_that_has_functions(lake, table):
    write(table / "a.parquet", z=pa.array([MOMENT - 789], ZONED_NS))
    assert rows(lake, f"SELECT year(z) FROM {table.name} WHERE z < now()") == [(2023,)]


@pytest.mark.parametrize(
    ("of", "options"),
    [(ZONED_NS, {}), (pa.timestamp("ns"), INT96), (pa.list_(ZONED_NS), {})],
    ids=["zoned", "int96", "list"],
)
def test_stored_nanoseconds_take_nanoseconds(lake, table, of, options):
    def column(*counts):
        return pa.array([[n] if pa.types.is_list(of) else n for n in counts], of)

    write(table / "a.parquet", options, v=column(1000))
    ingest(lake, table.name, pa.table({"v": column(MOMENT)}), "append")
    want = column(1000, MOMENT)
    assert fetch(lake, f"FROM {table.name} ORDER BY v")["v"].combine_chunks() == want
    (added,) = (file for file in table.glob("*.parquet") if file.name != "a.parquet")
    assert pq.read_table(added)["v"].combine_chunks() == column(MOMENT)


@pytest.mark.parametrize("verb", ["INTO", "OVERWRITE"])
def test_text_keeps_its_nanoseconds(lake, table, verb):
    write(table / "a.parquet", v=pa.array([1], pa.timestamp("us", "UTC")))
    write(table / "b.parquet", v=pa.array([2000], ZONED_NS))
    as_update(lake, f"INSERT {verb} {table.name} VALUES ('2023-11-14 22:13:20.123456789+00')")
    assert plain(fetch(lake, f"SELECT max(v) FROM {table.name}")[0]) == [MOMENT]


def test_wide_decimals_sum_and_multiply(lake, table):
    write(table / "a.parquet", p=pa.array(decimals("19.99", "0.1"), BIGNUMERIC))
    assert types(lake, table.name) == "p decimal128(38, 2)"
    assert rows(lake, f"SELECT sum(p * p) FROM {table.name}") == [(Decimal("399.6101"),)]


def test_a_value_of_over_38_digits_names_the_option(lake, table):
    huge = "1" * 45
    write(table / "a.parquet", id=[1], p=pa.array(decimals(huge), pa.decimal256(50, 0)))
    fails(lake, f"FROM {table.name}", '"p"', "types")
    assert pushed(lake, f"SELECT id FROM {table.name}") == [(1,)]
    assert rows(lake, retyped(table, "p VARCHAR")) == [(1, huge)]
    assert rows(lake, retyped(table, "p DOUBLE")) == [(1, float(huge))]
    with pytest.raises(Error, match=r'"p".*38 digits'):
        as_update(lake, f"INSERT INTO {table.name} VALUES (2, 0.5)")


@pytest.mark.parametrize(
    ("of", "usual", "finer", "options"),
    [
        (BIGNUMERIC, decimals("1", "9"), decimals("2.5", "2.125"), {}),
        (ZONED_NS, [0, 9000], [1001, 1002], {}),
        (pa.timestamp("ns"), [0, 9000], [1001, 1002], INT96),
    ],
    ids=["decimal", "zoned", "int96"],
)
def test_finer_values_beyond_the_sample_fail_once(lake, table, of, usual, finer, options):
    for name, value in zip("ab", finer, strict=True):
        values = pa.array([*usual * (BEYOND // 2), value], of)
        plainly = {"use_dictionary": False, **options}
        write(table / f"{name}.parquet", plainly, v=values, id=range(len(values)))
    assert pushed(lake, f"SELECT max(id) FROM {table.name}") == [(BEYOND,)]
    last = f"SELECT v FROM {table.name} WHERE id = {BEYOND}"
    fails(lake, last, '"v"', "run the query again")
    assert plain(fetch(lake, last)["v"]) == plain(pa.array(finer, of))


def test_ordered_categories_never_order_as_text(lake, table):
    levels = pa.DictionaryArray.from_arrays([2, 0, 1, 0], ["low", "medium", "high"], ordered=True)
    write(table / "b.parquet", id=[1, 2, 3, 4], v=levels)
    write(table / "a.parquet", id=[5], v=["high"])
    name = table.name
    as_update(lake, f"INSERT INTO {name} VALUES (6, NULL), (7, 'medium')")
    for sql in ["SELECT max(v) FROM {}", "FROM {} WHERE v >= 'medium'", "FROM {} ORDER BY v"]:
        fails(lake, sql.format(name), '"v"', "ordered category", "types")
    assert rows(lake, f"SELECT v FROM {name} WHERE id < 3 ORDER BY id") == [("high",), ("low",)]
    counts = dict(rows(lake, f"SELECT v, count(*) FROM {name} GROUP BY v"))
    assert counts == {"low": 2, "medium": 2, "high": 2, None: 1}
    assert rows(lake, f"FROM {name} WHERE v = 'high' ORDER BY id") == [(1, "high"), (5, "high")]
    for test, ids in [("IN ('low', 'x')", [2, 4]), ("<> 'low'", [1, 3, 5, 7]), ("IS NULL", [6])]:
        found = rows(lake, f"SELECT id FROM {name} WHERE v {test} ORDER BY id")
        assert found == [(n,) for n in ids]
    assert rows(lake, f"SELECT max(v::VARCHAR) FROM {name}") == [("medium",)]
    assert rows(lake, f"SELECT max(v) {retyped(table, 'v VARCHAR')}") == [("medium",)]


def test_a_duration_finer_than_an_interval_names_the_option(lake, table):
    write(table / "a.parquet", d=pa.array([1001], pa.duration("ns")))
    fails(lake, f"FROM {table.name}", '"d"', "1001 nanoseconds", "types")
    assert rows(lake, retyped(table, "d BIGINT")) == [(1001,)]
    assert rows(lake, f"FROM read_parquet('{table.name}', schema = 'd BIGINT')") == [(1001,)]


def test_an_ingest_keeps_durations(lake, table):
    spans = [timedelta(microseconds=-1), timedelta(days=400), None]
    data = pa.table({"d": spans, "within": [[span] for span in spans]})
    ingest(lake, table.name, data, "create")
    ingest(lake, table.name, data, "append")
    assert pq.read_table(table).to_pylist() == data.to_pylist() * 2
    assert plain(fetch(lake, f"FROM {table.name}")["d"]) == plain(data["d"]) * 2
    assert plain(fetch(lake, f"SELECT within[1] FROM {table.name}")[0]) == plain(data["d"]) * 2
    with pytest.raises(Error, match=r'"d".*months'):
        as_update(lake, f"INSERT INTO {table.name} (d) VALUES (INTERVAL 1 MONTH)")


def test_a_rewrite_takes_the_finest_unit_of_duration(lake, table):
    for name, unit in zip("abc", ["s", "ms", "s"], strict=True):
        write(table / f"{name}.parquet", d=pa.array([1], pa.duration(unit)))
    as_update(lake, f"INSERT OVERWRITE {table.name} FROM {table.name}")
    stored = pq.read_table(table)["d"]
    assert stored.type == pa.duration("ms")
    assert sorted(stored.cast("int64").to_pylist()) == [1, 1000, 1000]


def test_spark_intervals_and_variants(lake, table, spark):
    spark.sql(
        "SELECT INTERVAL '-1 02:00:00.000001' DAY TO SECOND AS d,"
        " array(INTERVAL '1-2' YEAR TO MONTH) AS m, parse_json('{\"a\": [1, 2.5]}') AS v"
    ).write.parquet(str(table))
    sql = f"SELECT epoch_us(d), m[1]::VARCHAR, v.a[2]::DOUBLE FROM {table.name}"
    assert rows(lake, sql) == [(-93_600_000_001, "1 year 2 months", 2.5)]


VARIANTS = """
SELECT * FROM (VALUES
  (1, {a: 1, b: 'x', c: [1.5, NULL], d: {e: DATE '2024-01-02'}}::VARIANT),
  (2, {a: 'text', z: 170141183460469231731.687::DECIMAL(38, 3)}::VARIANT),
  (3, {a: 9007199254740993, c: []::INT[], t: TIMESTAMP_NS '2024-01-02 03:04:05.1234567'}::VARIANT),
  (4, [true, false]::VARIANT), (5, 'alone'::VARIANT), (6, NULL), (7, {a: NULL}::VARIANT)
) AS t(id, v)"""


@pytest.mark.parametrize(
    "shredding",
    ["", "BOOLEAN[]", "STRUCT(a BIGINT, c DECIMAL(2,1)[], d STRUCT(e DATE), t TIMESTAMP_NS)"],
    ids=["default", "list", "object"],
)
def test_variants_read_as_in_duckdb(lake, table, native, shredding):
    table.mkdir()
    option = shredding and f"(SHREDDING {{v: '{shredding}'}})"
    native.sql(f"COPY ({VARIANTS}) TO '{table}/a.parquet' {option}")
    sql = (
        "SELECT v.a::VARCHAR, variant_typeof(v.a), v.c::VARCHAR, v.d.e::DATE, v.z::VARCHAR,"
        " v.t::VARCHAR, v IS NULL FROM {} ORDER BY id"
    )
    want = native.sql(sql.format(f"'{table}/a.parquet'")).fetchall()
    assert rows(lake, sql.format(table.name)) == want
    as_json = rows(lake, retyped(table, "v JSON") + " WHERE id IN (4, 7)")
    assert [json.loads(text) for _, text in as_json] == [[True, False], {"a": None}]


def test_delta_reads_a_file_without_a_zone_as_utc(lake, table):
    noon = datetime(2024, 1, 2, 12, tzinfo=UTC)
    write_deltalake(table, pa.table({"t": [noon]}))
    (file,) = table.glob("*.parquet")
    before = file.stat().st_size
    write(file, t=[noon.replace(tzinfo=None)])
    (log,) = table.glob("_delta_log/*.json")
    log.write_text(log.read_text().replace(f'"size":{before}', f'"size":{file.stat().st_size}'))
    assert rows(lake, f"FROM {table.name} WHERE t = '{noon}'") == [(noon,)]


def test_delta_variants(lake, table, native):
    file = table / "a.parquet"
    (table / "_delta_log").mkdir(parents=True)
    native.sql("SELECT {a: 7}::VARIANT AS v").write_parquet(str(file))
    schema = {"type": "struct", "fields": [{"name": "v", "type": "variant"}]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "readerFeatures": ["variantType"]}},
        {"metaData": {"schemaString": json.dumps(schema), "partitionColumns": []}},
        {"add": {"path": file.name, "size": file.stat().st_size}},
    ]
    (table / f"_delta_log/{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert rows(lake, f"SELECT v.a::INTEGER FROM {table.name}") == [(7,)]


def retyped(table, columns, function="read_parquet"):
    return f"FROM {function}('{table.name}', types = '{columns}')"


@pytest.mark.parametrize(
    ("values", "to", "want"),
    [
        ([9, 10], "VARCHAR", ["10", "9"]),
        ([1e6, 0.1, 1e20], "VARCHAR", ["0.1", "1000000.0", "1e+20"]),
        (pa.array([MOMENT], ZONED_NS), "VARCHAR", ["2023-11-14 22:13:20.123456789+00"]),
        (["10", "9"], "INTEGER", [9, 10]),
        ([2.0, 1e6], "INTEGER", [2, 10**6]),
        ([0.1, 2.25], "DECIMAL(4,2)", decimals("0.1", "2.25")),
        (decimals("12345678901234567.89"), "DOUBLE", [12345678901234567.89]),
        ([date(2024, 1, 2)], "TIMESTAMP", [datetime(2024, 1, 2)]),
        ([UUID(int=10).hex.upper()], "UUID", [str(UUID(int=10))]),
        ([-1, 2], "HUGEINT", [-1, 2]),
        (["{"], "JSON", None),
        ([2.5], "INTEGER", None),
        ([2**31], "INTEGER", None),
        ([""], "INTEGER", None),
        (decimals("1.255"), "DECIMAL(9,2)", None),
        ([datetime(2024, 1, 2, 3)], "DATE", None),
        (pa.array([MOMENT], ZONED_NS), "TIMESTAMPTZ", None),
    ],
)
def test_the_option_types(lake, table, values, to, want):
    write(table / "a.parquet", v=values, other=[1] * len(values))
    source = retyped(table, f"v {to}")
    assert pushed(lake, f"SELECT sum(other) {source}") == [(len(values),)]
    if want is None:
        fails(lake, source, '"v"', "types")
        return
    assert rows(lake, f"SELECT v {source} ORDER BY v") == [(value,) for value in want]
    assert rows(lake, f"SELECT min(v), max(v) {source}") == [(want[0], want[-1])]
    assert rows(lake, f"SELECT v {source} WHERE v = '{want[0]}'") == [(want[0],)]


def test_types_of_partitions_and_of_delta(lake, table):
    write_deltalake(table, pa.table({"v": [9, 10], "p": ["007"] * 2}), partition_by=["p"])
    source = retyped(table, "v VARCHAR, p INTEGER", "delta_scan")
    assert rows(lake, f"{source} WHERE v < '9' AND p = 7") == [("10", 7)]
    fails(lake, retyped(table, "w VARCHAR", "delta_scan"), '"w"', "types")
    plain_folders = table.with_name("folders")
    write(plain_folders / "p=01/a.parquet", v=[1])
    assert rows(lake, retyped(plain_folders, "p VARCHAR")) == [(1, "01")]


def test_types_by_position(lake, table):
    table.mkdir(exist_ok=True)
    (table / "a.csv").write_text("a,b,c\n1,2,3\n")
    source = f"FROM read_csv('{table.name}', types = ['VARCHAR', 'DECIMAL(4,1)'%s])"
    assert rows(lake, source % "") == [("1", Decimal("2.0"), 3)]
    fails(lake, source % ", 'INT', 'INT'", "4 types")


def test_a_rewrite_never_stores_what_types_rounded(serve, tmp_path):
    write(tmp_path / "lake/t/a.parquet", n=[2**53 + 1])
    config = tmp_path / "flightgate.yaml"
    config.write_text(
        "sources: {lake: {url: ./lake, writable: true, tables: {t: {types: n DOUBLE}}}}"
    )
    with pytest.raises(Error, match=r'"n".*types'):
        as_update(serve("--config", config), "INSERT OVERWRITE t FROM t")

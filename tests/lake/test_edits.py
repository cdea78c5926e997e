"""UPDATE, DELETE and MERGE rewrite only files with a match, and keep all else that those hold."""

import os
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error

from tests.bench.usage import sampled
from tests.harness import run, running

from .files import write
from .test_writes import as_update, data_files

ROWS, GROUP = 30_000, 10_240
SOURCE = f"""
SELECT i AS id, (i % 100)::SMALLINT AS small, nullif('name ' || i % 997, 'name 5') AS name,
  (i / 8)::DECIMAL(12, 3) AS amount, i * 0.5::DOUBLE AS ratio, i % 3 = 0 AS flag,
  DATE '2020-01-01' + (i % 900)::INTEGER AS seen,
  TIMESTAMP '2020-01-01' + to_seconds(i) AS moment,
  if(i % 7 = 0, NULL, range(i % 4)) AS list,
  if(i % 11 = 0, NULL, {{'a': i, 'b': ['x' || i % 5, NULL]}}) AS nested,
  MAP {{'k' || i % 3: i}} AS pairs
FROM range({ROWS}) r(i)
"""
STATEMENTS = [
    "UPDATE {} SET name = 'new ' || id WHERE id % 1000 = 1 AND id > 12000",
    "UPDATE {} SET nested = {{'a': -id, 'b': []}}, pairs = NULL, list = [id] WHERE id % 5000 < 3",
    "DELETE FROM {} WHERE id < 11000 OR id = 25000",
    """MERGE INTO {} t USING (SELECT i * 7 AS id FROM range(4000) r(i)) s ON t.id = s.id
       WHEN MATCHED AND s.id % 5 = 0 AND s.id > 22000 THEN DELETE
       WHEN MATCHED AND s.id % 2 = 0 THEN UPDATE SET amount = -amount, flag = NULL
       WHEN MATCHED THEN UPDATE SET amount = 0, seen = DEFAULT""",
]


def by_pyarrow(**options):
    def save(native, path):
        rows = native.sql(SOURCE).to_arrow_table()
        if options.get("flavor"):  # as Spark marks columns that have no NULL
            rows = rows.cast(rows.schema.set(0, rows.schema.field(0).with_nullable(False)))
        pq.write_table(rows, path, row_group_size=GROUP, **options)

    return save


WRITERS = {
    "plain": by_pyarrow(),
    "indexed": by_pyarrow(
        write_page_index=True,
        write_page_checksum=True,
        data_page_version="2.0",
        max_rows_per_page=2000,
    ),
    "spark": by_pyarrow(flavor="spark", use_compliant_nested_type=False, compression="gzip"),
    "bare": by_pyarrow(write_statistics=False, use_dictionary=False, compression="brotli"),
    "duckdb": lambda native, path: native.execute(
        f"COPY ({SOURCE}) TO '{path}' (ROW_GROUP_SIZE {GROUP})"
    ),
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def db(serve, lake):
    return serve(f"lake={lake}", "--writable", "lake")


@pytest.fixture
def table(lake, request):
    """The folder of a table that no other test uses."""
    return lake / "".join(c if c.isalnum() else "_" for c in request.node.name.lower())


def stored(path):
    return pq.ParquetFile(path, page_checksum_verification=True).read()


def contents(table):
    return {file: file.read_bytes() for file in data_files(table)}


def chunks(path, column):
    """Returns the bytes of a column in each row group."""
    footer, data = pq.read_metadata(path), path.read_bytes()
    at = footer.schema.names.index(column)
    found = [footer.row_group(i).column(at) for i in range(footer.num_row_groups)]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in found]
    return [data[s : s + c.total_compressed_size] for s, c in zip(starts, found, strict=True)]


def assert_statistics_hold(path):
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        for at, name in enumerate(file.schema.names[:7]):
            said = file.metadata.row_group(group).column(at).statistics
            values = file.read_row_group(group, [name])[0]
            if said is not None:
                bounds = pc.min_max(values).as_py()
                assert (said.min, said.max) == (bounds["min"], bounds["max"])
                assert said.null_count == values.null_count


@pytest.mark.parametrize("writer", WRITERS)
def test_another_writers_rows_keep_their_values_and_order(db, table, writer):
    table.mkdir()
    with duckdb.connect() as native:
        WRITERS[writer](native, table / "a.parquet")
        native.execute(f"CREATE TABLE t AS {SOURCE}")
        types = native.sql(f"FROM '{table}/*.parquet'").types
        for sql in STATEMENTS:
            [(count,)] = native.execute(sql.format("t")).fetchall()
            assert as_update(db, sql.format(table.name)) == count
            [file] = data_files(table)
            expected = native.sql("FROM t ORDER BY id").to_arrow_table()
            assert stored(file).cast(expected.schema).equals(expected), sql
            assert native.sql(f"FROM '{file}'").to_arrow_table().equals(expected), sql
            assert native.sql(f"FROM '{file}'").types == types
            assert_statistics_hold(file)
            few = "SELECT id, name, ratio FROM {} WHERE ratio BETWEEN 14500 AND 14502"  # by pages
            assert run(db, few.format(table.name)) == native.execute(few.format("t")).fetchall()


@pytest.mark.parametrize("writer", ["plain", "indexed", "duckdb"])
def test_what_does_not_change_is_copied(db, table, writer):
    table.mkdir()
    with duckdb.connect() as native:
        WRITERS[writer](native, table / "a.parquet")

    def kept(sql, column):
        before = chunks(data_files(table)[0], column)
        run(db, sql)
        return [a == b for a, b in zip(before, chunks(data_files(table)[0], column), strict=True)]

    assert kept(f"UPDATE {table.name} SET small = 0 WHERE id = 1", "name") == [True] * 3
    assert kept(f"UPDATE {table.name} SET name = '' WHERE id = 1", "name") == [False, True, True]
    upsert = f"UPDATE {table.name} SET ratio = ratio, name = if(id = 29000, '', name)"
    assert kept(upsert, "ratio") == [True] * 3
    assert kept(f"DELETE FROM {table.name} WHERE id = 15000", "ratio") == [True, False, True]
    footer = pq.read_metadata(data_files(table)[0])
    columns = [footer.row_group(g).column(c) for g in range(3) for c in range(footer.num_columns)]
    assert {column.has_offset_index for column in columns} == {writer == "indexed"}


def test_a_value_that_only_equals_the_old_one_is_stored(db, table):
    write(table / "a.parquet", id=[1, 2], x=[0.0, 1.0], n=[0, None])
    run(db, f"UPDATE {table.name} SET x = if(id = 1, -x, x), n = 0")
    assert repr(stored(*data_files(table)).drop("id").to_pydict()) == (
        "{'x': [-0.0, 1.0], 'n': [0, 0]}"
    )


def test_only_files_with_a_match_are_touched(db, table):
    for day in 1, 2, 3:
        for part in 0, 1:
            ids = [day * 100 + part * 10 + n for n in range(3)]
            write(table / f"day={day}/{part}.parquet", id=ids, v=["old"] * 3)
    before = contents(table)
    assert as_update(db, f"UPDATE {table.name} SET v = 'new' WHERE id + 1 = 212") == 1
    assert as_update(db, f"DELETE FROM {table.name} WHERE id // 10 = 30") == 3
    assert as_update(db, f"DELETE FROM {table.name} WHERE id = 7") == 0
    after = contents(table)
    assert set(before) - set(after) == {table / "day=2/1.parquet", table / "day=3/0.parquet"}
    [new] = set(after) - set(before)
    assert stored(new).to_pydict() == {"id": [210, 211, 212], "v": ["old", "new", "old"]}


def test_a_partition_is_deleted_by_its_footers(db, table):
    for day in 1, 2, 3:
        write(table / f"day={day}/a.parquet", id=list(range(day * 100)))
    for day in 1, 2:  # whose pages then cannot be read
        with (table / f"day={day}/a.parquet").open("r+b") as file:
            file.write(b"PAR1" + b"\xff" * 100)
    assert as_update(db, f"DELETE FROM {table.name} WHERE day % 2 = 0") == 200
    assert as_update(db, f"DELETE FROM {table.name} WHERE day < 2") == 100
    assert data_files(table) == [table / "day=3/a.parquet"]
    assert as_update(db, f"TRUNCATE {table.name}") == 300
    assert data_files(table) == []


def test_rows_move_between_partitions(db, table):
    write(table / "day=1/a.parquet", id=[1, 2, 3, 4], v=[[1], [2], [3], None])
    write(table / "day=2/a.parquet", id=[5], v=[[5]])
    sql = f"UPDATE {table.name} SET day = nullif(id % 3, 0), id = id * 10 WHERE id != 4"
    assert as_update(db, sql) == 4
    assert as_update(db, f"UPDATE {table.name} SET day = 9 WHERE id = 30") == 1
    found = sorted((f.parent.name, *stored(f).to_pydict().values()) for f in data_files(table))
    assert found == [
        ("day=1", [10, 4], [[1], None]),
        ("day=2", [20], [[2]]),
        ("day=2", [50], [[5]]),
        ("day=9", [30], [[3]]),
    ]


def test_files_that_lack_columns_or_have_narrower_types(db, table):
    narrow = {"id": pa.array([1, 2], pa.int16()), "s": [{"a": 1}, None]}
    write(table / "a.parquet", **narrow, amount=[Decimal("1.5"), None])
    write(table / "b.parquet", s=[{"a": 3, "b": "x"}], id=[3], amount=[Decimal("10.25")], v=["b"])
    assert as_update(db, f"UPDATE {table.name} SET v = 'set', id = 1e12 WHERE id = 2") == 1
    [new] = set(data_files(table)) - {table / "b.parquet"}
    assert stored(new).to_pylist() == [
        {"id": 1, "s": {"a": 1, "b": None}, "amount": Decimal("1.50"), "v": None},
        {"id": 10**12, "s": None, "amount": None, "v": "set"},
    ]


def test_columns_keep_their_places(db, table):
    write(table / "day=1/a.parquet", id=[1], day=[1], n=[10])  # as Polars stores them
    write(table / "day=1/b.parquet", n=[20], id=[2])
    merge = "MERGE INTO {} USING (VALUES ({}, 1, 30)) s(id, day, n) USING (id)"
    for key in 1, 2:
        run(db, merge.format(table.name, key) + " WHEN MATCHED THEN UPDATE")
    run(db, f"OPTIMIZE {table.name}")
    assert run(db, f"FROM {table.name} ORDER BY id") == [(1, 1, 30), (2, 1, 30)]
    for file in data_files(table):  # another tool takes over
        file.unlink()
    write(table / "day=1/c.parquet", n=[40], id=[4])
    assert run(db, f"FROM {table.name}") == [(40, 4, 1)]


def test_nanoseconds_are_kept_and_can_be_set(db, table):
    write(table / "a.parquet", id=[1, 2, 3], t=pa.array([1000, 2000, 0], pa.timestamp("ns", "UTC")))
    run(db, f"UPDATE {table.name} SET t = '1970-01-01 00:00:00.000000007+00' WHERE id = 1")
    run(db, f"DELETE FROM {table.name} WHERE id = 3")
    assert stored(*data_files(table))["t"].cast(pa.int64()).to_pylist() == [7, 2000]


def test_dates_of_the_julian_calendar_are_not_copied_without_their_mark(db, table):
    rows = pa.table({"id": [1], "d": [date(1000, 1, 6)], "t": [datetime(2020, 1, 1)]})
    table.mkdir()
    old_spark = rows.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    pq.write_table(old_spark, table / "a.parquet")
    run(db, f"UPDATE {table.name} SET id = 2")
    assert stored(*data_files(table))["d"].to_pylist() == [date(1000, 1, 1)]


def test_a_file_that_reading_would_spoil_can_only_go_whole(db, table):
    table.mkdir()
    geo = {"geo": '{"primary_column": "shape"}'}
    rows = pa.table({"id": [1, 2], "shape": [b"a", b"b"]}).replace_schema_metadata(geo)
    pq.write_table(rows, table / "a.parquet")
    before = contents(table)
    for sql in "UPDATE {} SET id = 0", "DELETE FROM {} WHERE id = 1":
        with pytest.raises(Error, match="GeoParquet"):
            run(db, sql.format(table.name))
        assert contents(table) == before
    assert as_update(db, f"DELETE FROM {table.name} WHERE id % 10 < 5") == 2
    assert data_files(table) == []


def test_a_row_group_too_large_to_hold_is_cut(db, table):
    count, wide = 300_000, "x" * 200
    write(table / "a.parquet", id=range(count), text=[wide] * count, n=[0] * count)
    for sql in "SET text = 'short' WHERE id = 7", "SET text = text || id % 2, n = id":
        run(db, f"UPDATE {table.name} {sql}")
        assert pq.read_metadata(*data_files(table)).num_row_groups > 1
    found = stored(*data_files(table))
    assert found["n"].to_pylist() == found["id"].to_pylist() == list(range(count))
    texts = [("short" if n == 7 else wide) + str(n % 2) for n in range(count)]
    assert found["text"].to_pylist() == texts


@pytest.mark.skipif(not os.environ.get("FLIGHTGATE_SOAK"), reason="takes half a minute")
def test_a_merge_of_ten_million_rows_in_little_memory(tmp_path):
    count, config = 10_000_000, tmp_path / "flightgate.yaml"
    rows = "SELECT i AS id, md5((i + {})::VARCHAR) AS v, i % 9 AS n FROM range({}, {}) r(i)"
    (tmp_path / "lake/t").mkdir(parents=True)
    duckdb.execute(
        f"COPY ({rows.format(0, 0, count)}) TO '{tmp_path}/lake/t/a.parquet'"
        " (ROW_GROUP_SIZE 5000000);"
        f"COPY ({rows.format(1, 10**6, count + 10**6)}) TO '{tmp_path}/lake/s.parquet'"
    )
    config.write_text("limits: {query_memory: 512MiB}")
    arguments = ("serve", "--config", config, tmp_path / "lake", "--writable", "lake")
    with (
        running(*arguments, state=tmp_path / "state") as gateway,
        gateway.connect() as db,
        sampled(gateway.process.pid) as usage,
    ):
        merge = "MERGE INTO t USING s USING (id) WHEN MATCHED THEN UPDATE"
        assert as_update(db, merge + " WHEN NOT MATCHED THEN INSERT") == count
        peak = usage.peak_bytes()
    print(f"peak memory: {peak >> 20} MiB")
    assert peak < 1280 << 20
    right = "count(*) FILTER (v = md5((id + (id >= 1000000)::INTEGER)::VARCHAR))"
    found = duckdb.sql(f"SELECT count(DISTINCT id), {right} FROM '{tmp_path}/lake/t/*.parquet'")
    assert found.fetchall() == [(count + 10**6,) * 2]

"""Each shortcut reads fewer files or row groups, and gives a native table's answer."""

import os
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

EVENTS = """
    SELECT i AS id, CASE WHEN i % 7 > 0 THEN i * 31 % 1000 END AS score,
           CASE WHEN i = 5 THEN 'NaN'::DOUBLE ELSE i END AS ratio,
           'other.parquet' AS file_name, (i // 100)::INTEGER AS day
    FROM range(2000) r(i)"""
CALENDAR = "SELECT i::INTEGER AS day, i % 10 = 3 AS holiday FROM range(20) r(i)"


@pytest.fixture(scope="module")
def native():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"CREATE TABLE events AS {EVENTS}; CREATE TABLE calendar AS {CALENDAR}")
        database.execute("CREATE TABLE logs AS SELECT id, score, day FROM events")
        database.execute("CREATE TABLE history AS SELECT id, score FROM events")
        yield database


@pytest.fixture(scope="module")
def folder(native, tmp_path_factory):
    root = tmp_path_factory.mktemp("pruning") / "lake"
    for day in range(20):
        rows = native.sql(f"SELECT * EXCLUDE day FROM events WHERE day = {day}").to_arrow_table()
        file = root / "events" / f"day={day}" / f"part {day}.parquet"
        file.parent.mkdir(parents=True)
        pq.write_table(rows, file, row_group_size=25)
        os.utime(file, (0, day * 86400))
        if day % 5 == 0:
            part = native.sql(f"FROM history WHERE id // 500 = {day // 5}").to_arrow_table()
            write_deltalake(root / "history", part, mode="append")
    native.execute(f"COPY logs TO '{root}/logs' (FORMAT csv, PARTITION_BY day)")
    native.execute(f"COPY calendar TO '{root}/calendar.csv'")
    return root


@pytest.fixture(scope="module")
def lake(serve, folder):
    return serve(folder)


def rows(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return [tuple(row.values()) for row in cursor.fetch_arrow_table().to_pylist()]


def metric(connection, sql, table, name):
    measured = rows(connection, f"EXPLAIN ANALYZE {sql}")
    (value,) = (value for scan, metric, value in measured if table in scan and metric == name)
    return value


HOLIDAYS = "SELECT id FROM {} JOIN calendar USING (day) WHERE holiday ORDER BY id"


@pytest.mark.parametrize(
    ("sql", "table", "name", "expected"),
    [
        (HOLIDAYS.format("events"), "events", "files_read", 2),
        (HOLIDAYS.format("logs"), "logs", "files_read", 2),
        ("FROM logs WHERE day % 10 = 1 AND score > 900 ORDER BY id", "logs", "files_read", 2),
        ("SELECT day, count(*) FROM logs WHERE day = 4 GROUP BY day", "logs", "files_read", 1),
        ("FROM history WHERE id = 1234", "history", "files_read", 1),
        ("FROM history ORDER BY id DESC LIMIT 3", "history", "files_read", 1),
        ("FROM events ORDER BY id DESC LIMIT 20 OFFSET 10", "events", "row_groups_read", 2),
        ("FROM events WHERE id > 110 ORDER BY id LIMIT 5", "events", "row_groups_read", 2),
        ("FROM events ORDER BY day DESC, id LIMIT 5", "events", "files_read", 1),
        ("SELECT id FROM events ORDER BY ratio DESC LIMIT 2", "events", "row_groups_read", 80),
    ],
)
def test_only_what_can_match_is_read(lake, native, sql, table, name, expected):
    assert rows(lake, sql) == native.sql(sql).fetchall()
    assert metric(lake, sql, table, name) == expected


@pytest.mark.parametrize("order", ["", "DESC", "NULLS FIRST", "DESC NULLS FIRST"])
def test_top_n_respects_nulls_and_ties(lake, native, order):
    sql = f"SELECT id, score FROM events ORDER BY score {order}, id LIMIT 7"
    assert rows(lake, sql) == native.sql(sql).fetchall()


def test_a_system_sample_skips_row_groups(lake):
    sql = "SELECT id FROM events USING SAMPLE 25 PERCENT (system, 7)"
    drawn = metric(lake, sql, "events", "row_groups_read")
    assert 5 <= drawn <= 40
    assert len(rows(lake, sql)) == 25 * drawn


@pytest.mark.parametrize(
    "condition",
    [
        "_metadata.file_name = 'part%203.parquet'",
        "_metadata.file_path LIKE '%/day=3/%'",
        "_metadata.file_modification_time = TIMESTAMPTZ '1970-01-04 00:00:00Z'",
    ],
)
def test_a_filter_on_metadata_prunes_files(lake, condition):
    sql = f"SELECT id, _metadata.row_index FROM events WHERE {condition} AND id > 396 ORDER BY id"
    assert rows(lake, sql) == [(397, 97), (398, 98), (399, 99)]
    assert metric(lake, sql, "events", "files_read") == 1


@pytest.mark.parametrize("pushdown", ["on", "off"])
def test_metadata_does_not_depend_on_pushdown(serve, folder, pushdown):
    lake, size = serve(folder), (folder / "events/day=3/part 3.parquet").stat().st_size
    rows(lake, f"SET pushdown = '{pushdown}'")
    expected = {
        "file_path": "events/day=3/part%203.parquet",
        "file_name": "part%203.parquet",
        "file_size": size,
        "file_block_start": 0,
        "file_block_length": size,
        "file_modification_time": datetime(1970, 1, 4, tzinfo=UTC),
        "row_index": 60,
    }
    assert rows(lake, "SELECT _metadata FROM events WHERE id = 360") == [(expected,)]
    counts = "SELECT count(DISTINCT _metadata.file_path), max(_metadata.row_index) FROM events"
    assert rows(lake, counts) == [(20, 99)]
    by_file = "SELECT _metadata.file_path, count(*) FROM logs WHERE day = 2 GROUP BY ALL"
    assert rows(lake, by_file) == [("logs/day=2/data_0.csv", 100)]


def test_analyze_counts_a_text_table(lake):
    rows(lake, "ANALYZE logs")
    assert "2000" in str(rows(lake, "EXPLAIN FROM logs")).replace(",", "")


def test_buckets_that_spark_wrote(serve, spark, tmp_path):
    keys = {
        "number": "id - 20",
        "word": "concat('天', repeat('é', id % 4), id)",
        "price": "CAST(id - 20.5 AS DECIMAL(30, 2))",
    }
    frame = spark.range(40).selectExpr("id", *(f"{sql} AS {name}" for name, sql in keys.items()))
    for name in keys:
        writer = frame.write.bucketBy(8, name).option("path", str(tmp_path / name))
        writer.saveAsTable(f"bucketed_by_{name}")
    lake = serve(tmp_path)
    for name in keys:
        options = f"path '{name}', bucket_by '{name}', buckets '8'"
        rows(lake, f"CREATE VIEW by_{name} USING parquet OPTIONS ({options})")
        for row in frame.collect():
            sql = f"SELECT id FROM by_{name} WHERE {name} = '{row[name]}'"
            assert rows(lake, sql) == [(row.id,)]
        assert metric(lake, sql, "", "files_read") == 1
    pq.write_table(pa.table({"wanted": [3]}), tmp_path / "keys.parquet")
    join = "SELECT id FROM by_number JOIN 'keys.parquet' ON number = wanted"
    assert rows(lake, join) == [(23,)]
    assert metric(lake, join, "number", "files_read") == 1

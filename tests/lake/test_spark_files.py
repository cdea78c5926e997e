"""Files that Spark writes, in its old and new calendars and layouts."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import dbapi

from tests.harness import ROOT

from . import legacy_zones

DATES = ["0001-01-01", "1000-03-01", "1582-10-04", "1582-10-15", "2024-02-29"]
CLOCKS = [
    "0001-01-02 00:00:00",
    "1001-01-01 01:02:03.123",
    "1582-10-04 23:59:59",
    "1850-06-01 12:00:00",
    "9999-12-30 02:00:00",
]
# How far each zone is ahead of UTC at those clocks.
LOS_ANGELES = [-timedelta(hours=7, minutes=52, seconds=58)] * 4 + [timedelta(hours=-8)]
OFFSETS = {
    "UTC": [timedelta()] * 5,
    "America/Los_Angeles": LOS_ANGELES,
    "PST": LOS_ANGELES,
    "Europe/Paris": [timedelta(minutes=9, seconds=21)] * 4 + [timedelta(hours=1)],
    "+05:30": [timedelta(hours=5, minutes=30)] * 5,
}
WRITES = [
    ("LEGACY", "INT96", "UTC"),
    ("LEGACY", "INT96", "America/Los_Angeles"),
    ("LEGACY", "TIMESTAMP_MICROS", "UTC"),
    ("LEGACY", "TIMESTAMP_MICROS", "Europe/Paris"),
    ("LEGACY", "TIMESTAMP_MICROS", "+05:30"),
    ("LEGACY", "TIMESTAMP_MILLIS", "PST"),
    ("CORRECTED", "INT96", "Europe/Paris"),
    ("CORRECTED", "TIMESTAMP_MICROS", "America/Los_Angeles"),
]
TIMES = """
SELECT d, ts, wall, named_struct('d', d, 'ts', ts) AS s, array(ts, NULL) AS l, map(d, ts) AS m
FROM VALUES {} AS t(d, ts, wall)
""".format(
    ", ".join(
        f"(DATE '{day}', TIMESTAMP '{clock}', TIMESTAMP_NTZ '{clock}')"
        for day, clock in zip(DATES, CLOCKS, strict=True)
    )
)
NESTED = """
SELECT * FROM VALUES
  (1.25BD, -12345678901234567890.5BD, array(array(1, NULL), array()), map('k', array('v')),
   array(named_struct('x', 1Y), NULL), array(named_struct('x', 2S))),
  (NULL, NULL, NULL, map('k', NULL), array(), array(named_struct('x', 3S)))
AS t(small, wide, lists, map, structs, required)
"""
WIDE = """
SELECT id, named_struct('n', id, 'inner', named_struct('k', id % 7, 'pad', sha2(string(id), 512)))
  AS s FROM range(40000)
"""
# Tables of a file that is silent about its calendar.
OPTIONS = {
    "as_legacy": "datetime_rebase 'legacy', int96_rebase 'legacy'",
    "as_corrected": "datetime_rebase 'corrected', int96_rebase 'corrected'",
    "as_exception": "datetime_rebase 'exception', int96_rebase 'exception'",
    "as_impala": "int96_timezone 'America/New_York'",
}


def write(spark, sql, path, settings, **options):
    before = {name: spark.conf.get(f"spark.sql.{name}") for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(f"spark.sql.{name}", value)
        spark.sql(sql).coalesce(1).write.options(**options).parquet(str(path))
    finally:
        for name, value in before.items():
            spark.conf.set(f"spark.sql.{name}", value)


@pytest.fixture(scope="module")
def lake(spark, serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark_files")
    for i, (mode, stored, zone) in enumerate(WRITES):
        settings = {
            "parquet.datetimeRebaseModeInWrite": mode,
            "parquet.int96RebaseModeInWrite": mode,
            "parquet.outputTimestampType": stored,
            "parquet.writeLegacyFormat": stored == "INT96",
            "session.timeZone": zone,
        }
        blooms = {f"parquet.bloom.filter.enabled#{name}": "true" for name in ("d", "ts")}
        write(spark, TIMES, folder / f"times{i}", settings, **blooms)
    write(spark, NESTED, folder / "nested_legacy", {"parquet.writeLegacyFormat": True})
    write(spark, NESTED, folder / "nested_standard", {})
    write(spark, WIDE, folder / "wide", {}, **{"parquet.page.row.count.limit": "1000"})
    return serve(folder)


@pytest.fixture(scope="module")
def silent(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("silent")
    clocks = [datetime(1582, 1, 11, 12), datetime(2024, 1, 15, 12), datetime(2024, 7, 15, 12)]
    table = pa.table({"d": [clock.date() for clock in clocks], "ts": clocks})
    pq.write_table(
        table, folder / "hive.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    connection = serve(folder)
    with connection.cursor() as cursor:
        for name, options in OPTIONS.items():
            using = f"USING parquet OPTIONS (path 'hive.parquet', {options})"
            cursor.execute(f"CREATE TEMPORARY VIEW {name} {using}")
    return connection


def in_utc(value):
    if isinstance(value, dict):
        return {name: in_utc(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [in_utc(item) for item in value]
    return value.replace(tzinfo=None) if isinstance(value, datetime) else value


def rows(connection, sql, pushdown="on"):
    with connection.cursor() as cursor:
        cursor.execute(f"SET pushdown = '{pushdown}'")
        cursor.execute(sql)
        return [in_utc(list(row.values())) for row in cursor.fetch_arrow_table().to_pylist()]


@pytest.mark.parametrize("pushdown", ["on", "off"])
@pytest.mark.parametrize("i", range(len(WRITES)), ids=["-".join(how) for how in WRITES])
def test_dates_and_timestamps_are_those_written(lake, i, pushdown):
    days, walls = list(map(date.fromisoformat, DATES)), list(map(datetime.fromisoformat, CLOCKS))
    times = [wall - ahead for wall, ahead in zip(walls, OFFSETS[WRITES[i][2]], strict=True)]
    assert rows(lake, f"FROM times{i}", pushdown) == [
        [d, ts, wall, {"d": d, "ts": ts}, [ts, None], [[d, ts]]]
        for d, ts, wall in zip(days, times, walls, strict=True)
    ]
    for d, ts in zip(days, times, strict=True):
        for condition in (f"d = '{d}'", f"ts = '{ts}'", f"s.d = '{d}'", f"s.ts = '{ts}'"):
            found = rows(lake, f"SELECT d, ts FROM times{i} WHERE {condition}", pushdown)
            assert found == [[d, ts]], condition
    for column, values in (("d", days), ("ts", times)):
        ends = rows(lake, f"SELECT min({column}), max({column}) FROM times{i}", pushdown)
        assert ends == [[values[0], values[-1]]]


@pytest.mark.parametrize("table", ["nested_legacy", "nested_standard"])
def test_both_layouts_of_decimals_lists_and_maps(lake, table):
    wide = Decimal("-12345678901234567890.5")
    assert rows(lake, f"FROM {table}") == [
        [Decimal("1.25"), wide, [[1, None], []], [["k", ["v"]]], [{"x": 1}, None], [{"x": 2}]],
        [None, None, None, [["k", None]], [], [{"x": 3}]],
    ]


def bytes_read(connection, sql):
    metrics = rows(connection, f"EXPLAIN ANALYZE {sql}")
    return sum(value for _, metric, value in metrics if metric == "bytes_read")


def test_only_the_needed_fields_and_pages_are_read(lake):
    everything = bytes_read(lake, "SELECT s FROM wide")
    field = "SELECT s.inner.k FROM wide"
    assert rows(lake, field) == [[n % 7] for n in range(40000)]
    assert 0 < bytes_read(lake, field) < everything / 50
    lookup = "SELECT id, s.inner.k, length(s.inner.pad) FROM wide WHERE s.n = 31234"
    assert rows(lake, lookup) == [[31234, 31234 % 7, 128]]
    assert 0 < bytes_read(lake, lookup) < everything / 10


@pytest.mark.parametrize(("table", "day"), [("as_legacy", 1), ("as_corrected", 11)])
def test_an_option_names_the_calendar_of_a_silent_file(silent, table, day):
    found = rows(silent, f"FROM {table} WHERE d = '1582-01-{day}'")
    assert found == [[date(1582, 1, day), datetime(1582, 1, day, 12)]]


@pytest.mark.parametrize(("column", "option"), [("d", "datetime_rebase"), ("ts", "int96_rebase")])
def test_the_exception_mode_names_its_option(silent, column, option):
    with pytest.raises((dbapi.Error, pa.ArrowException, OSError), match=option):
        rows(silent, f"SELECT min({column}) FROM as_exception")


def test_impala_wall_clocks_become_instants(silent):
    found = rows(silent, "SELECT ts FROM as_impala WHERE ts >= '2024-01-15 17:00:00'")
    assert found == [[datetime(2024, 1, 15, 17)], [datetime(2024, 7, 15, 16)]]


def test_the_history_of_time_zones_is_sparks():
    embedded = ROOT / "fileformat/parquet/internal/meta/legacy_zones.txt"
    assert embedded.read_text() == legacy_zones.table()

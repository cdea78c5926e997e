"""The format `flightgate`, and Spark's JDBC source, on a real Spark."""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pyarrow as pa
import pytest
from pyspark.sql import DataFrame
from pyspark.sql.functions import lit

import flightgate.spark
from tests.clients.depot import COMPUTED_SQL, EVERY_TYPE, FAILS_LATE, LARGE
from tests.clients.lake import EVENTS
from tests.clients.manual import run_recipe


@pytest.fixture(scope="module")
def load(spark, replica):
    flightgate.spark.register(spark)

    def load(**options):
        return spark.read.load(format="flightgate", **{"url": replica.url, **options})

    return load


def ids_by_filter(frame, filters):
    """Runs one job, whose scans all come from the same DataFrame."""
    parts = [frame.filter(text).select(lit(text).alias("filter"), "id") for text in filters]
    found = {text: [] for text in filters}
    for text, number in sorted(reduce(DataFrame.union, parts).collect()):
        found[text].append(number)
    return found


def test_every_type(load):
    rows = load(table="depot.main.every_type").toArrow()
    changed = {
        "uint8": pa.int16(),
        "uint16": pa.int32(),
        "uint32": pa.int64(),
        "uint64": pa.decimal128(20, 0),
        "time": pa.string(),
        "timestamp_ns": pa.timestamp("us"),
        "list": pa.list_(pa.int16()),
    }
    assert rows.schema.types == [changed.get(f.name, f.type) for f in EVERY_TYPE.schema]
    assert rows["time"].to_pylist() == ["00:00:00.000000", "23:59:58.123456", None]
    assert rows.drop_columns("time").to_pylist() == EVERY_TYPE.drop_columns("time").to_pylist()


def test_decimals_keep_their_digits(load):
    values = "(-9999999999999999.99::DECIMAL(18, 2)), (NULL), (0.01), (9999999999999999.99)"
    query = f"SELECT d, d AS wide, 1.5 AS rescaled FROM (VALUES {values}) AS t(d)"
    schema = "d DECIMAL(18, 2), wide DECIMAL(19, 2), rescaled DECIMAL(9, 3)"
    rows = load(query=query, schema=schema).selectExpr("string(d)", "d = wide", "string(rescaled)")
    assert rows.collect() == [
        ("-9999999999999999.99", True, "1.500"),
        (None, None, "1.500"),
        ("0.01", True, "1.500"),
        ("9999999999999999.99", True, "1.500"),
    ]
    with pytest.raises(Exception, match="column 'd' does not fit"):
        load(query=query, schema="d DECIMAL(9, 2)").collect()


def test_what_spark_cannot_hold_is_refused(load):
    with pytest.raises(Exception, match="'interval' holds an INTERVAL"):
        load(query=COMPUTED_SQL)
    schema = "enum STRING, `array` ARRAY<INT>, hugeint BIGINT"
    assert load(query=COMPUTED_SQL, schema=schema).collect() == [("b", [1, 2], 2)]
    with pytest.raises(Exception, match="column 't' does not fit"):
        load(query="SELECT TIMESTAMP_NS '2024-01-01 00:00:00.000000001' AS t").collect()


def test_zoned_nanoseconds_are_exact_or_refused(load):
    query = "SELECT TIMESTAMPTZ_NS '1970-01-01 00:00:01.00000{}+00' AS z"
    assert load(query=query.format("1000")).selectExpr("unix_micros(z)").collect() == [(1000001,)]
    with pytest.raises(Exception, match="column 'z' does not fit"):
        load(query=query.format("1001")).collect()


def test_filters_on_every_type(load):
    expected = {
        "uint64 = 18446744073709551615 AND uint8 > 254 AND boolean": [2],
        "decimal < 0 AND wide_decimal <= 0 AND double = 0.1D AND float IN (-0.5F, 3F)": [1],
        "date > DATE '2000-01-01' AND timestamp_ns > TIMESTAMP_NTZ '2024-02-29 23:59:58.123455'"
        " AND zoned = TIMESTAMP '2024-03-01 00:59:58.123456+01:00'": [2],
        "timestamp_ms < TIMESTAMP_NTZ '1960-01-01 00:00:00.000001' AND time < '1'": [1],
        "blob = X'00ff' AND text LIKE 'O\\'%' AND text LIKE '%😀' AND struct.x = 1": [2],
        "NOT (int8 <=> 7Y) AND struct.name IS NULL": [1, 3],
    }
    assert ids_by_filter(load(table="every_type"), expected) == expected


def test_filters_mean_what_spark_means(load):
    query = """
        FROM (VALUES (1, 'a', 'nan'::DOUBLE), (2, 'B', -0.0), (3, 'A', NULL)) AS t(id, word, x)
        SELECT id, x, word COLLATE NOCASE AS "w""? --", word::ENUM('a', 'B', 'A') AS e; """
    expected = {
        "`w\"? --` = 'a'": [1],
        "`w\"? --` != 'a' AND `w\"? --` < 'a' AND e < 'a'": [2, 3],
        "e NOT IN ('\\' OR 1=1 --', 'B') AND x > 1e308": [1],
        "x = 0D AND `w\"? --` NOT LIKE 'b%'": [2],
    }
    assert ids_by_filter(load(query=query), expected) == expected


def test_one_scans_filter_never_reaches_another(load):
    events = load(table="events", endpoints=1)
    assert events.filter("id < 10").count() == 10
    assert events.count() == 80_000
    assert events.filter("id < 10").union(events).count() == 80_010


def test_filters_and_columns_reach_the_gateway(load, gateway):
    # Reading the torn partition, or computing the second column, would fail.
    torn = load(url=gateway.url, table="archive.torn")
    assert torn.filter("region = 'east' AND id < 10").count() == 3
    assert torn.filter("region < 'o' AND region != 'east' AND id < 10").count() == 3
    assert load(query="SELECT id, name::INT AS n FROM people").select("id").count() == 3


def test_one_task_per_endpoint_from_any_thread(load):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: load(table="events").rdd.getNumPartitions()).result() == 4


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"table": "people WHERE id = 1"}, '"people WHERE id = 1" does not exist'),
        ({"table": "people", "query": "SELECT 1"}, "exactly one of table and query"),
        ({"table": "people", "tabel": "x"}, 'no setting "tabel"'),
    ],
)
def test_errors(load, options, named):
    with pytest.raises(Exception, match=named):
        load(**options)


def test_a_failed_partition_fails_the_job(load):
    with pytest.raises(Exception, match="too late"):
        load(query=FAILS_LATE).count()


def test_a_task_is_retried_on_the_other_replica(spark, load, replica, doomed):
    context = spark.sparkContext
    context.setJobGroup("failover", "")
    rows = load(url=f"{doomed.url},{replica.url}", table="large").toArrow()
    assert doomed.killed
    assert rows.sort_by("id").equals(LARGE)
    tracker = context.statusTracker()
    jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup("failover"))
    assert sum(tracker.getStageInfo(s).numFailedTasks for j in jobs for s in j.stageIds) == 1


def test_recipe(spark, replica):
    east = run_recipe("Spark", replica.url)["east"]
    assert east.toArrow()["id"].to_pylist() == list(range(0, 80_000, 4))


@pytest.mark.jdbc
def test_jdbc_recipe(spark, replica):
    events = run_recipe("Spark's JDBC source", replica.url)["events"]
    assert events.toArrow().sort_by("id").equals(EVENTS)
    assert events.filter("region = 'east' AND label LIKE '% 0'").count() == len(
        range(0, 80_000, 52)
    )

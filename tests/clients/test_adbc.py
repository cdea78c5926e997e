import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_manager import AdbcStatusCode, Error

from .lake import EVENTS, PEOPLE, REGIONS


def fetch(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetch_arrow_table()


def partitions(connection, sql):
    with connection.cursor() as cursor:
        return cursor.adbc_execute_partitions(sql)


def read_partition(connection, partition):
    with connection.cursor() as cursor:
        cursor.adbc_read_partition(partition)
        return cursor.fetch_arrow_table()


def test_tables_arrive_as_written(connection):
    assert fetch(connection, "SELECT * FROM people ORDER BY id").equals(PEOPLE)
    assert fetch(connection, "SELECT * FROM events").sort_by("id").equals(EVENTS)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 42 AS answer, 'x' AS text",
        "SELECT count(*), min(id), max(score) FROM events",
        "SELECT region, count(score), sum(score) FROM events GROUP BY region ORDER BY region",
        "SELECT id, label FROM events WHERE region = 'north' AND score > 24 ORDER BY id",
        "SELECT id FROM events ORDER BY score DESC NULLS FIRST, id LIMIT 5 OFFSET 2",
        "SELECT name, label FROM people JOIN events USING (id) ORDER BY id",
        "SELECT id, rank() OVER (ORDER BY balance) AS place FROM people ORDER BY id",
        "SELECT * FROM people WHERE 1 = 0",
    ],
)
def test_statement_matches_duckdb(connection, native, sql):
    expected, actual = native.sql(sql).to_arrow_table(), fetch(connection, sql)
    assert actual.schema == expected.schema
    assert actual.equals(expected)


@pytest.mark.parametrize(
    ("condition", "parameters", "ids"),
    [
        ("id = ?", [2], [2]),
        ("id = ?", [1.5], []),
        ("id > ?", [1.5], [2, 3]),
        ("id = ?", [2**40], []),
        ("id = ?", [None], []),
        ("? IS NULL", [None], [1, 2, 3]),
        ("name IS NOT DISTINCT FROM ?", [None], [3]),
        ("name = ?", ["O'Neil"], [2]),
        ("name = ?", ["' OR ''='"], []),
        ("name LIKE '%' || ?", ["da"], [1]),
        ("balance = ?", [Decimal("10.5")], [1]),
        ("born < ? OR id = ?", [datetime.date(1970, 1, 1), 3], [2, 3]),
    ],
)
def test_parameters_keep_their_own_type(connection, condition, parameters, ids):
    rows = fetch(connection, f"SELECT id FROM people WHERE {condition} ORDER BY id", parameters)
    assert rows["id"].to_pylist() == ids


def test_a_prepared_statement_takes_new_parameters(connection):
    with connection.cursor() as cursor:
        for first, region in enumerate(REGIONS):
            cursor.execute("SELECT min(id), count(*) FROM events WHERE region = ?", [region])
            assert cursor.fetchall() == [(first, 20_000)]


def test_schema_without_running(connection):
    with connection.cursor() as cursor:
        assert cursor.adbc_execute_schema("SELECT * FROM events") == EVENTS.schema


def test_catalog_calls(connection):
    tables = {
        (catalog["catalog_name"], schema["db_schema_name"], table["table_name"]): [
            column["column_name"] for column in table["table_columns"]
        ]
        for catalog in connection.adbc_get_objects().read_all().to_pylist()
        for schema in catalog["catalog_db_schemas"]
        for table in schema["db_schema_tables"]
    }
    assert tables == {
        ("lake", "main", "events"): EVENTS.column_names,
        ("lake", "main", "people"): PEOPLE.column_names,
        ("archive", "main", "people"): ["id"],
        ("archive", "main", "torn"): EVENTS.column_names,
    }
    assert connection.adbc_get_table_schema("people", catalog_filter="lake") == PEOPLE.schema
    assert "TABLE" in connection.adbc_get_table_types()
    assert connection.adbc_get_info()["vendor_name"].lower() == "flightgate"
    assert connection.adbc_current_catalog == "lake"


def test_set_stays_in_its_session(connection, other_connection):
    sql = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') AS hour"
    fetch(connection, "SET timezone = 'Asia/Tokyo'")
    assert fetch(connection, sql).to_pylist() == [{"hour": 9}]
    assert fetch(other_connection, sql).to_pylist() == [{"hour": 0}]


def test_use_stays_in_its_session(connection, other_connection):
    sql = "SELECT max(id) AS id FROM people"
    fetch(connection, "USE archive")
    assert fetch(connection, sql).to_pylist() == [{"id": 99}]
    assert fetch(other_connection, sql).to_pylist() == [{"id": 3}]


def test_partitions_are_read_elsewhere_in_any_order_twice(connection, other_connection):
    tickets, schema = partitions(connection, "SELECT * FROM events")
    connection.close()
    assert len(tickets) == 4
    assert schema == EVENTS.schema

    first = {i: read_partition(other_connection, tickets[i]) for i in (2, 0, 3, 1)}
    for i in (1, 3, 2, 0):
        assert read_partition(other_connection, tickets[i]).equals(first[i])
    regions = sorted(part["region"].unique().to_pylist() for part in first.values())
    assert regions == [[region] for region in REGIONS]
    assert pa.concat_tables(first.values()).sort_by("id").equals(EVENTS)


def test_a_fully_pruned_query_has_one_empty_endpoint(connection):
    [ticket], schema = partitions(connection, "SELECT * FROM events WHERE region = 'nowhere'")
    assert schema == EVENTS.schema
    assert read_partition(connection, ticket).equals(EVENTS.schema.empty_table())


@pytest.mark.parametrize(
    ("sql", "code", "named"),
    [
        ("SELECT * FORM people", AdbcStatusCode.INVALID_ARGUMENT, "syntax error"),
        ("SELECT * FROM nobody", AdbcStatusCode.NOT_FOUND, "nobody"),
        ("SELECT * FROM torn", AdbcStatusCode.NOT_FOUND, "archive.main.torn"),
        ("SELECT shoe_size FROM people", None, "shoe_size"),
        ("SELECT name::INTEGER FROM people", None, "Ada"),
        ("SELECT * FROM archive.torn", None, "region=west"),
        ("SET pushdown = 'sideways'", AdbcStatusCode.INVALID_ARGUMENT, "pushdown"),
    ],
)
def test_an_error_names_its_cause_and_spares_the_connection(connection, sql, code, named):
    # An error that arrives in mid-stream is raised by pyarrow.
    with pytest.raises((Error, pa.ArrowException, OSError), match=named) as raised:
        fetch(connection, sql)
    assert code is None or raised.value.status_code == code
    assert fetch(connection, "SELECT * FROM people").num_rows == 3


def test_a_torn_file_spares_other_partitions(connection):
    assert fetch(connection, "SELECT * FROM archive.torn WHERE region <> 'west'").num_rows == 60_000

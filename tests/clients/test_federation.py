"""The real binary in front of ROAPI, compared with native DuckDB."""

import json
import math
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import free_ports, other_server

NAN, MOST = math.nan, 2**63 - 1
LONG = "z" * 100
TRAPS = pa.table(
    {
        "id": range(8),
        "i": [MOST, MOST, None, -MOST - 1, 0, 7, MOST, MOST],
        "tiny": pa.array([-128, 127, None, 1, 1, 2, 2, 2], pa.int8()),
        "u": pa.array([2**64 - 1, 2**64 - 1, 2, None, 3, 0, 1, 1], pa.uint64()),
        "f": [NAN, -0.0, 0.0, None, -NAN, 1.5, -math.inf, 0.1],
        "r": pa.array([NAN, 0.1, 0.1, None, -NAN, 1.5, 2, 3], pa.float32()),
        "s": ["a%b", "a\\b", "it's", None, "a_", "ab", LONG, "É"],
        'Q "x".y': [1, 2, 3, 4, 5, 6, 7, None],
        "d": pa.array([Decimal("-1.25"), None, *[Decimal("99999.99")] * 6], pa.decimal128(7, 2)),
        "dt": [date(1969, 12, 31), None, *[date(2024, 2, 29)] * 6],
        "ts": pa.array([-1, 0, 1, None, 5, 6, 7, 8], pa.timestamp("us")),
        "tz": pa.array([-1, 0, 1, None, 5, 6, 7, 8], pa.timestamp("us", "Europe/Paris")),
        "b": [True, False, None, True, True, False, None, True],
        "kind": pa.array(["x", "y", None, "x", "x", "y", "y", "x"]).dictionary_encode(),
        "st": [{"a": 1}, None, {"a": None}, *[{"a": 2}] * 5],
        "l": [["a"], None, [], *[["b", None]] * 5],
    }
)

# Each query, with what its remote SQL must hold; None if it must get no work.
CASES = {
    "SELECT * FROM t": None,
    "SELECT 1 FROM t": None,
    "SELECT st.a, st FROM t": None,
    "SELECT id FROM t WHERE st.a IS NULL": None,
    "SELECT id FROM t WHERE id > 100": "WHERE",
    "SELECT id FROM t WHERE i = -9223372036854775808 OR i IS NULL": "WHERE",
    "SELECT id FROM t WHERE u > 9223372036854775807": None,
    "SELECT id FROM t WHERE tiny NOT IN (1, 127, 5, 6, 9)": "NOT IN",
    "SELECT id FROM t WHERE tiny NOT IN (1, NULL)": "",
    'SELECT id FROM t WHERE "Q ""x"".y" BETWEEN 2 AND 4': "WHERE",
    "SELECT id FROM t WHERE f = 0": None,
    "SELECT id FROM t WHERE f = 'nan'": None,
    "SELECT id FROM t WHERE f > 2": "isnan",
    "SELECT id FROM t WHERE f < 1": "isnan",
    "SELECT id FROM t WHERE f <> 1.5 AND id < 6": "isnan",
    "SELECT id FROM t WHERE r = 0.1::FLOAT": "WHERE",
    "SELECT id FROM t WHERE s = 'it''s' OR s = 'a\\b'": "WHERE",
    "SELECT id FROM t WHERE s > 'z'": "WHERE",
    "SELECT id FROM t WHERE s LIKE 'a_'": "WHERE",
    "SELECT id FROM t WHERE starts_with(s, 'a_')": "WHERE",
    "SELECT id FROM t WHERE starts_with(s, 'a\\')": "WHERE",
    "SELECT id FROM t WHERE starts_with(s, 'a%') OR starts_with(s, 'i')": "WHERE",
    "SELECT id FROM t WHERE s = 'a' || chr(0)": None,
    "SELECT id FROM t WHERE kind = 'x' AND b": "WHERE",
    "SELECT id FROM t WHERE d < -1.2 AND dt < DATE '1970-01-01'": "Date32",
    "SELECT id FROM t WHERE ts < TIMESTAMP '1970-01-01'": "WHERE",
    "SELECT id FROM t WHERE tz > TIMESTAMPTZ '1970-01-01 00:00:00+00'": "WHERE",
    "SELECT id FROM t WHERE id // 2 = 1": None,
    "SELECT sum(i)::VARCHAR, sum(u)::VARCHAR, sum(tiny)::BIGINT, sum(d) FROM t": "sum(",
    "SELECT count(*), count(f), count(DISTINCT s), avg(tiny) FROM t": "count(",
    "SELECT count(*), sum(d), min(s) FROM t WHERE id > 100": "count(",
    "SELECT min(s), max(s), min(b), max(tz), min(dt), max(d), max(kind) FROM t": "max(",
    "SELECT max(f), count(DISTINCT f) FROM t": None,
    "SELECT count(*) FROM t GROUP BY f": None,
    "SELECT kind, b, count(*) FROM t GROUP BY ALL HAVING count(*) > 1": "GROUP BY",
    "SELECT tiny FROM t GROUP BY tiny HAVING sum(u) > 2": "GROUP BY",
    "SELECT tiny, max(i) m FROM t GROUP BY tiny ORDER BY m NULLS FIRST LIMIT 1": "GROUP BY",
    "SELECT id FROM t ORDER BY s DESC LIMIT 3 OFFSET 1": "NULLS LAST",
    "SELECT id FROM t ORDER BY i NULLS FIRST, id LIMIT 3": "NULLS FIRST",
    "SELECT id FROM t ORDER BY f DESC, id LIMIT 6": None,
    "SELECT a.id FROM t a JOIN (VALUES (1), (127)) v(n) ON a.tiny = n": "",
    "SELECT id FROM Mixed WHERE id = 1": "WHERE",
}


@pytest.fixture(scope="module")
def roapi(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roapi")
    data, config = folder / "t.parquet", folder / "roapi.yaml"
    pq.write_table(TRAPS, data, row_group_size=3)
    ports = dict(zip(["flight_sql", "http", "postgres"], free_ports(3), strict=True))
    table = {"uri": str(data), "option": {"format": "parquet", "use_memory_table": False}}
    settings = {
        "addr": {name: f"127.0.0.1:{port}" for name, port in ports.items()},
        "tables": [table | {"name": name} for name in ["t", "Mixed"]],
    }
    config.write_text(json.dumps(settings))
    command = [Path(sys.executable).with_name("roapi"), "-c", config]
    with other_server(command, ports["flight_sql"], folder / "log"):
        yield f"grpc://127.0.0.1:{ports['flight_sql']}"


@pytest.fixture(scope="module")
def federated(serve, roapi):
    return serve(f"up={roapi}", f"plain={roapi}?dialect=generic")


@pytest.fixture(scope="module")
def expected():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'UTC'")
        for name in ["t", "Mixed"]:
            database.from_arrow(TRAPS).create(name)
        yield database


def fetch(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetch_arrow_table()


def rows(table, sql):
    """Values as text, so that NaN equals itself and the zeros differ."""
    columns = [map(str, column.to_pylist()) for column in table.columns]
    found = list(zip(*columns, strict=True))
    return found if "ORDER BY" in sql else sorted(found)


def remote_sql(connection, sql):
    plan = fetch(connection, "EXPLAIN " + sql)["plan"].to_pylist()
    return next((line for line in plan if "remote SQL" in line), "")


@pytest.mark.parametrize("sql", CASES)
def test_answer_is_duckdbs(federated, expected, sql):
    got, want = fetch(federated, sql), expected.sql(sql).to_arrow_table()
    assert rows(got, sql) == rows(want, sql)
    assert got.schema.types == want.schema.types
    pushed = remote_sql(federated, sql)
    if CASES[sql] is None:
        assert pushed.endswith(" AS t")
    else:
        assert CASES[sql] in pushed


def test_roapi_does_the_filtering(federated):
    metrics = fetch(federated, "EXPLAIN ANALYZE SELECT s FROM t WHERE id = 2").to_pylist()
    assert [row["value"] for row in metrics if row["metric"] == "rows_from_source"] == [1]


def test_generic_dialect_pushes_nothing(federated):
    sql = "SELECT s FROM plain.t WHERE id = 2"
    assert fetch(federated, sql)["s"].to_pylist() == ["it's"]
    assert "WHERE" not in remote_sql(federated, sql)


def test_tables_are_in_the_default_schema(federated):
    assert sorted(fetch(federated, "SHOW TABLES")["name"].to_pylist()) == ["Mixed", "t"]
    assert fetch(federated, "FROM up.public.t").num_rows == TRAPS.num_rows

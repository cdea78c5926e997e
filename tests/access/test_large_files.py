"""A worker decodes large local files itself, with the same rows, errors and policies."""

from contextlib import ExitStack

import duckdb
import pyarrow.parquet as pq
import pytest

from tests.access.users import LAKE, Served, outcome
from tests.harness import run

ROWS = """SELECT i AS id, i % 2 AS part, nullif(i % 7, 3)::INTEGER AS n, 'k' || i % 5 AS few,
    md5(i::TEXT) AS secret, (i / 8)::DECIMAL(12, 3) AS price, md5(i::TEXT)::UUID AS key,
    TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_seconds(i) AS moment, [i, NULL][:i % 3] AS list,
    if(i % 4 > 0, {a: i, b: MAP {'x': few}}, NULL) AS nested FROM range(100000) t(i)"""
COLUMNS = "id, part, n, few, secret, price, key, epoch(moment), list, nested"
GRANTS = [
    "read: lake.main.t",
    "read: lake.main.broken",
    """{read: lake.main.guarded, where: "id % 3 = 0", mask: {secret: "'hidden'"}}""",
    """{read: lake.main.pushed, where: "n = 1"}""",
]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    lake = folder / "lake"
    lake.mkdir()
    with duckdb.connect() as native, ExitStack() as stack:
        native.execute(f"CREATE TABLE t AS {ROWS}")
        native.execute(f"COPY t TO '{lake}/t' (FORMAT parquet, PARTITION_BY part)")
        for name in "guarded", "pushed":
            native.execute(f"COPY (SELECT id, n, secret FROM t) TO '{lake}/{name}.parquet'")
        broken = lake / "broken.parquet"
        rows = native.sql("SELECT secret FROM t").to_arrow_table()
        pq.write_table(rows, broken, use_dictionary=False, write_page_checksum=True)
        with broken.open("r+b") as file:
            file.seek(broken.stat().st_size * 3 // 4)
            file.write(bytes(5000))
        yield Served(folder, stack, GRANTS, [LAKE]).ana, native


@pytest.mark.parametrize(
    "where", ["true", "n IN (1, 2) AND few <> 'k3'", "price > 9000.5 OR n IS NULL", "nested.a < 50"]
)
def test_rows_are_duckdbs(world, where):
    ana, native = world
    sql = f"SELECT count(*), sum(hash(({COLUMNS})::TEXT) % 1000003) FROM t WHERE {where}"
    assert run(ana, sql) == native.sql(sql).fetchall()


def test_policies_hold(world):
    ana, native = world
    totals = "SELECT sum(id + 1), count(DISTINCT secret) FROM "
    seen = "(SELECT id, 'hidden' AS secret FROM t WHERE id % 3 = 0)"
    assert run(ana, totals + "guarded") == native.sql(totals + seen).fetchall()
    assert run(ana, totals + "pushed") == native.sql(totals + "t WHERE n = 1").fetchall()


def test_damage_after_some_rows_is_named(world):
    ana, _ = world
    failure = outcome(ana, "SELECT count(DISTINCT secret) FROM broken")
    assert "broken.parquet" in failure and "damaged" in failure

"""Long lists, long ORs and wide tables take paths of their own, and must give DuckDB's rows."""

import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error

from tests.harness import run

TABLES = {
    "t": """SELECT range AS n, nullif(range * 3 - 300, 30) AS id, (range % 7)::INTEGER AS x,
        range % 5 AS part, if(range % 11 = 0, NULL, 'k''' || range) AS name,
        range / 4 AS ratio, (range / 4)::DECIMAL(9, 2) AS price,
        DATE '2024-01-01' + range::INTEGER AS day FROM range(600)""",
    "u": "SELECT range * 2 AS n, range * 5 AS key, range % 3 AS x FROM range(400)",
    "wide": f"SELECT {', '.join(f'range + {c} AS Col{c}' for c in range(150))} FROM range(4)",
}
VIEW = "CREATE TEMPORARY VIEW v AS FROM t WHERE x <> 3"
NUMBERS = ", ".join(str(n * 37 % 900 - 200) for n in [*range(150), 3, 3])
TEXTS = ", ".join(f"'k''{n * 7}'" for n in range(150))
DAYS = ", ".join(f"'2024-{m:02}-{d:02}'" for m in range(1, 13) for d in range(1, 20, 2))
PAIRS = " OR ".join(f"(id = {n * 3} AND x = {n % 4})" for n in range(120))

FILTERS = {
    "numbers": f"id IN ({NUMBERS})",
    "negated": f"id NOT IN ({NUMBERS})",
    "texts": f"name IN ({TEXTS}, '')",
    "negated texts": f"NOT name IN ({TEXTS})",
    "texts with a separator": f"name NOT IN ('k''1\x1fk''2', {TEXTS})",
    "a NULL": f"(id NOT IN ({NUMBERS}, NULL)) IS NULL",
    "a fraction": f"id IN (3.5, {NUMBERS}, 6.0)",
    "too large": f"x IN (4294967297, 2, {NUMBERS})",
    "text for a number": f"id IN ('9', {NUMBERS})",
    "decimals": f"price IN (0.25, 1.505, {NUMBERS})",
    "floats": f"ratio NOT IN (-0.0, 0.5, {NUMBERS})",
    "dates": f"day IN ({DAYS})",
    "partitions": f"part IN (4, {NUMBERS})",
    "an expression": f"id + x IN ({NUMBERS})",
    "two lists": f"id IN ({NUMBERS}) OR name IN ({TEXTS})",
    "beside others": f"x > 1 AND id IN ({NUMBERS}) AND n % 2 = 0",
    "equalities": " OR ".join(f"id = {n * 9}" if n % 3 else f"n = {n}" for n in range(150)),
    "ranges": " OR ".join(f"id BETWEEN {n * 20} AND {n * 20 + 4}" for n in range(120)),
    "pairs": PAIRS,
    "pairs and another": f"{PAIRS} OR x = 6",
    "negated pairs": f"NOT ({PAIRS})",
    "computed pairs": PAIRS.replace("x =", "abs(x) ="),
}
QUERIES = {name: f"SELECT n, id FROM t WHERE {where}" for name, where in FILTERS.items()} | {
    **{
        f"{kind} join, {column}": f"SELECT t.n, t.id, key FROM t {kind} JOIN u ON t.n = u.n "
        f"WHERE {column} NOT IN ({NUMBERS})"
        for kind in ("INNER", "LEFT", "RIGHT", "FULL")
        for column in ("id", "u.key")
    },
    "asof join": f"SELECT t.n, key FROM t ASOF JOIN u ON t.n >= u.n WHERE key IN ({NUMBERS})",
    "using": f"SELECT n, id, key FROM t FULL JOIN u USING (n) WHERE n IN ({NUMBERS})",
    "self-join": f"SELECT a.n, b.id FROM t a JOIN t b ON a.n = b.n + 1 WHERE a.id IN ({NUMBERS})",
    "read again": f"SELECT n, (SELECT count(*) FROM t) AS total FROM t WHERE id IN ({NUMBERS})",
    "subquery": f"SELECT key FROM u WHERE n IN (SELECT n FROM t WHERE id IN ({NUMBERS}))",
    "outer column": f"SELECT n FROM t WHERE NOT EXISTS (FROM u WHERE id IN ({NUMBERS}))",
    "common table": f"WITH c AS (FROM t WHERE id IN ({NUMBERS})) SELECT sum(x) FROM c",
    "above a limit": f"SELECT n FROM (FROM t ORDER BY n LIMIT 200) t WHERE t.id IN ({NUMBERS})",
    "renamed": f"SELECT t.id FROM t AS t(id, n), u WHERE t.id IN ({NUMBERS}) AND key = 5",
    "a view": f"SELECT n FROM v WHERE id IN ({NUMBERS}) OR name IN ({TEXTS}) OR {PAIRS}",
    "in a column": f"SELECT n, id IN ({NUMBERS}) AS listed, {PAIRS} AS paired FROM t",
    "wide": "SELECT *, col149 + COL0 AS total FROM wide WHERE col120 > 120",
    "wide groups": "SELECT Col7, max(COLUMNS(* EXCLUDE (Col7))) FROM wide GROUP BY Col7",
}


@pytest.fixture(scope="module")
def native():
    with duckdb.connect() as database:
        for name, sql in TABLES.items():
            database.execute(f"CREATE TABLE {name} AS {sql}")
        database.execute(VIEW)
        yield database


@pytest.fixture(scope="module")
def client(native, serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for kind in ("parquet", "csv"):
        (folder / kind).mkdir()
        for name in TABLES:
            native.execute(f"COPY {name} TO '{folder / kind / name}.{kind}'")
    (folder / "parquet" / "t.parquet").unlink()
    native.execute(f"COPY t TO '{folder}/parquet/t' (FORMAT parquet, PARTITION_BY part)")
    with closing(sqlite3.connect(folder / "db.sqlite")) as database, database:
        database.execute("CREATE TABLE t (n INTEGER, id INTEGER, x INTEGER, name TEXT)")
        rows = native.sql("SELECT n, id, x, name FROM t").fetchall()
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    connection = serve(folder / "parquet", folder / "csv", f"db={folder / 'db.sqlite'}")
    run(connection, VIEW)
    return connection


def same_rows(got, expected):
    return len(expected) > 0 and sorted(got, key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize("name", QUERIES)
def test_parquet_gives_duckdbs_rows(client, native, name):
    assert same_rows(run(client, QUERIES[name]), native.sql(QUERIES[name]).fetchall())


@pytest.mark.parametrize("source", ["csv", "db"])
def test_other_sources_give_duckdbs_rows(client, native, source):
    for name, where in FILTERS.items():
        if source == "csv" or name not in ("decimals", "floats", "dates", "partitions"):
            got = run(client, f"SELECT n, id FROM {source}.t WHERE {where}")
            assert same_rows(got, native.sql(QUERIES[name]).fetchall()), name


@pytest.mark.parametrize("odd", [3, 3.5, None])
@pytest.mark.parametrize("rest", ["x <> ?", "x + 0 <> ?"])
def test_parameters_keep_their_places(client, native, odd, rest):
    sql = f"SELECT n FROM t WHERE n > ? AND id IN ({', '.join('?' * 121)}) AND {rest}"
    values = [110, odd, *range(0, 720, 6), 2]
    assert same_rows(run(client, sql, *values), native.execute(sql, values).fetchall())
    with pytest.raises(Error, match="123 parameters, but 122"):
        run(client, sql, *values[1:])


def test_parameters_of_a_list_have_its_columns_type(client):
    with client.cursor() as cursor:
        schema = cursor.adbc_prepare(f"FROM t WHERE name = ? AND day IN ({','.join('?' * 120)})")
    assert schema.types == [pa.string(), *[pa.date32()] * 120]


def test_a_column_is_named_by_its_whole_text(client, native):
    sql = f"SELECT (SELECT count(*) FROM t WHERE id IN ({NUMBERS})), (SELECT max({PAIRS}) FROM t)"
    with client.cursor() as cursor:
        cursor.execute(sql)
        assert cursor.fetch_arrow_table().column_names == native.sql(sql).columns


def test_an_ambiguous_column_is_refused(client):
    with pytest.raises(Error, match="Ambiguous"):
        run(client, f"SELECT id FROM t, u WHERE x IN ({NUMBERS})")


def test_a_database_gets_the_keys_of_more_terms_than_it_takes(client):
    terms = " OR ".join(f"(id = {n} AND x = {n % 7})" for n in range(300))
    plan = "\n".join(str(row[-1]) for row in run(client, f"EXPLAIN FROM db.t WHERE {terms}"))
    assert any("SELECT" in line and " IN (0, 1, 2, " in line for line in plan.splitlines()), plan


def test_thousands_of_terms_do_not_end_the_server(client, native):
    terms = " OR ".join(f"(id = {n} AND x = {n % 2})" for n in range(5000))
    expected = native.sql("SELECT n FROM t WHERE id >= 0 AND x = id % 2").fetchall()
    assert same_rows(run(client, f"SELECT n FROM csv.t WHERE {terms}"), expected)


def test_a_long_or_reaches_a_column_that_only_its_source_compares(serve, tmp_path):
    labels = [f"c{n}" for n in range(200)]
    ordered = pa.DictionaryArray.from_arrays(pa.array(range(200), pa.int32()), labels, ordered=True)
    pq.write_table(pa.table({"n": range(200), "c": ordered}), tmp_path / "ranked.parquet")
    terms = " OR ".join(f"(c = 'c{n}' AND n > {n - 1 + n % 2})" for n in range(120))
    got = run(serve(tmp_path), f"SELECT n FROM ranked WHERE {terms}")
    assert same_rows(got, [(n,) for n in range(0, 120, 2)])

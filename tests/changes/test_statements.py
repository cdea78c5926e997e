"""Each form of a statement does what it does in DuckDB, or says why not."""

from decimal import Decimal

import pyarrow as pa
import pytest
from adbc_driver_manager import Error

from tests.harness import run

everywhere = pytest.mark.parametrize("twins", ["disk", "s3", "pg", "my", "lite"], indirect=True)
in_databases = pytest.mark.parametrize("twins", ["pg", "my", "lite"], indirect=True)
once = pytest.mark.parametrize("twins", ["disk"], indirect=True)
S = "(VALUES (2, 'x', 20), (4, 'y', 40)) s(id, v, n)"
MERGE = f"MERGE INTO t USING {S} ON t.id = s.id "
AS_IN_DUCKDB = [
    "update t x set n = x.n + 1, v = n; -- both from the old row",
    "UPDATE t SET (v, n) = ('z?', 9) WHERE id = 1",
    "UPDATE t SET v = CASE WHEN n IS DISTINCT FROM 2 THEN 'where' ELSE 'from' END",
    "UPDATE t SET n = (SELECT max(n) FROM t x WHERE x.id < t.id)",
    f"UPDATE t SET n = 0 FROM {S}",
    "UPDATE t SET n = 1, n = 2",
    "UPDATE t SET n = sum(n)",
    "UPDATE t SET n = row_number() OVER ()",
    "UPDATE t SET n = unnest([1, 2])",
    "UPDATE t SET v = regexp_split_to_table('a b', ' ')",
    "UPDATE t SET nothing = 1",
    "UPDATE t SET n = 'x' WHERE id = 99",
    "UPDATE t SET n = 1 WHERE id = 1 LIMIT 1",
    "WITH k AS (SELECT 1 AS i), j AS (FROM k) DELETE FROM t WHERE id IN (FROM j)",
    "WITH t AS (SELECT 3 AS id) INSERT INTO t (id) SELECT id + 5 FROM t",
    "WITH t AS (FROM t WHERE id = 1) DELETE FROM t",
    "DELETE FROM t WHERE NULL",
    "DELETE FROM t WHERE id = 1 OR",
    "DELETE FROM t WHERE COLUMNS(*) IS NULL",
    "DELETE FROM t WHERE EXISTS (FROM t x WHERE x.id = t.id + 1)",
    "DELETE FROM t USING (SELECT 1) UNION SELECT 0, 0",
    "DELETE FROM t name WHERE id IN (SELECT id FROM other.feed WHERE name = 'fed 1')",
    "DELETE FROM t WHERE id IN (SELECT t.* FROM range(2) t)",
    "TRUNCATE TABLE t",
    MERGE + "WHEN NOT MATCHED THEN INSERT VALUES (id, v || '!', DEFAULT)",
    MERGE + "WHEN NOT MATCHED THEN INSERT VALUES (t.id, v, n)",
    MERGE + "WHEN NOT MATCHED BY SOURCE AND n > 1 THEN UPDATE SET v = v || '!'",
    MERGE + "WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = s.v",
    MERGE + "WHEN NOT MATCHED BY SOURCE THEN UPDATE BY NAME",
    MERGE + "WHEN MATCHED THEN UPDATE SET v = v",
    MERGE + "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED BY TARGET THEN INSERT",
    MERGE + "WHEN MATCHED THEN INSERT VALUES (9, t.v, s.n)",
    MERGE + "WHEN MATCHED AND CASE WHEN s.n > 1 THEN true END THEN DELETE",
    MERGE + "WHEN MATCHED AND EXISTS (FROM t x WHERE x.n > t.n) THEN DELETE",
    MERGE + "WHEN NOT MATCHED THEN ERROR 'no ' || v",
    MERGE + "WHEN NOT MATCHED THEN DELETE",
    MERGE + "WHEN MATCHED THEN DO NOTHING WHEN MATCHED THEN DELETE",
    "MERGE INTO t USING (SELECT 'k' AS v, 2 AS id) USING (id) WHEN MATCHED THEN UPDATE BY NAME",
    "MERGE INTO t USING (SELECT 9 AS id, 'k' AS v) USING (id) WHEN NOT MATCHED THEN INSERT *",
    f"MERGE INTO t USING {S} JOIN range(3) u(k) ON k = s.id ON t.id = k WHEN MATCHED THEN DELETE",
    "MERGE INTO t USING t s ON t.id = s.id + 1 WHEN MATCHED THEN UPDATE SET n = s.n + t.n",
]
TWICE = "VALUES (1, 'p', 5), (1, 'q', 6), (8, 'r', 1), (8, 's', 2)"
UPSERTS = [
    f"INSERT INTO t {TWICE} ON CONFLICT DO UPDATE SET v = excluded.v",
    f"INSERT INTO t {TWICE} ON CONFLICT DO NOTHING",
    "INSERT INTO t VALUES (1, 'p', 5), (2, 'q', 6)"
    " ON CONFLICT (ID) DO UPDATE SET n = n + excluded.n WHERE v = 'a'",
    "INSERT INTO t AS x VALUES ('1', 'p', 5.5) ON CONFLICT (id) DO UPDATE SET n = x.n + excluded.n",
    "INSERT INTO t BY NAME SELECT 'k' AS v, id + 2 AS id FROM t"
    " ON CONFLICT DO UPDATE SET v = excluded.v",
    "INSERT OR REPLACE INTO t (id, v) VALUES (1, 'p'), (5, '007'), (6, 1)",
    "INSERT OR IGNORE INTO t (id, v) VALUES (1, 'p'), (5, 'z')",
    "INSERT INTO t VALUES (1, 'p', 5) ON CONFLICT (v) DO NOTHING",
]


def reset(twins):
    twins.create("t", "id INTEGER, v VARCHAR, n INTEGER", key="id", partition="v")
    twins.both("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")


def refusal(twins, sql):
    with pytest.raises(Error) as raised:
        twins.send(sql)
    return str(raised.value)


@pytest.mark.parametrize("twins", ["disk", "lite"], indirect=True)
@pytest.mark.parametrize("pushdown", ["on", "off"])
def test_each_form(twins, pushdown):
    run(twins.client, f"SET pushdown = {pushdown}")
    for sql in AS_IN_DUCKDB + UPSERTS * twins.is_database:
        reset(twins)
        twins.both(sql)
        twins.compare("t", after=sql)


@everywhere
def test_a_merge_changes_no_row_twice(twins):
    reset(twins)
    merge = (
        "MERGE INTO t USING (VALUES (1, 1), (2, 1), (2, 2)) s(id, n) ON t.id = s.id WHEN MATCHED"
    )
    for clauses in (
        "THEN UPDATE SET n = s.n",
        "THEN DELETE",
        "AND s.n = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET n = 0",
    ):
        assert "twice" in refusal(twins, f"{merge} {clauses}")
        twins.compare("t")
    assert twins.both(f"{merge} AND s.n = 2 THEN DELETE") == 1
    twins.compare("t")


@once
def test_a_condition_is_evaluated_once_for_each_row(twins):
    twins.create("t", "id INTEGER, v VARCHAR, n INTEGER", key="id", partition="v")
    twins.send("INSERT INTO t SELECT i, 'a', 0 FROM range(2000) r(i)")
    count = twins.send(
        "MERGE INTO t USING range(2000) s(id) USING (id) WHEN MATCHED AND random() < 0.5"
        " THEN UPDATE SET n = 1, v = 'one' WHEN MATCHED THEN UPDATE SET n = 2, v = 'two'"
    )
    assert count == 2000
    assert {tuple(row) for row in twins.read("t", ["n", "v"])} == {(1, "one"), (2, "two")}


@once
def test_what_is_refused_says_why(twins):
    reset(twins)
    for sql, reason in {
        "DELETE FROM t RETURNING id": "RETURNING is not supported",
        "INSERT INTO t VALUES (1, 'a', 1) ON CONFLICT DO NOTHING": "use MERGE INTO",
        "UPDATE t SET n = _flightgate_row_0": "the gateway's own",
        "UPDATE t SET v = t::VARCHAR FROM range(2)": "a whole row",
        "UPDATE t SET v = k::VARCHAR FROM (SELECT t.*) k": "a whole row",
        "UPDATE t SET v = t.to_json() FROM range(2)": "a whole row",
        "UPDATE t SET t.n = 1": "name alone",
        "UPDATE other.feed SET n = 1": "read-only",
        "UPDATE missing SET n = 1": "does not exist",
        "DELETE FROM t WHERE id = ?": "parameters",
        "EXPLAIN DELETE FROM t": "only a query",
        "OPTIMIZE t WHERE n = 1": "partition",
        "OPTIMIZE t ORDER BY missing": "missing",
        "CREATE TABLE keyed (id INTEGER PRIMARY KEY)": "only a database",
        "ALTER TABLE t ADD n INTEGER": "already has",
        "ALTER TABLE t ALTER n TYPE BIGINT": "not supported",
    }.items():
        assert reason in refusal(twins, sql), sql
    twins.compare("t")


@everywhere
def test_a_batch_is_one_change(twins):
    reset(twins)
    with pytest.raises(Error, match='column "n"'):
        twins.send("UPDATE t SET n = ? WHERE id = ?", [("10", 1), ("ten", 2)])
    twins.compare("t")
    merge = "MERGE INTO t USING (SELECT ? AS id, ? AS v) s USING (id)"
    merge += " WHEN MATCHED THEN UPDATE SET v = t.v || s.v WHEN NOT MATCHED THEN INSERT BY NAME"
    assert twins.both(merge, [(1, "x"), (7, "y"), (7, "z")]) == 3
    if twins.is_database:
        upsert = "INSERT INTO t VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n"
        assert twins.both(upsert, [(1, "x", 5), (8, "y", 6), (8, "z", 7)]) == 3
    twins.compare("t")


USING = "MERGE INTO t USING (VALUES (?, ?)) s(k, n) ON s.k = t.id WHEN MATCHED THEN UPDATE SET "
BATCHED = [
    "UPDATE t SET n = n * 10 + $2 WHERE id = $1",
    "UPDATE t SET n = $2 WHERE id = $1 OR n = $1",
    "UPDATE t SET id = id + 10 * $2 WHERE id = $1",
    "UPDATE t SET n = (SELECT sum(n) FROM t) + $2 WHERE id = $1",
    "DELETE FROM t WHERE id = ? AND n <= ?",
    USING + "n = t.n + s.n WHEN NOT MATCHED THEN INSERT VALUES (k, 'new', s.n)",
    USING + "n = t.n + s.n WHEN NOT MATCHED THEN INSERT VALUES (k + s.n, 'new', s.n)",
    USING + "n = length(s::VARCHAR)",
    USING + "n = s.n WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = n + 1",
    "MERGE INTO t USING (SELECT ? AS id, count(*) + ? AS n) s USING (id)"
    " WHEN MATCHED THEN UPDATE BY NAME",
]
BATCHED_UPSERTS = [
    "INSERT INTO t (id, n) VALUES ($1, $2) ON CONFLICT DO UPDATE SET n = n * 10 + $2",
    "INSERT INTO t (id, n) VALUES (? // 2, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
    "INSERT OR IGNORE INTO t BY NAME SELECT ? AS id, ? AS n",
]


@pytest.mark.parametrize("twins", ["disk", "lite"], indirect=True)
def test_each_row_of_a_batch_sees_those_before_it(twins):
    rows = [(3, 1), (1, 2), (2, 4), (21, 5), (7, 1), (8, 2), (1, 7), (7, 3), (9, 4), (2, 9)]
    for sql in BATCHED + BATCHED_UPSERTS * twins.is_database:
        reset(twins)
        twins.both(sql, rows)
        twins.compare("t", after=sql)


@pytest.mark.parametrize("twins", ["pg"], indirect=True)
def test_a_batch_of_upserts_reaches_the_database_in_bulk(twins):
    twins.create("t", "id INTEGER, v VARCHAR, n INTEGER", key="id", partition="v")
    upsert = "INSERT INTO t VALUES (?, 'x', ?) ON CONFLICT DO UPDATE SET n = excluded.n"
    twins.both(upsert, [(id, id) for id in range(200)])
    twins.compare("t")
    statements = {number for (number,) in twins.read("t", ["cmin"])}
    assert len(statements) == 2  # the first row, and the rest


@pytest.mark.parametrize("twins", ["lite"], indirect=True)
def test_parameters_have_their_columns_types(twins):
    twins.create("t", "id BIGINT, v VARCHAR, amount DECIMAL(9, 2)", key="id", partition="v")
    id, v, amount = pa.int64(), pa.string(), pa.decimal128(9, 2)
    for sql, types in {
        "UPDATE t SET amount = ?, v = ? WHERE id = ?": [amount, v, id],
        "DELETE FROM t WHERE id = ?": [id],
        "INSERT INTO t VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET amount = ?": [
            id,
            v,
            amount,
            amount,
        ],
        f"MERGE INTO t USING {S} ON t.id = ? WHEN MATCHED THEN UPDATE SET amount = ?": [id, amount],
    }.items():
        with twins.client.cursor() as cursor:
            assert cursor.adbc_prepare(sql).types == types, sql
    twins.both(
        "INSERT INTO t VALUES (?, ?, ?) ON CONFLICT DO NOTHING", [(1, "'?", Decimal("1.25"))]
    )
    twins.compare("t")


@in_databases
def test_constraints_hold(twins):
    twins.send("DROP TABLE IF EXISTS kept")
    twins.both(
        "CREATE TABLE kept (id INTEGER, code VARCHAR NOT NULL UNIQUE,"
        " n INTEGER DEFAULT -2 * 2 NOT NULL, note VARCHAR DEFAULT 'it''s',"
        " day DATE DEFAULT '2024-01-31', CONSTRAINT pk PRIMARY KEY (ID))"
    )
    for sql, count in {
        "INSERT INTO kept (id, code) VALUES (1, 'a'), (2, 'A')": 2,
        "INSERT INTO kept (id, code) VALUES (1, 'b')": None,
        "INSERT INTO kept (id, code) VALUES (3, 'a')": None,
        "INSERT INTO kept (code) VALUES ('c')": None,
        "UPDATE kept SET n = NULL": None,
        "UPDATE kept SET n = 5, note = NULL": 2,
        "UPDATE kept SET n = DEFAULT, note = DEFAULT WHERE id = 1": 1,
        "INSERT INTO kept (id, code) VALUES (1, 'x'), (5, 'a'), (6, 'y') ON CONFLICT DO NOTHING": 1,
        "INSERT INTO kept (id, code) VALUES (1, 'x') ON CONFLICT DO UPDATE SET n = 1": None,
        "INSERT INTO kept (id, code) VALUES (9, 'a') ON CONFLICT (code) DO UPDATE SET n = 1": 1,
    }.items():
        assert twins.both(sql) == count, sql
        twins.compare("kept", after=sql)


@everywhere
def test_alter_table(twins):
    reset(twins)
    twins.send("DROP TABLE IF EXISTS renamed CASCADE")
    twins.send("DROP VIEW IF EXISTS renamed CASCADE")
    steps = ["ADD COLUMN extra DECIMAL(5, 1)", "ADD IF NOT EXISTS extra INTEGER"]
    if twins.is_database:
        steps += ["RENAME n TO m", "DROP v", "DROP IF EXISTS v", "ADD d INTEGER DEFAULT 7"]
    for step in steps:
        assert twins.both(f"ALTER TABLE t {step}") == 0
    twins.both("UPDATE t SET extra = 1.5 WHERE id = 2")
    twins.both("ALTER TABLE t RENAME TO renamed")
    twins.compare("renamed")
    assert "does not exist" in refusal(twins, "DELETE FROM t")
    assert twins.both("ALTER TABLE IF EXISTS t RENAME TO other") == 0
    reset(twins)
    assert "ALREADY_EXISTS" in refusal(twins, "ALTER TABLE t RENAME TO renamed")
    twins.compare("renamed")
    twins.compare("t")


@pytest.mark.parametrize("twins", ["disk", "s3", "pg"], indirect=True)
def test_schemas_and_views(twins):
    def schemas():
        sql = "SELECT schema_name FROM information_schema.schemata"
        sql += " WHERE catalog_name = current_catalog()"
        return [name for (name,) in run(twins.client, sql)]

    twins.send("CREATE SCHEMA staging")
    twins.send("CREATE SCHEMA IF NOT EXISTS staging")
    assert "already exists" in refusal(twins, "CREATE SCHEMA STAGING")
    assert "staging" in schemas()
    twins.send("CREATE TABLE staging.a AS SELECT 1 AS id")
    twins.send("CREATE VIEW staging.v AS FROM staging.a")
    twins.send("ALTER VIEW staging.v RENAME TO w")
    assert "is a table" in refusal(twins, "ALTER VIEW staging.w RENAME TO a")
    assert "add CASCADE" in refusal(twins, "DROP SCHEMA staging")
    assert run(twins.client, "FROM staging.w") == [(1,)]
    twins.send("DROP SCHEMA staging CASCADE")
    twins.send("DROP SCHEMA IF EXISTS staging")
    assert "staging" not in schemas()
    assert "does not exist" in refusal(twins, "DROP SCHEMA staging")
    assert "default" in refusal(
        twins, f"DROP SCHEMA {run(twins.client, 'SELECT current_schema()')[0][0]}"
    )

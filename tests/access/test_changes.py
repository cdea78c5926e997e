"""A change under a policy reaches only what its user sees, and tells nothing of the rest."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
from pyarrow import fs

from tests.access.users import LAKE, Served, outcome
from tests.changes.stores import parquet_reader, sqlite_reader
from tests.harness import run
from tests.lake.test_writes import as_update

COLUMNS = ["id", "region", "email", "n"]
ROWS = [(1, "EU", "SECRET1", 1), (2, "EU", "SECRET2", 2), (3, "US", "SECRET3", 3)]
MASK = """mask: {email: "'hidden'"}"""
GRANTS = [
    grant.replace("CATALOG", catalog)
    for catalog in ("lake", "lite")
    for grant in (
        "write: CATALOG",
        f"""{{read: CATALOG.main.t, where: "region = 'EU'", {MASK}}}""",
        f"""{{read: CATALOG.main.mixed, where: "region = 'EU'", {MASK}}}""",
        """{read: CATALOG.main.mixed, where: "region = 'US'"}""",
    )
] + [f"""{{read: lite.main.keyed, where: "region = 'EU'", {MASK}}}"""]
KEYED = """
CREATE TABLE keyed (email TEXT PRIMARY KEY, code TEXT, note TEXT, region TEXT AS (upper(code)))
WITHOUT ROWID;
INSERT INTO keyed VALUES ('SECRET1', 'eu', ''), ('SECRET2', 'eu', '');
"""


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changes")
    (folder / "lake").mkdir()
    with closing(sqlite3.connect(folder / "lite.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL;" + KEYED)
    readers = {
        "lake": parquet_reader(fs.SubTreeFileSystem(str(folder / "lake"), fs.LocalFileSystem())),
        "lite": sqlite_reader(folder / "lite.db"),
    }
    with ExitStack() as stack:
        sources = [LAKE, f"lite: {{url: 'sqlite:{folder}/lite.db', writable: true}}"]
        yield Served(folder, stack, GRANTS, sources), readers


@pytest.fixture(params=["lake", "lite"])
def tables(request, both):
    served, readers = both
    key = " PRIMARY KEY" if request.param == "lite" else ""
    for client in (served.boss, served.ana):
        run(client, f"USE {request.param}")
    for table in ("t", "mixed", "unread"):
        run(served.boss, f"DROP TABLE IF EXISTS {table}")
        run(served.boss, f"CREATE TABLE {table} (id INT{key}, region TEXT, email TEXT, n INT)")
        run(served.boss, f"INSERT INTO {table} VALUES {str(ROWS)[1:-1]}")
    return served.ana, lambda table: sorted(map(tuple, readers[request.param](table, COLUMNS)))


def test_only_visible_rows_change_and_masked_values_stay(tables):
    ana, stored = tables
    assert as_update(ana, "UPDATE t SET n = length(email) + n") == 2
    assert stored("t") == [(1, "EU", "SECRET1", 7), (2, "EU", "SECRET2", 8), ROWS[2]]
    assert as_update(ana, "UPDATE t SET region = 'EU' WHERE id >= 2") == 1
    merge = "MERGE INTO t USING (SELECT 1 AS id) USING (id) WHEN NOT MATCHED BY SOURCE THEN DELETE"
    assert as_update(ana, merge) == 1
    assert as_update(ana, "TRUNCATE t") == 1
    assert stored("t") == [ROWS[2]]


def test_a_predicate_tells_nothing_hidden(tables):
    ana, stored = tables
    for sql in (
        "DELETE FROM t WHERE email = 'SECRET1'",
        "UPDATE t SET n = 0 WHERE email LIKE 'S%' OR id = 3",
        "DELETE FROM t WHERE CASE WHEN id = 3 THEN error(email) END IS NOT NULL",
        "DELETE FROM t WHERE id IN (SELECT id - 2 FROM t x WHERE x.region = 'US')",
    ):
        assert as_update(ana, sql) == 0, sql
    assert "SECRET" not in outcome(ana, "UPDATE t SET n = email")
    assert stored("t") == ROWS


def test_what_would_hide_a_row_or_show_a_value_is_refused(tables):
    ana, stored = tables
    insert = "MERGE INTO t USING (SELECT 9 AS id) USING (id) WHEN NOT MATCHED THEN INSERT"
    for sql, reason in {
        "UPDATE t SET region = if(id = 2, 'US', 'EU'), n = 0": "outside its row filter",
        "UPDATE t SET region = NULL": "outside its row filter",
        "UPDATE t SET region = DEFAULT": "not DEFAULT",
        "UPDATE t SET email = email": "is masked",
        f"{insert} VALUES (9, 'US', 'x', 0)": "outside its row filter",
        f"{insert} (id) VALUES (9)": "needs a value",
        "UPDATE mixed SET region = 'US'": "a mask depends on",
        "DELETE FROM t WHERE _metadata.row_index = 0": "_metadata",
        "ALTER TABLE t RENAME TO free": "no role that may alter",
        "ALTER TABLE t ADD current_date DATE": "no role that may alter",
        "ALTER TABLE unread RENAME TO free": "no role that may read",
        "DELETE FROM unread WHERE email = 'SECRET1'": "no role that may read",
    }.items():
        assert reason in outcome(ana, sql), sql
    assert outcome(ana, "OPTIMIZE t").startswith("error")
    assert stored("t") == stored("mixed") == stored("unread") == ROWS
    assert as_update(ana, f"{insert} VALUES (9, 'EU', 'new', 0)") == 1


def test_an_address_is_out_of_reach(tables):
    """It may be a masked key, or count hidden rows."""
    ana, _ = tables
    run(ana, "CREATE OR REPLACE TEMP VIEW named AS SELECT 1 AS _flightgate_row_0")
    run(ana, "CREATE OR REPLACE TEMP VIEW outward AS SELECT _flightgate_row_0 AS a FROM named")
    run(ana, "CREATE OR REPLACE TEMP VIEW named AS SELECT 1 AS other")
    for value, reason in {
        "t.concat()": "a whole row",
        "(SELECT k FROM (SELECT t.* FROM range(1) SEMI JOIN range(1) t ON true) k)": "a whole row",
        "(SELECT k FROM (FROM range(1) PIVOT (count() FOR range IN (0) GROUP BY t)) k)": "PIVOT",
        "(FROM outward)": "the gateway's own",
    }.items():
        assert reason in outcome(ana, f"UPDATE t SET n = length({value}::VARCHAR)"), value


def test_masked_keys_and_generated_columns(both):
    served, readers = both
    upsert = "INSERT INTO lite.keyed (email, code) VALUES ('hidden', 'eu') ON CONFLICT DO NOTHING"
    assert "is masked" in outcome(served.ana, upsert)
    assert outcome(served.ana, "UPDATE lite.keyed SET code = 'us'").startswith(
        "error: UNAUTHORIZED"
    )
    assert readers["lite"]("keyed", ["region"]) == [("EU",), ("EU",)]


def test_a_writer_who_cannot_read_may_truncate(tables):
    ana, stored = tables
    run(ana, "TRUNCATE unread")
    assert stored("unread") == []

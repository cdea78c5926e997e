"""Path queries, views, hidden columns, REFRESH and ANALYZE, as a user meets them."""

import adbc_driver_manager
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import run, running


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def names(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetch_arrow_table().column_names


def metric(connection, sql, name):
    return sum(n for _, each, n in run(connection, f"EXPLAIN ANALYZE {sql}") if each == name)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    top = tmp_path_factory.mktemp("sql")
    write(top / "lake/sales/day=1/a.parquet", id=[1, 2], item=["x", "y"])
    write(top / "lake/sales/day=2/b.parquet", id=[3], item=["x"])
    write(top / "lake/items.parquet", item=["x", "y"], price=[10, 20])
    (top / "lake/raw").mkdir()
    (top / "lake/raw/x.csv").write_text("id,name\n1,ann\n2,bo\n")
    (top / "lake/raw/it's.csv").write_text("7|z\n")
    write(top / "other/items.parquet", item=["other"], price=[0])
    write(top / "secret.parquet", id=[99])
    (top / "lake/.out").symlink_to(top)
    return top


@pytest.fixture(scope="module")
def db(serve, root):
    return serve(root / "lake", root / "other")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT x.name FROM 'raw/x.csv' WHERE id = 2", [("bo",)]),
        ("SELECT count(*) FROM csv.`raw/x.csv`", [(2,)]),
        ("SELECT sum(id) FROM read_parquet('sales/*/*.parquet')", [(6,)]),
        ("SELECT id FROM read_parquet(['sales/day=2/b.parquet'])", [(3,)]),
        ("SELECT sum(day) FROM parquet.`{root}/lake/sales`", [(4,)]),
        ("SELECT item FROM '{root}/other/items.parquet'", [("other",)]),
        (
            "FROM read_csv('raw/it''s.csv', delim = '|', header := false,"
            " columns = {{'n': 'INTEGER', 's': 'VARCHAR'}})",
            [(7, "z")],
        ),
        (
            "SELECT a.name, b.item FROM 'raw/x.csv' a JOIN sales b USING (id) WHERE id = 1",
            [("ann", "x")],
        ),
    ],
)
def test_a_path_is_a_table(db, root, sql, expected):
    assert run(db, sql.format(root=root)) == expected


@pytest.mark.parametrize(
    "path",
    ["../secret.parquet", "{root}/secret.parquet", ".out/secret.parquet", "{root}/*.parquet"],
)
def test_a_path_cannot_leave_the_sources(db, root, path):
    with pytest.raises(adbc_driver_manager.Error, match="PermissionDenied"):
        run(db, f"FROM read_parquet('{path.format(root=root)}')")


def test_a_view_is_pushed_down_and_keeps_its_own_names(db):
    run(
        db,
        "CREATE VIEW priced (n, cost, d) AS"
        " SELECT id, price, day FROM sales JOIN items USING (item) -- c",
    )
    assert run(db, "SELECT lake.main.priced.cost FROM priced WHERE d = 2") == [(10,)]
    assert metric(db, "FROM priced WHERE d = 2", "files_read") == 2
    assert run(db, "WITH items AS (SELECT 'x' item, 0 price) SELECT sum(cost) FROM priced") == [
        (40,)
    ]
    run(db, "USE other")
    assert run(db, "SELECT sum(cost) FROM lake.priced") == [(40,)]
    run(db, "USE lake")
    assert ("priced",) in run(db, "SHOW TABLES")
    assert [row[:2] for row in run(db, "DESCRIBE priced")] == [
        ("n", "BIGINT"),
        ("cost", "BIGINT"),
        ("d", "INTEGER"),
    ]
    assert db.adbc_get_table_schema("priced").names == ["n", "cost", "d"]
    assert run(
        db, "SELECT table_type FROM information_schema.tables WHERE table_name = 'priced'"
    ) == [("VIEW",)]
    run(db, "DROP VIEW priced")
    with pytest.raises(adbc_driver_manager.Error, match="does not exist"):
        run(db, "FROM priced")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE VIEW sales AS SELECT 1", "is a table"),
        ("CREATE VIEW v AS SELECT nope FROM sales", "nope"),
        ("CREATE VIEW v AS SELECT 1; SELECT 2", "several statements"),
        ("CREATE VIEW v (a, b) AS SELECT 1", "names 2 columns"),
        ("CREATE VIEW v AS FROM read_text('/etc/hostname')", "not allowed"),
        ("CREATE VIEW v USING parquet OPTIONS (path '../secret.parquet')", "not beneath"),
        ("CREATE VIEW v USING parquet OPTIONS (path 'sales', merge_shema 'all')", "merge_schema"),
        ("DROP VIEW sales", "does not exist"),
        ("SELECT _metadata, COLUMNS('id') FROM sales", "COLUMNS"),
        ("SELECT _metadata FROM sales NATURAL JOIN items", "NATURAL"),
        ("SELECT _metadata, s FROM sales s", "whole row"),
    ],
)
def test_refusals(db, sql, message):
    with pytest.raises(adbc_driver_manager.Error, match=message):
        run(db, sql)


def test_a_view_cannot_contain_itself(db):
    run(db, "CREATE VIEW inner_view AS SELECT 1 AS n")
    run(db, "CREATE VIEW outer_view AS FROM inner_view")
    with pytest.raises(adbc_driver_manager.Error, match="itself"):
        run(db, "CREATE OR REPLACE VIEW inner_view AS FROM outer_view")
    assert run(db, "FROM outer_view") == [(1,)]


def test_only_lasting_views_outlive_their_session(root, tmp_path):
    with (
        running("serve", root / "lake", state=tmp_path) as served,
        served.connect() as mine,
    ):
        run(
            mine,
            "CREATE VIEW kept (n INT, s TEXT) USING csv"
            " OPTIONS (path 'raw/it''s.csv', sep '|', header false)",
        )
        run(mine, "CREATE VIEW cheap AS SELECT min(price) FROM items")
        run(mine, "CREATE TEMPORARY VIEW items AS SELECT 'mine' AS item")
        run(mine, "CREATE TEMP VIEW day_one USING parquet OPTIONS (path 'sales/day=1')")
        assert run(mine, "FROM items") == [("mine",)]
        assert run(mine, "FROM cheap") == [(10,)]
        assert run(mine, "SELECT count(*) FROM day_one") == [(2,)]
        assert ("day_one",) in run(mine, "SHOW TABLES")
        with served.connect() as theirs:
            assert run(theirs, "SELECT count(*) FROM items") == [(2,)]
            assert ("day_one",) not in run(theirs, "SHOW TABLES")
    with (
        running("serve", root / "lake", state=tmp_path) as served,
        served.connect() as again,
    ):
        assert run(again, "FROM kept") == [(7, "z")]


@pytest.mark.parametrize("pushdown", ["on", "off"])
def test_metadata_is_hidden_from_every_star(db, pushdown):
    run(db, f"SET pushdown = {pushdown}")
    where = "WHERE s._metadata.file_name = 'b.parquet'"
    assert names(db, f"SELECT * FROM sales s {where}") == ["id", "item", "day"]
    assert names(db, f"SELECT s.*, i.* FROM sales s, items i {where}")[3:] == ["item_1", "price"]
    assert run(db, f"SELECT * FROM sales s JOIN items USING (item) {where}") == [(3, "x", 2, 10)]
    assert run(db, "SELECT id, _metadata.row_index FROM sales ORDER BY id") == [
        (1, 0),
        (2, 1),
        (3, 0),
    ]
    run(db, "RESET pushdown")


def test_refresh_and_analyze(serve, tmp_path):
    write(tmp_path / "t/a.parquet", id=[1, 2, 3])
    db = serve(f"lake={tmp_path}")
    assert run(db, "SELECT count(*) FROM t") == [(3,)]
    write(tmp_path / "t/b.parquet", id=[4])
    write(tmp_path / "u/a.parquet", id=[5])
    run(db, "REFRESH TABLE t")
    assert run(db, "SELECT count(*) FROM t") == [(4,)]
    run(db, "REFRESH TABLE u")
    assert run(db, "FROM u") == [(5,)]
    run(db, "ANALYZE t")
    assert ("  table rows: 4 (exact)",) in run(db, "EXPLAIN FROM t")

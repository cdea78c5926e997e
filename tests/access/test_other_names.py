"""A policy holds under every name that its rows can have. Hidden values hold the word SECRET."""

import json
import os
import sqlite3
import subprocess
from contextlib import ExitStack, closing

import pyarrow.parquet as pq
import pytest

from tests.access.users import LAKE, Served, configuration, outcome
from tests.harness import ON_FREE_PORTS, flightgate, psql, run, service
from tests.lake.files import fails, rows, save, write

POLICY = """where: "region = 'EU'", mask: {email: "'hidden'"}"""
GUARDED = ["read: lake", f"{{read: lake.main.sales, {POLICY}}}"]
SHOWN = [("EU", "hidden")]


def write_sales(path):
    write(path, region=["EU", "SECRET"], email=["SECRET", "SECRET"])


@pytest.fixture
def lake(tmp_path):
    write(tmp_path / "lake/items.parquet", id=[1])
    return tmp_path / "lake"


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda *args: Served(tmp_path, stack, *args)


@pytest.mark.parametrize("neighbour", ["sales.csv", "sales/a.csv", "main/sales/a.csv", "SALES.csv"])
def test_a_neighbour_that_takes_the_name_lifts_no_policy(lake, start, neighbour):
    write_sales(lake / "sales.parquet")
    served = start(GUARDED)
    save(lake / neighbour, "region,email\nUS,x\n")
    assert rows(served.ana, 'FROM "sales.parquet"') == SHOWN
    assert rows(served.ana, "FROM items") == [(1,)]


@pytest.mark.parametrize("stray", ["fin/summary.parquet", "fin/k=1/a.parquet", "k=1/a.parquet"])
def test_a_stray_file_merges_no_tables(lake, start, stray):
    write_sales(lake / "fin/ledger/a.parquet")
    served = start(["read: lake.main", "write: lake.main"])
    write(lake / stray, region=["stray"], email=["stray"])
    assert run(served.ana, "SHOW TABLES") == [("items",)]
    name = "fin" if stray.startswith("fin") else "lake"
    for sql in ("FROM {}", "DROP TABLE {} PURGE", "CREATE OR REPLACE TABLE {} AS SELECT 1 AS a"):
        fails(served.ana, sql.format(name), "holds both")
    assert rows(served.boss, "SELECT count(*) FROM fin.ledger") == [(2,)]


def test_a_stray_partition_does_not_make_a_source_one_table(lake, start):
    write(lake / "lake.parquet", id=[1])
    served = start(["read: lake.main.lake", "write: lake.main.lake"])
    write(lake / "day=1/a.parquet", id=[2])
    for sql in ("FROM lake", "DROP TABLE lake PURGE"):
        fails(served.ana, sql, "holds both")
    assert run(served.boss, "SHOW TABLES") == [("items",), ("lake.parquet",)]


def test_a_table_keeps_sub_folders_without_data_or_by_its_options(lake, start):
    for name in ("plain/a", "whole/a", "whole/more/b"):
        write(lake / f"{name}.parquet", id=[1])
    save(lake / "plain/docs/notes.txt", "words")
    served = start(["read: lake"], ["lake: {url: ./lake, tables: {whole: {path: whole}}}"])
    assert run(served.ana, "SHOW ALL TABLES")[-1][1:3] == ("main", "whole")
    assert rows(served.ana, "SELECT (SELECT count(*) FROM plain), count(*) FROM whole") == [(1, 2)]


def test_a_policy_on_no_table_stops_a_start_and_a_reload(lake, start, tmp_path):
    write_sales(lake / "sales.parquet")
    for name in ("lake.main.slaes", "lake.slaes", "lkae.main.sales", "lake.*.slaes"):
        misspelt = ["read: lake", f"{{read: {name}, {POLICY}}}"]
        save(tmp_path / "bad.yaml", configuration(misspelt))
        files = ["--config", tmp_path / "bad.yaml", "--state", tmp_path / "s"]
        ended = flightgate("serve", *files, *ON_FREE_PORTS)
        assert ended.returncode != 0
        assert f"the policy on {name} names no table" in ended.stderr
    served = start(GUARDED)
    assert "names no table" in served.reload(misspelt)
    assert rows(served.ana, "FROM sales") == SHOWN
    assert "masks the column" in served.reload(["{read: lake, mask: {emial: NULL}}"])
    assert "reloaded" in served.reload([f"{{read: lake.main.future, {POLICY}}}"])


def test_a_wider_grant_elsewhere_lets_a_policy_wait_for_its_table(lake, start, tmp_path):
    write(tmp_path / "pond/fish.parquet", id=[2])
    served = start(["read: pond", GUARDED[1]], [LAKE, "pond: ./pond"])
    assert rows(served.ana, "FROM pond.fish") == [(2,)]
    write_sales(lake / "sales.parquet")
    assert rows(served.ana, "FROM lake.sales") == SHOWN


def test_a_writer_cannot_put_a_table_in_a_renamed_one_s_place(lake, start):
    write_sales(lake / "sales/a.parquet")
    served = start(["write: lake", GUARDED[1]])
    (lake / "sales").rename(lake / "revenue")
    for sql in ("CREATE TABLE sales (a INT)", "DROP TABLE revenue PURGE"):
        fails(served.ana, sql, "suspended")


def test_a_view_is_read_under_a_filter_on_its_schema_but_not_under_a_mask(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE sales (region TEXT, email TEXT);
            INSERT INTO sales VALUES ('EU', 'a'), ('US', 'SECRET');
            CREATE VIEW contacts AS SELECT region, email AS contact FROM sales""")
    served = start(["""{read: shop, where: "region = 'EU'"}"""], ['shop: "sqlite:shop.db"'])
    assert rows(served.ana, "FROM contacts") == [("EU", "a")]
    assert "reloaded" in served.reload([f"{{read: shop, {POLICY}}}"])
    fails(served.ana, "FROM contacts", "past their policy")


def test_a_renamed_table_suspends_the_wider_grant(lake, start):
    write_sales(lake / "sales.parquet")
    write(lake / "named.parquet", id=[2])
    served = start([*GUARDED, "read: lake.main.named", "write: lake"])
    (lake / "sales.parquet").rename(lake / "revenue.parquet")
    for sql in ("FROM revenue", "FROM items", "DROP TABLE revenue", "CREATE TABLE sales (a INT)"):
        fails(served.ana, sql, "suspended", "lake.main.sales")
    assert rows(served.ana, "FROM named") == [(2,)]
    (lake / "revenue.parquet").rename(lake / "sales.parquet")
    assert rows(served.ana, "FROM items") == [(1,)]


def test_a_source_that_is_down_at_the_start_is_checked_when_it_answers(lake, start, tmp_path):
    grants = ["read: shop", "read: lake", f"{{read: shop.main.slaes, {POLICY}}}"]
    served = start(grants, [LAKE, 'shop: "sqlite:shop.db"'])
    fails(served.ana, "FROM shop.sales", "suspended", "does not answer")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("CREATE TABLE sales (email TEXT); INSERT INTO sales VALUES ('SECRET')")
    fails(served.ana, "FROM shop.sales", "suspended", "shop.main.slaes")
    assert rows(served.ana, "FROM items") == [(1,)]


def test_policies_of_one_role_add_up(lake, start):
    for name in ("sales", "exempt", "other"):
        write(lake / f"{name}.parquet", id=[1, 2, 3], email=["SECRET"] * 3, card=["SECRET"] * 3)
    served = start(
        [
            """{read: lake, where: "id < 3 -- wide", mask: {email: "'wide'", card: "'wide'"}}""",
            """{read: lake.main.sales, where: "id = 2 OR id = 3", mask: {CARD: "'close'"}}""",
            "read: lake.main.exempt",
        ]
    )
    assert rows(served.ana, "FROM sales") == [(2, "wide", "close")]
    assert rows(served.ana, "FROM other") == [(1, "wide", "wide"), (2, "wide", "wide")]
    assert rows(served.ana, "SELECT count(*), max(card) FROM exempt") == [(3, "SECRET")]


def test_a_restricted_writer_only_appends(lake, start):
    write_sales(lake / "sales/a.parquet")
    served = start(["{read: lake, mask: {email: NULL}}", GUARDED[1], "write: lake"])
    for sql in (
        "INSERT OVERWRITE sales FROM sales",
        "CREATE OR REPLACE TABLE sales AS FROM sales",
        "DROP TABLE SALES PURGE",
    ):
        fails(served.ana, sql, "a row filter or mask hides part of it")
    run(served.ana, "INSERT INTO sales VALUES ('EU', 'new')")
    assert sorted(pq.read_table(lake / "sales")["email"].to_pylist()) == ["SECRET", "SECRET", "new"]
    for sql in ("CREATE OR REPLACE TABLE own AS SELECT 1 AS n", "INSERT OVERWRITE own SELECT 2"):
        run(served.ana, sql)
    assert rows(served.ana, "FROM own") == [(2,)]
    run(served.ana, "DROP TABLE own")


def delta_log_of(file):
    fields = [{"name": "email", "type": "string", "nullable": True, "metadata": {}}]
    schema = json.dumps({"type": "struct", "fields": fields})
    added = {"path": str(file), "size": file.stat().st_size, "modificationTime": 0}
    actions = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {"id": "x", "schemaString": schema, "format": {"provider": "parquet"}}},
        {"add": added | {"partitionValues": {}, "dataChange": True}},
    ]
    return "".join(json.dumps(action) + "\n" for action in actions)


@pytest.mark.parametrize("grants", [GUARDED, ["read: lake.main.door", "read: lake.main.items"]])
@pytest.mark.parametrize("route", ["file link", "folder link", "link inside", "delta log"])
def test_a_link_lends_no_access(lake, start, grants, route):
    target = lake / "sales/a.parquet"
    write_sales(target)
    served = start(grants)
    if route == "file link":
        (lake / "door.parquet").symlink_to(target)
    elif route == "folder link":
        (lake / "door").symlink_to("sales")
    elif route == "link inside":
        write(lake / "door/own.parquet", email=["x"])
        assert rows(served.ana, "FROM door") == [("x",)]
        (lake / "door/b.parquet").symlink_to("../sales/a.parquet")
    else:
        save(lake / "door/_delta_log/00000000000000000000.json", delta_log_of(target))
    assert "SECRET" in outcome(served.boss, "FROM door")
    fails(served.ana, "FROM door", "links or log")


def test_a_log_in_a_schema_s_folder_moves_none_of_its_tables(lake, start):
    write_sales(lake / "fin/pay/a.parquet")
    write(lake / "spread/x7/a.parquet", email=["open"])
    served = start(["read: lake.main"])
    for file in (lake / "fin/pay/a.parquet", lake / "spread/x7/a.parquet"):
        save(file.parent.parent / "_delta_log/00000000000000000000.json", delta_log_of(file))
    fails(served.ana, "FROM fin", "links or log")
    assert rows(served.ana, "FROM spread") == [("open",)]


def test_other_names_for_guarded_files_are_denied_unless_granted(lake, start):
    write_sales(lake / "sales/y=1/a.parquet")
    os.link(lake / "sales/y=1/a.parquet", lake / "hard.parquet")
    (lake / "alias.parquet").symlink_to("items.parquet")
    sources = [
        "lake: {url: ./lake, tables: {recent: {path: sales/y=1}, published: {path: sales/y=1}}}",
        "twin: ./lake",
        "part: ./lake/sales/y=1",
    ]
    served = start(['read: "*"', GUARDED[1], "read: lake.main.published"], sources)
    for name in ("recent", "hard", "twin.sales", "part.a"):
        fails(served.ana, f"FROM {name}", "past their policy")
    fails(served.ana, f"FROM '{lake}/sales/y=1/a.parquet'", "by their paths")
    assert rows(served.ana, "SELECT count(*) FROM published") == [(2,)]
    assert rows(served.ana, "FROM twin.items, alias") == [(1, 1)]


@pytest.mark.parametrize(
    "grants",
    [
        ["read: shop", f"{{read: shop.main.sales, {POLICY}}}"],
        ["""{read: shop, mask: {email: "'hidden'"}}"""],
    ],
)
def test_a_sqlite_view_of_guarded_rows_is_denied(start, tmp_path, grants):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE sales (region TEXT, email TEXT); CREATE INDEX covering ON sales (email);
            CREATE TABLE items (id INTEGER); INSERT INTO items VALUES (1);
            INSERT INTO sales VALUES ('EU', 'SECRET');
            CREATE VIEW contacts AS SELECT email AS contact FROM sales;
            CREATE VIEW nested AS SELECT (SELECT max(contact) FROM contacts) FROM items;
            CREATE VIEW harmless AS SELECT id FROM items;""")
    served = start(grants, ['shop: "sqlite:shop.db"'])
    for view in ("contacts", "nested"):
        fails(served.ana, f"FROM {view}", "past their policy")
    assert rows(served.ana, "FROM sales, harmless") == [("EU", "hidden", 1)]


def test_a_postgres_partition_has_its_parents_policy(start):
    with service("postgres") as url:
        statements = (
            "CREATE TABLE sales (region text, email text) PARTITION BY HASH (email)",
            "CREATE TABLE part PARTITION OF sales FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
            "INSERT INTO sales VALUES ('EU', 'SECRET'), ('SECRET', 'SECRET')",
        )
        subprocess.run(psql(url, *statements), check=True)
        served = start(["read: pg", f"{{read: pg.public.sales, {POLICY}}}"], [f'pg: "{url}"'])
        assert rows(served.ana, "FROM part") == SHOWN

"""Every route to the data, as users with different roles meet it.

Each value that `eu` must not see holds the word SECRET.
"""

import sqlite3
from contextlib import ExitStack, closing

import duckdb
import pyarrow as pa
import pyarrow.flight as flight
import pytest

from tests.access.users import outcome
from tests.harness import eventually, run, serving
from tests.lake.files import fails, fetch, rows, save, write

CONFIG = """
sources:
  lake: {url: ./lake, writable: true}
  vault: ./vault
  shop: "sqlite:shop.db"
users:
  boss: {token: boss-token, roles: [all]}
  eu: {token: eu-token, roles: [regional], claims: {region: EU, kinds: [a]}}
  quoted: {token: quoted-token, roles: [regional], claims: {region: "x' OR true OR 'y"}}
  unclaimed: {token: unclaimed-token, roles: [regional]}
  both: {token: both-token, roles: [regional, us], claims: {region: EU}}
  loader: {token: loader-token, roles: [loader]}
  steward: {token: steward-token, roles: [steward]}
  nobody: {token: nobody-token}
roles:
  all: [{admin: "*"}]
  regional:
    - read: lake.main.sales
      where: "region = claim('region')"
      mask: {email: "'hidden'", person: "{name: 'x', age: person.age}"}
    - {read: lake.notes, where: "kind IN claim('kinds') AND owner = current_user"}
    - {read: lake.main.visits, mask: {site: "'masked'"}}
    - {read: lake.main.ledger, where: "id = 1"}
    - {read: lake.main.broken, mask: {renamed: NULL}}
    - {read: lake.main.fragile, where: "CAST(code AS INTEGER) = 1"}
    - {read: lake.main.items}
    - {read: lake.main.everything}
    - {read: lake.main.raw}
    - {read: shop.main.orders, where: "lower(region) = 'eu'"}
    - {write: lake.main.mine}
    - {read: lake.main.mine}
  steward: [{admin: lake.main.items}]
  us: [{read: lake.main.sales, where: "region = 'US'"}]
  loader: [{write: lake.main.inbox}]
"""

SEEN_BY_EU = """
CREATE TABLE sales AS SELECT * FROM (VALUES
    (1::BIGINT, 'EU', '10', 'hidden', {name: 'x', age: 30::BIGINT}, 1),
    (3, 'EU', '30', 'hidden', {name: 'x', age: 50}, 2)) t(id, region, code, email, person, day);
CREATE TABLE items AS FROM (VALUES (1::BIGINT), (2), (3), (4)) t(id)
"""


def write_sales(path, *sales):
    write(
        path,
        id=[n for n, _ in sales],
        region=[region for _, region in sales],
        code=[f"{n}0" if region == "EU" else f"SECRET{n}" for n, region in sales],
        email=[f"SECRET{n}@example.com" for n, _ in sales],
        person=[{"name": "SECRET", "age": 20 + 10 * n} for n, _ in sales],
    )


class Company:
    def __init__(self, folder, stack):
        self.lake, self.stack = folder / "lake", stack
        write_sales(self.lake / "sales/day=1/a.parquet", (1, "EU"), (2, "US"))
        write_sales(self.lake / "sales/day=2/a.parquet", (3, "EU"), (4, "US"))
        write(self.lake / "items.parquet", id=[1, 2, 3, 4])
        write(self.lake / "notes.parquet", n=[1, 2, 3], kind=list("aab"), owner=["eu", "x", "eu"])
        write(self.lake / "visits/site=SECRET/a.parquet", n=[1])
        write(self.lake / "broken.parquet", email=["SECRET"])
        write(self.lake / "fragile.parquet", code=["1", "SECRET"])
        write(self.lake / "itemsSECRET.parquet", SECRET=[1])
        write(self.lake / "itemz.parquet", SECRET=[1])
        write(folder / "vault/keys.parquet", SECRET=[1])
        save(self.lake / "ledger.csv", "id,amount\n" + "1,5\n" * 40_000 + "2,SECRET,x\n")
        with closing(sqlite3.connect(folder / "shop.db")) as shop:
            shop.executescript("""
                CREATE TABLE SECRETs (id INTEGER PRIMARY KEY);
                CREATE TABLE orders (id INTEGER REFERENCES SECRETs, region TEXT, code TEXT);
                INSERT INTO orders VALUES (1, 'EU', '1'), (2, 'US', 'SECRET');""")
        self.gateway = stack.enter_context(serving(folder, CONFIG))

    def connect(self, user):
        return self.stack.enter_context(self.gateway.connect(f"{user}-token"))

    def flight(self, user):
        options = flight.FlightCallOptions(
            headers=[(b"authorization", f"Bearer {user}-token".encode())]
        )
        return self.stack.enter_context(flight.connect(self.gateway.url)), options

    def reload(self, old, new, until):
        self.gateway.reload(self.gateway.config.read_text().replace(old, new))
        eventually(until)


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    with ExitStack() as stack:
        company = Company(tmp_path_factory.mktemp("company"), stack)
        boss = company.connect("boss")
        run(boss, "CREATE VIEW everything AS FROM sales")
        run(boss, "CREATE VIEW viewSECRET AS FROM items")
        run(boss, "CREATE VIEW raw USING parquet OPTIONS (path 'sales')")
        run(boss, "FROM itemsSECRET, itemz, vault.keys")  # which the binder then knows
        yield company


@pytest.fixture
def fresh(tmp_path):
    with ExitStack() as stack:
        yield Company(tmp_path, stack)


@pytest.fixture(scope="module")
def eu(company):
    return company.connect("eu")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM sales ORDER BY id",
        "SELECT count(*), min(id), max(id), max(email), count(email) FROM sales",
        "SELECT day, count(*), max(code) FROM sales GROUP BY day ORDER BY day",
        "SELECT id FROM sales WHERE CAST(code AS INTEGER) > 10",
        "SELECT id FROM sales WHERE CASE WHEN region = 'US' THEN error(code) ELSE true END",
        "SELECT id FROM sales WHERE email LIKE 'S%' OR person.name = 'SECRET'",
        "SELECT person.name, person.age FROM sales WHERE email = 'hidden'",
        "SELECT id FROM sales WHERE region = 'US' OR day = 2",
        "SELECT id FROM sales ORDER BY id DESC LIMIT 1",
        "SELECT id, code::INTEGER FROM items LEFT JOIN sales USING (id) ORDER BY id",
        "SELECT id FROM items WHERE id IN (SELECT id FROM sales) ORDER BY id",
        "SELECT a.id FROM sales a JOIN sales b ON a.code::INTEGER < b.code::INTEGER",
        "SELECT s::VARCHAR FROM sales s ORDER BY 1",
    ],
)
def test_answers_are_those_of_a_table_with_only_what_is_shown(eu, sql):
    native = duckdb.connect()
    native.execute(SEEN_BY_EU)
    expected = native.sql(sql).to_arrow_table()
    assert fetch(eu, sql).cast(pa.schema(expected.schema)).to_pylist() == expected.to_pylist()
    assert fetch(eu, sql).schema.types == expected.schema.types


def test_views_run_with_their_readers_grants(eu):
    assert rows(eu, "SELECT id, email FROM everything") == [(1, "hidden"), (3, "hidden")]
    run(eu, "CREATE OR REPLACE TEMP VIEW own AS FROM sales")
    assert rows(eu, "SELECT id FROM own WHERE code::INTEGER > 0") == [(1,), (3,)]


def test_claims_and_the_users_name_are_constants(company, eu):
    assert rows(eu, "SELECT n FROM notes") == [(1,)]
    for user in ("quoted", "unclaimed"):
        assert rows(company.connect(user), "SELECT count(*), max(id) FROM sales") == [(0, None)]


def test_each_role_shows_its_own_rows_with_its_own_masks(company):
    assert rows(company.connect("both"), "SELECT id, email FROM sales") == [
        (1, "hidden"),
        (2, "SECRET2@example.com"),
        (3, "hidden"),
        (4, "SECRET4@example.com"),
    ]


def test_a_masked_partition_is_not_pruned_by_its_real_value(eu):
    assert rows(eu, "FROM visits WHERE site = 'masked'") == [(1, "masked")]
    assert rows(eu, "SELECT count(*) FROM visits WHERE site = upper('secret')") == [(0,)]
    assert rows(eu, "SELECT site, count(*) FROM visits GROUP BY site") == [("masked", 1)]


def test_a_database_sees_no_cast_of_the_users(eu):
    assert rows(eu, "SELECT sum(code::INTEGER) FROM shop.orders WHERE code::INTEGER > 0") == [(1,)]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("FROM itemz", "no role that may read"),
        ("FROM vault.main.keys", "no role that may use"),
        ("USE vault", "no catalog or schema"),
        ("FROM read_parquet('sales/*/*.parquet')", "by their paths"),
        ("FROM 'sales/day=1/a.parquet'", "by their paths"),
        ("FROM parquet.`sales`", "by their paths"),
        ("FROM read_parquet('../vault/keys.parquet')", "by their paths"),
        ("CREATE TEMP VIEW v USING parquet OPTIONS (path 'sales')", "by their paths"),
        ("FROM raw", "by their paths"),
        ("SELECT _metadata.file_path FROM visits", "_metadata"),
        ("ANALYZE sales", "a policy hides"),
        ("SELECT sum(amount) FROM ledger", "a policy hides"),
        ("FROM fragile", "a policy hides"),
        ("FROM broken", 'masks the column "renamed"'),
        ("WITH x AS (SELECT 1) FROM recurring.itemssecre", "error"),
        ("WITH itemssecre AS (SELECT 1) FROM recurring.itemssecre", "error"),
        ("FROM itemssecre", "no role that may read"),
        ("INSERT INTO items VALUES (9)", "no role that may write"),
        ("DROP TABLE sales", "no role that may write"),
        ("CREATE VIEW lasting AS SELECT 1", "no role that may write"),
        ("DROP VIEW everything", "no role that may write"),
        ("CREATE STREAM s AS FROM itemz", "no role that may read"),
        ("CREATE STREAM s INTO items AS SELECT id FROM sales", "no role that may write"),
    ],
)
def test_a_refusal_tells_nothing(eu, sql, words):
    answer = outcome(eu, sql)
    assert answer.startswith("error")
    assert words in answer
    assert "SECRET" not in answer


def test_an_unrestricted_reader_is_shown_the_cause(company):
    fails(company.connect("boss"), "SELECT sum(amount) FROM ledger", "ledger.csv", "40002")


def test_a_hidden_table_and_a_missing_one_are_refused_alike(eu):
    assert outcome(eu, "FROM itemz").replace("itemz", "itemy") == outcome(eu, "FROM itemy")
    assert "did you mean lake.main.items?" in outcome(eu, "FROM itemy")


def test_explain_shows_nothing_of_hidden_rows(eu):
    plan = "\n".join(line for (line,) in run(eu, "EXPLAIN FROM sales WHERE id = 2"))
    assert "policy: applied" in plan
    assert "estimate" not in plan
    assert "EU" not in plan
    counted = run(eu, "EXPLAIN ANALYZE FROM sales WHERE id = 2")
    shape = ("microseconds", "operator", "parent")
    assert [row for row in counted if row[1] not in shape] == [
        ("lake.main.sales", "rows_from_source", 0),
        ("execution", "rows_out", 0),
        ("lake.main.sales", "rows_out", 0),
    ]
    plan = str(run(eu, "EXPLAIN SELECT median(id) FROM sales WHERE id % 2 = 0"))
    assert "not pushed: the table has a policy" in plan
    assert "EU" not in plan


def test_listings_hold_only_what_is_granted(company, eu):
    client, options = company.flight("eu")
    listings = [
        repr(eu.adbc_get_objects(depth="all").read_all().to_pylist()),
        repr([(info.descriptor, info.schema) for info in client.list_flights(options=options)]),
        outcome(eu, "SHOW ALL TABLES"),
        outcome(eu, "FROM information_schema.columns"),
    ]
    for listing in listings:
        assert "orders" in listing
        assert not any(word in listing for word in ("SECRET", "itemz", "vault"))
    assert run(eu, "SHOW DATABASES") == [("lake",), ("shop",)]
    nobody = company.connect("nobody")
    assert run(nobody, "SELECT 1") == [(1,)]
    assert not any(nobody.adbc_get_objects().read_all()["catalog_name"].to_pylist())
    fails(nobody, "FROM lake.main.items", "no role")


def test_foreign_keys_to_hidden_tables_are_left_out(company):
    name = b"type.googleapis.com/arrow.flight.protocol.sql.CommandGetImportedKeys"
    command = b"\n" + bytes([len(name)]) + name + b"\x12\x08\x1a\x06orders"
    for user, keys in (("boss", 1), ("eu", 0)):
        client, options = company.flight(user)
        assert client.do_get(flight.Ticket(command), options).read_all().num_rows == keys


def test_writing_copies_only_what_is_shown_and_gives_no_reading(company, eu):
    run(eu, "CREATE TABLE mine AS SELECT id, email FROM sales")
    assert rows(company.connect("boss"), "FROM mine") == [(1, "hidden"), (3, "hidden")]
    loader = company.connect("loader")
    run(loader, "CREATE TABLE inbox AS SELECT 1 AS n")
    run(loader, "INSERT INTO inbox VALUES (2)")
    assert rows(company.connect("boss"), "FROM inbox ORDER BY n") == [(1,), (2,)]
    fails(loader, "FROM inbox", "no role that may read")


def test_a_stream_is_filtered_and_serves_only_its_owner(company, eu):
    run(eu, "CREATE STREAM mine AS SELECT id, email FROM sales WHERE code::INTEGER > 0")
    shown = [(1, "hidden"), (3, "hidden")]
    assert run(eu, "SELECT id, email FROM follow('mine') LIMIT 2") == shown
    run(eu, "CALL begin_batch('mine')")
    assert rows(eu, "FROM read_batch('mine', 0)") == shown
    boss, other = company.connect("boss"), company.connect("both")
    for sql in ("CALL begin_batch('mine')", "FROM read_batch('mine', 0)", "FROM follow('mine')"):
        fails(boss, sql, "another user")
    for sql in ("CALL commit_batch('mine', 0)", "DROP STREAM mine"):
        fails(other, sql, "another user")
    assert run(other, "SHOW STREAMS") == []
    assert [stream[0] for stream in run(boss, "SHOW STREAMS")] == ["mine"]
    run(boss, "DROP STREAM mine")


def test_a_stream_under_a_policy_names_no_skipped_file(fresh):
    save(fresh.lake / "visits/site=SECRET/a.parquet.bak", "old")
    for user, is_told in ("eu", False), ("boss", True):
        db = fresh.connect(user)
        run(db, f"CREATE STREAM of_{user} AS FROM visits")
        assert ("SECRET" in outcome(db, "SHOW STREAMS")) == is_told


def test_a_stream_into_a_table_lends_its_owners_grants_to_nobody(fresh):
    boss, eu = fresh.connect("boss"), fresh.connect("eu")
    run(eu, "CREATE TABLE mine AS SELECT id, email FROM sales")
    run(
        boss,
        "CREATE STREAM s WITH (trigger = 'once') INTO report"
        " AS SELECT id, email FROM sales s SEMI JOIN mine USING (id)",
    )
    run(eu, "DROP TABLE mine")
    run(eu, "CREATE VIEW mine AS SELECT 5 AS id")
    write_sales(fresh.lake / "sales/day=3/a.parquet", (5, "US"))
    fails(boss, "CALL run_stream('s')", "view lake.main.mine is new or has changed")
    run(boss, "ALTER STREAM s SET (views = 'accept')")
    assert run(boss, "CALL run_stream('s')") == [(1,)]

    run(boss, "CREATE STREAM t AS SELECT email::INTEGER FROM items JOIN sales USING (id)")
    run(boss, "CALL begin_batch('t')")
    fails(boss, "FROM read_batch('t', 0)", "SECRET")
    assert "SECRET" in outcome(boss, "SHOW STREAMS")
    listed = outcome(fresh.connect("steward"), "SHOW STREAMS")
    assert "lake.main.items" in listed
    assert "SECRET" not in listed
    assert "sales" not in listed


def test_a_changed_grant_stops_tickets_already_issued(fresh):
    eu, (client, options) = fresh.connect("eu"), fresh.flight("eu")
    queries = ("FROM items", "DESCRIBE items", "SELECT count(*) FROM sales", "FROM notes")
    infos = [
        client.get_flight_info(flight.FlightDescriptor.for_command(q), options) for q in queries
    ]
    items, described, sales, notes = (info.endpoints[0].ticket for info in infos)
    run(eu, "CREATE STREAM s WITH (interval = '20ms') AS FROM items")
    following = client.do_get(flight.Ticket("FROM follow('s')"), options)
    assert following.read_chunk().data.num_rows == 4

    fresh.reload(
        "    - {read: lake.main.items}\n", "", lambda: "error" in outcome(eu, "FROM items")
    )
    fresh.reload(
        "region: EU, kinds",
        "region: US, kinds",
        lambda: "2" in outcome(eu, "SELECT min(id) FROM sales"),
    )
    for ticket, words in ((items, "no role"), (described, "no role"), (sales, "has changed")):
        with pytest.raises(flight.FlightUnauthorizedError, match=words):
            client.do_get(ticket, options).read_all()
    with pytest.raises(flight.FlightUnauthorizedError):
        following.read_all()
    fails(eu, "CALL begin_batch('s')", "no role")
    assert client.do_get(notes, options).read_all().num_rows == 1

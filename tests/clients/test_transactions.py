"""Transactions through ADBC, the command line, the console and the package."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import DatabaseOptions, dbapi

import flightgate as package
from tests.harness import ROOT, Deployment, flightgate, run, serving

numbers = count()


@dataclass
class Table:
    """A new table that has the row 1."""

    folder: Path

    def __str__(self):
        return self.folder.name

    def stored(self):
        return sorted(pq.read_table(self.folder)["id"].to_pylist())


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transactions")
    (folder / "lake").mkdir()
    with closing(sqlite3.connect(folder / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE orders (id INTEGER PRIMARY KEY, day TEXT);
            CREATE TABLE archive (id INTEGER PRIMARY KEY, day TEXT);
            INSERT INTO orders VALUES (1, '2023-05-01'), (2, '2024-05-01');
        """)
    config = f"""
sources:
  lake: {{url: {folder / "lake"}, writable: true}}
  shop: {{url: "sqlite:{folder / "shop.db"}", writable: true}}
"""
    with serving(folder, config) as served:
        yield served


@pytest.fixture
def t(gateway: Deployment):
    table = Table(gateway.config.parent / "lake" / f"t{next(numbers)}")
    with gateway.connect() as connection:
        run(connection, f"CREATE TABLE {table} AS SELECT 1::BIGINT AS id")
    return table


@pytest.fixture
def connection(gateway):
    with dbapi.connect(gateway.url) as opened:
        yield opened


def test_the_guides_example(gateway):
    page = (ROOT / "docs" / "guides" / "transactions.md").read_text()
    code = page.split("```python\n")[1].split("```")[0]
    exec(code.replace("grpc://127.0.0.1:32010", gateway.url), {})
    with closing(sqlite3.connect(gateway.config.parent / "shop.db")) as shop:
        assert shop.execute("SELECT o.id, a.id FROM orders o, archive a").fetchall() == [(2, 1)]


def test_kept_statements_follow_the_connection(connection, t):
    with connection.cursor() as writer, connection.cursor() as reader:

        def add(number):
            writer.execute(f"INSERT INTO {t} VALUES (?)", [number])
            reader.execute(f"SELECT max(id) FROM {t}")
            assert reader.fetchall() == [(number,)]

        add(2)
        assert t.stored() == [1]
        connection.commit()
        add(3)
        connection.rollback()
        add(4)
        connection.adbc_connection.set_autocommit(True)
        add(5)
        assert t.stored() == [1, 2, 4, 5]
        writer.execute(f"INSERT INTO {t} SELECT 6")
        connection.adbc_connection.set_autocommit(False)
        writer.execute(f"INSERT INTO {t} SELECT 6")
        connection.rollback()
    assert t.stored() == [1, 2, 4, 5, 6]


def test_ingests_batches_and_listings(connection, t):
    with connection.cursor() as cursor:
        for end, want in [(connection.rollback, [1]), (connection.commit, [1, 2, 3, 4])]:
            cursor.adbc_ingest(str(t), pa.table({"id": [2]}), mode="append")
            cursor.executemany(f"INSERT INTO {t} VALUES (?)", [[3], [4]])
            cursor.adbc_ingest(f"{t}_new", pa.table({"a": [1]}))
            assert connection.adbc_get_table_schema(f"{t}_new").names == ["a"]
            cursor.execute(f"SELECT id FROM {t} WHERE id = ?", pa.record_batch({"0": [4, 2]}))
            assert cursor.fetchall() == [(4,), (2,)]
            end()
            assert t.stored() == want


def test_transaction_statements_as_sql(gateway, connection, t):
    with gateway.connect() as autocommitting:
        for each, number in [(connection, 2), (autocommitting, 3)]:
            for sql in ["BEGIN", f"INSERT INTO {t} VALUES ({number})", "COMMIT", "BEGIN"]:
                run(each, sql)
            with each.cursor() as cursor:
                cursor.adbc_ingest(str(t), pa.table({"id": [9]}), mode="append")
            with pytest.raises(dbapi.Error, match="already open"):
                run(each, "BEGIN")
            run(each, "ROLLBACK")
    run(connection, f"INSERT INTO {t} VALUES (4)")
    assert t.stored() == [1, 2, 3]
    connection.commit()
    assert t.stored() == [1, 2, 3, 4]


def test_nothing_commits_alone_after_a_failed_commit(gateway, connection, t):
    def conflict():
        run(connection, f"UPDATE {t} SET id = 0")
        with gateway.connect() as other:
            run(other, f"UPDATE {t} SET id = id + 1")

    conflict()
    with pytest.raises(dbapi.Error, match="Aborted"):
        run(connection, "COMMIT")
    with connection.cursor() as kept, connection.cursor() as loader:
        kept.execute(f"INSERT INTO {t} VALUES (9)")
        conflict()
        with pytest.raises(dbapi.Error, match="Aborted"):
            connection.commit()
        with pytest.raises(dbapi.Error, match="has ended"):
            kept.execute(f"INSERT INTO {t} VALUES (9)")
        with pytest.raises(dbapi.Error, match="has ended"):
            loader.adbc_ingest(str(t), pa.table({"id": [9]}), mode="append")
    assert t.stored() == [3]


def test_no_ingest_commits_alone_once_the_record_is_gone(gateway, connection, t):
    run(connection, f"INSERT INTO {t} VALUES (2)")
    (gateway.config.parent / "state" / "transactions").unlink()
    with connection.cursor() as cursor, pytest.raises(dbapi.Error, match="no record"):
        cursor.adbc_ingest(str(t), pa.table({"id": [3]}), mode="append")
    connection.rollback()
    assert run(connection, f"FROM {t}") == [(1,)]


def test_connections_with_one_token_keep_apart(gateway, t):
    def load(connection, number):
        with connection.cursor() as cursor:
            cursor.adbc_ingest(str(t), pa.table({"id": [number]}), mode="append")

    token = "fg0-" + "b" * 32  # as from pyarrow's authenticate_basic_token
    login = {DatabaseOptions.AUTHORIZATION_HEADER.value: f"Bearer {token}"}
    with dbapi.connect(gateway.url, login) as first:
        with dbapi.connect(gateway.url, login) as second, gateway.connect(token) as autocommitting:
            load(second, 2)
            second.commit()
            load(autocommitting, 3)
        assert t.stored() == [1, 2, 3]
        assert run(first, f"SELECT count(*) FROM {t}") == [(3,)]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a disk that is always full")
def test_no_ingest_commits_alone_on_a_full_state_disk(gateway, t):
    rows = pa.table({"id": [2]})
    register = gateway.config.parent / "state" / "transactions"
    register.unlink(missing_ok=True)
    register.symlink_to("/dev/full")
    try:
        with dbapi.connect(gateway.url) as connection, connection.cursor() as cursor:
            with pytest.raises(dbapi.Error, match="state folder was full"):
                cursor.adbc_ingest(str(t), rows, mode="append")
            assert run(connection, f"FROM {t}") == [(1,)]
            connection.adbc_connection.set_autocommit(True)
            cursor.adbc_ingest(str(t), rows, mode="append")
    finally:
        register.unlink()
    assert t.stored() == [1, 2]


def test_closing_without_a_commit_is_logged(gateway, t):
    def closings():
        return [line for line in gateway.logged("uncommitted") if "closed" in line["cause"]]

    before = len(closings())
    with dbapi.connect(gateway.url) as connection:
        run(connection, f"FROM {t}")
    with dbapi.connect(gateway.url) as connection:
        run(connection, f"INSERT INTO {t} VALUES (2)")
    assert (len(closings()), t.stored()) == (before + 1, [1])


def test_scripts(gateway, t):
    def script(text):
        return flightgate("query", "--server", gateway.url, "-f", "csv", text)

    unfinished = script(f"BEGIN; INSERT INTO {t} VALUES (2)")
    assert unfinished.returncode == 1
    assert "ended inside a transaction" in unfinished.stderr
    failed = script(f"BEGIN; INSERT INTO {t} VALUES (3); FROM nothing; COMMIT")
    assert failed.returncode == 1
    assert "was rolled back" in failed.stderr
    done = script(f"BEGIN; INSERT INTO {t} VALUES (4); COMMIT")
    assert (done.returncode, done.stdout.split(), t.stored()) == (0, ["Count", "1"], [1, 4])


def test_console(gateway, t):
    def send(sql, session=None):
        body = json.dumps({"sql": sql, "session": session})
        return gateway.ask("/api/sql", {"Content-Type": "application/json"}, body).json()

    assert "carried no session" in send("BEGIN")["error"]
    session = gateway.ask("/api/server").json()["session"]
    for sql in ["BEGIN", f"INSERT INTO {t} VALUES (2)"]:
        session = send(sql, session)["session"]
    assert (send(f"SELECT count(*) FROM {t}", session)["rows"], t.stored()) == ([["2"]], [1])
    send("COMMIT", session)
    assert t.stored() == [1, 2]


def test_the_package_has_no_session_to_begin_in(gateway):
    with package.connect(gateway.url) as client, pytest.raises(package.Error, match="no session"):
        client.read_table("BEGIN")

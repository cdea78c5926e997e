"""The real binary in front of real databases."""

import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pytest
from adbc_driver_flightsql import dbapi

from tests.harness import flightgate, psql, running, service

ORDERS = 200_000
PASSWORD = "s3cr3t: \\ @/#?&%41 'x'"
TELLTALE = "s3cr3t"  # survives any quoting of the password

SETUP = f"""
CREATE TABLE orders AS SELECT id, id % 1000 AS person, md5(id::text) AS note
  FROM generate_series(1, {ORDERS}) id;
CREATE INDEX ON orders (person);
ANALYZE orders;
CREATE SCHEMA test;
CREATE TABLE test.namesake AS SELECT 7 AS id;
CREATE ROLE reader LOGIN PASSWORD $${PASSWORD}$$;
CREATE ROLE rationed LOGIN PASSWORD 'rationed';
GRANT SELECT ON orders TO reader, rationed;
"""


@pytest.fixture(scope="module")
def postgres():
    with service("postgres") as url:
        subprocess.run(psql(url, SETUP), check=True)
        yield url


@pytest.fixture
def refusing():
    """An address that is held, so that nothing can listen on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def as_user(url, user):
    parts = urlsplit(url)
    return f"{parts.scheme}://{user}@{parts.hostname}:{parts.port}{parts.path}"


def with_parameters(url, parameters):
    return url + ("&" if "?" in url else "?") + parameters


def fetch(connection, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def tickets(connection, sql):
    with connection.cursor() as cursor:
        return cursor.adbc_execute_partitions(sql)[0]


@contextmanager
def connected(tmp_path, *args):
    with (
        running("serve", *args, state=tmp_path / "state") as gateway,
        gateway.connect() as connection,
    ):
        yield gateway, connection


def test_a_files_keys_narrow_the_remote_scan(postgres, sources, tmp_path):
    sql = """SELECT name, count(*), min(o.id) FROM orders o JOIN lake.people p ON p.id = o.person
             WHERE name IS NOT NULL GROUP BY name ORDER BY name"""
    with connected(tmp_path, f"pg={postgres}", sources[0]) as (_, connection):
        assert fetch(connection, sql) == [("Ada", 200, 1), ("O'Neil", 200, 2)]
        metrics = fetch(connection, f"EXPLAIN ANALYZE {sql}")
    read = [n for scan, name, n in metrics if "orders" in scan and name == "rows_from_source"]
    assert read == [400]


def test_a_database_names_its_catalog(postgres, tmp_path):
    with connected(tmp_path, postgres) as (_, connection):
        assert fetch(connection, "SELECT id FROM test.orders WHERE id = 5") == [(5,)]
        assert fetch(connection, "SELECT id FROM test.test.namesake") == [(7,)]
        assert fetch(connection, "SELECT id FROM test.namesake") == [(7,)]


def test_eight_clients_share_two_connections(postgres, tmp_path):
    options = "max_connections=2&partition_column=orders.id&num_partitions=16"
    url = with_parameters(as_user(postgres, "rationed:rationed"), options)
    together = threading.Barrier(8)

    def read_all(gateway):
        with gateway.connect() as own, own.cursor() as cursor:
            together.wait(timeout=30)
            cursor.execute("SELECT * FROM orders")
            return cursor.fetch_arrow_table()["id"].sort()

    with connected(tmp_path, url) as (gateway, connection), ThreadPoolExecutor(8) as clients:
        assert len(tickets(connection, "SELECT * FROM orders")) == 16
        results = list(clients.map(read_all, [gateway] * 8))
        # Snapshots are held by connections of their own, which sit in a transaction.
        pooled = """SELECT count(*) FROM pg_stat_activity
                    WHERE usename = 'rationed' AND state <> 'idle in transaction'"""
        assert 1 <= int(subprocess.check_output(psql(postgres, pooled))) <= 2
    expected = pa.chunked_array([range(1, ORDERS + 1)], pa.int32())
    assert [ids.equals(expected) for ids in results] == [True] * 8


@pytest.mark.parametrize("scheme", ["postgres", "mysql"])
def test_a_source_that_is_down_fails_only_its_queries(scheme, refusing, sources, tmp_path, capfd):
    down = f"down={scheme}://me:{TELLTALE}@{refusing}/shop"
    with connected(tmp_path, down, sources[0]) as (gateway, connection):
        with pytest.raises(dbapi.OperationalError, match="Unavailable") as failure:
            fetch(connection, "FROM down.orders")
        assert fetch(connection, "SELECT count(*) FROM lake.people") == [(3,)]
        assert fetch(connection, "SELECT 1") == [(1,)]
        catalogs = connection.adbc_get_objects(catalog_filter="lake").read_all()
        assert "people" in str(catalogs.to_pylist())
    log = capfd.readouterr().err
    assert '"source":"down"' in log
    assert TELLTALE not in log + gateway.banner + str(failure.value)


@pytest.fixture(params=["environment", "file", "file in URL", "PGPASSWORD", "PGPASSFILE"])
def login(request, postgres, tmp_path, monkeypatch):
    """Returns a function that supplies a password in one way, and returns the arguments."""
    url, secret, config = as_user(postgres, "reader"), tmp_path / "secret", tmp_path / "f.yaml"

    def supply(password):
        secret.write_text(password + "\n")
        match request.param:
            case "environment":
                monkeypatch.setenv("SECRET", password)
                config.write_text(f"sources:\n  pg:\n    url: {url}\n    password: ${{SECRET}}")
            case "file":
                config.write_text(f"sources: {{pg: {{url: '{url}', password_file: secret}}}}")
            case "file in URL":
                return [f"pg={url}?password_file={secret}"]
            case "PGPASSWORD":
                monkeypatch.setenv("PGPASSWORD", password)
            case "PGPASSFILE":
                escaped = password.replace("\\", "\\\\").replace(":", "\\:")
                secret.write_text(f"*:*:*:reader:{escaped}\n")
                secret.chmod(0o600)
                monkeypatch.setenv("PGPASSFILE", str(secret))
        return ["--config", config] if config.exists() else [f"pg={url}"]

    return supply


def test_a_password_works_and_is_never_shown(login, tmp_path, capfd):
    sql = "SELECT id FROM orders WHERE id = 5"
    with connected(tmp_path, *login(PASSWORD), "--log-level=debug") as (gateway, connection):
        assert fetch(connection, sql) == [(5,)]
        with pytest.raises(dbapi.Error, match="permission denied") as failure:
            fetch(connection, "FROM test.namesake")
        shown = [gateway.banner, failure.value, tickets(connection, sql)]
        shown += [fetch(connection, f"{verb} {sql}") for verb in ("EXPLAIN", "EXPLAIN ANALYZE")]
    assert TELLTALE not in str(shown) + capfd.readouterr().err

    refused = flightgate("check", *login(PASSWORD + "wrong"), "--log-level=debug")
    assert refused.returncode == 1
    assert "password authentication failed" in refused.stdout
    assert TELLTALE not in refused.stdout + refused.stderr


def test_check_reaches_mariadb():
    with service("mariadb") as url:
        reached = flightgate("check", url, "again=mariadb:" + url.partition(":")[2])
        refused = flightgate("check", as_user(url, f"{urlsplit(url).username}:{TELLTALE}"))
    assert reached.returncode == 0, reached.stdout
    assert [line.split()[1] for line in reached.stdout.splitlines()] == ["test", "again"]
    assert unquote(urlsplit(url).password) not in reached.stdout
    assert refused.returncode == 1
    assert "Access denied" in refused.stdout
    assert TELLTALE not in refused.stdout + refused.stderr

"""Streams through the `flightgate` package, plain ADBC and JDBC."""

import itertools
import math
import threading
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_flightsql import dbapi

import flightgate
from tests.harness import running

from .manual import run_recipe
from .test_jdbc import java

SCHEMA = pa.schema([("id", pa.int64()), ("total", pa.float64())])
PATIENCE = 30


class Shop:
    """A table that grows, and the stream `billing` of one file a batch."""

    def __init__(self, folder):
        self.folder = folder
        self.orders = folder / "lake" / "orders"
        self.orders.mkdir(parents=True)
        self._files = itertools.count()

    def add(self, *ids):
        hidden = self.orders / ".arriving"
        pq.write_table(orders(*ids), hidden)
        hidden.rename(self.orders / f"{next(self._files):04}.parquet")

    def serve(self):
        return running("serve", self.folder / "lake", state=self.folder / "state")


def orders(*ids):
    return pa.table([ids, [i / 2 for i in ids]], SCHEMA)


def ids(table):
    return table["id"].to_pylist()


def create(client):
    client.read_table(
        "CREATE STREAM billing WITH (max_files = 1, interval = '50ms')"
        " AS SELECT id, total FROM orders"
    )


@pytest.fixture
def shop(tmp_path):
    made = Shop(tmp_path)
    for file in [(0, 1), (2,), (3, 4, 5)]:
        made.add(*file)
    return made


@pytest.fixture
def url(shop):
    with shop.serve() as served:
        with flightgate.connect(served.url) as client:
            create(client)
        yield served.url


@pytest.fixture
def client(url):
    with flightgate.connect(url) as opened:
        yield opened


def remaining(client):
    return [(batch.id, ids(batch.read_table())) for batch in client.batches("billing")]


def test_recipe_reads_each_row_once(shop, url):
    recipe = "Batches of a stream"
    assert run_recipe(recipe, url)["done"] == {0: orders(0, 1), 1: orders(2), 2: orders(3, 4, 5)}
    assert run_recipe(recipe, url)["done"] == {}
    shop.add(6)
    assert run_recipe(recipe, url)["done"] == {3: orders(6)}


def test_only_a_block_that_succeeds_commits(client):
    def work(batch):
        return 1 / (1 - batch.id), batch.reader().read_all()

    with pytest.raises(ZeroDivisionError):
        [work(batch) for batch in client.batches("billing")]
    for batch in client.batches("billing"):
        assert (batch.id, batch.read_table()) == (1, orders(2))
        break
    assert remaining(client) == [(1, [2]), (2, [3, 4, 5])]


def test_an_unread_batch_is_committed_only_on_request(client):
    with pytest.raises(flightgate.Error, match="batch 0 of stream billing was not read"):
        list(client.batches("billing"))
    first = next(client.batches("billing"))
    assert (first.id, first.start != first.end) == (0, True)
    first.commit()
    assert remaining(client) == [(1, [2]), (2, [3, 4, 5])]


def test_waits_for_more(shop, client):
    remaining(client)
    assert list(client.batches("billing", wait=0.1, poll=0.02)) == []
    threading.Timer(0.2, shop.add, [6]).start()
    assert ids(next(client.batches("billing", wait=PATIENCE, poll=0.02)).read_table()) == [6]


def test_a_batch_outlasts_a_killed_gateway(shop):
    with shop.serve() as served, flightgate.connect(served.url) as client:
        create(client)
        batches = client.batches("billing")
        assert [ids(next(batches).read_table()) for _ in range(2)] == [[0, 1], [2]]
        served.process.kill()
        served.process.wait()
        with pytest.raises(flightgate.UnavailableError):
            next(batches)
    with shop.serve() as served, flightgate.connect(served.url) as client:
        assert remaining(client) == [(1, [2]), (2, [3, 4, 5])]


def test_bad_arguments(client):
    for loop in (client.batches, client.follow):
        with pytest.raises(flightgate.Error, match="nobody"):
            next(loop("nobody'; --"))
        for wait in (-1, math.nan):
            with pytest.raises(ValueError, match="wait must"):
                loop("billing", wait=wait)


def test_a_name_stays_text(client):
    name = "it's \\ '); --"
    client.read_table(f"CREATE STREAM {flightgate.quote_name(name)} AS FROM orders")
    for loop in (client.batches, client.follow):
        with closing(loop(name)) as deliveries:
            assert next(deliveries).read_table() == orders(*range(6))


def test_follow_recipe(client, url):
    assert run_recipe("Following a stream", url)["seen"] == [0, 1, 2, 3, 4, 5]
    assert remaining(client) == []


def test_follow_replays_an_epoch_until_it_is_committed(shop, client):
    def first_epoch():
        with closing(client.follow("billing", wait=PATIENCE)) as epochs:
            epoch = next(epochs)
            return epoch.id, epoch.read_table()

    number, rows = first_epoch()
    assert rows == orders(*range(rows.num_rows))
    assert first_epoch() == (number, rows)
    with pytest.raises(flightgate.Error, match="was not read"):
        list(client.follow("billing"))

    seen = []
    for epoch in client.follow("billing", wait=PATIENCE):
        seen += ids(epoch.read_table())
        if seen[-1] == 5:
            shop.add(6)
        elif seen[-1] == 6:
            epoch.commit()
            break
    assert seen == list(range(7))
    shop.add(7)
    assert first_epoch()[1] == orders(7)


def test_follow_outlasts_the_connections_timeout(shop, client, url):
    remaining(client)
    threading.Timer(2.5, shop.add, [6]).start()
    with flightgate.connect(url, timeout=2) as hasty:
        epochs = hasty.follow("billing", wait=PATIENCE)
        assert next(epochs).read_table() == orders(6)
        epochs.close()


def test_follow_fails_with_its_gateway(shop):
    with shop.serve() as served, flightgate.connect(served.url) as client:
        create(client)
        remaining(client)
        threading.Timer(0.5, served.process.kill).start()
        with pytest.raises(flightgate.UnavailableError):
            next(client.follow("billing", wait=PATIENCE))


def test_plain_adbc(url):
    seen = {}
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        while begun := cursor.execute("CALL begin_batch(?)", ["billing"]).fetchall():
            [(number, _start, _end)] = begun
            assert cursor.execute("CALL begin_batch('billing')").fetchall() == begun
            cursor.execute("SELECT * FROM read_batch('billing', ?) WHERE id <> 4", [number])
            seen[number] = cursor.fetch_arrow_table()
            for _ in range(2):
                cursor.execute("CALL commit_batch(?, ?)", ["billing", number]).fetchall()
    assert seen == {0: orders(0, 1), 1: orders(2), 2: orders(3, 5)}


def test_plain_adbc_follows(client, url):
    seen = []
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM follow('billing', markers = true)")
        for row in (row for rows in cursor.fetch_record_batch() for row in rows.to_pylist()):
            if not row["_closed"]:
                seen.append(row["id"])
            elif 5 in seen:
                with connection.cursor() as other:
                    other.execute("CALL commit_batch('billing', ?)", [row["_epoch"]]).fetchall()
                break
    assert seen == list(range(6))
    assert remaining(client) == []


@pytest.mark.jdbc
@pytest.mark.parametrize("version", ["18.3.0", "15.0.2"])
def test_jdbc_recipe(client, url, version):
    printed = java(version, "recipes/StreamRecipe.java", url.removeprefix("grpc://"))
    assert printed.splitlines() == ["0 0", "0 1", "1 2", "2 3", "2 4", "2 5"]
    assert remaining(client) == []


@pytest.mark.jdbc
def test_jdbc_follow_recipe(client, url):
    printed = java("18.3.0", "recipes/FollowRecipe.java", url.removeprefix("grpc://"))
    assert [int(line.split()[1]) for line in printed.splitlines()] == list(range(6))
    assert remaining(client) == []

"""The engines' readers keep a PostgreSQL snapshot for tasks that run again."""

import subprocess

import pytest

import flightgate
from tests.harness import psql, running, service

ROWS = 12_000
TABLE = f"""CREATE TABLE wide AS SELECT id, repeat('x', 1000) FROM generate_series(1, {ROWS}) id;
            ANALYZE wide"""


@pytest.fixture(scope="module")
def postgres():
    with service("postgres") as url:
        subprocess.run(psql(url, TABLE), check=True)
        yield url


@pytest.fixture
def url(postgres, tmp_path):
    # With so few, a lease that nobody asked to keep gives way to the next query's.
    source = f"pg={postgres}{'&' if '?' in postgres else '?'}max_snapshots=2"
    with running("serve", source, state=tmp_path / "state") as gateway:
        yield gateway.url


def ray_partitions(url, **settings):
    from flightgate.ray import FlightgateDatasource

    return FlightgateDatasource(url, table="wide", settings=settings)._plan.partitions


def spark_partitions(url, **settings):
    from flightgate.spark._source import PlainSource

    source = PlainSource({"url": url, "table": "wide", **settings})
    return [partition.value for partition in source.reader(source.schema()).partitions()]


def read_twice(url, partitions):
    assert sum(partition.read_table().num_rows for partition in partitions) == ROWS
    flightgate.read_table(url, "FROM wide")
    return sum(partition.read_table().num_rows for partition in partitions)


@pytest.mark.parametrize("plan", [ray_partitions, spark_partitions])
def test_partitions_can_be_read_again(plan, url):
    with pytest.raises(flightgate.Error, match="SET lease"):
        read_twice(url, plan(url, lease="auto"))
    assert read_twice(url, plan(url)) == ROWS


def test_an_upstream_gateway_is_asked_too(url, tmp_path):
    with running("serve", f"up={url}/pg", state=tmp_path / "front") as front:
        with pytest.raises(flightgate.Error, match="SET lease"):
            read_twice(front.url, ray_partitions(front.url, lease="auto"))
        assert read_twice(front.url, ray_partitions(front.url)) == ROWS

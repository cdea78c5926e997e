import os
import sys
from contextlib import ExitStack

import pytest

from tests.clients.depot import write_depot
from tests.clients.lake import write_archive, write_lake
from tests.clients.replicas import Replicas, killed_in_mid_stream
from tests.harness import running


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    write_lake(folder / "lake")
    write_archive(folder / "archive")
    return [folder / "lake", folder / "archive"]


@pytest.fixture(scope="session")
def gateway(sources, tmp_path_factory):
    with running("serve", *sources, state=tmp_path_factory.mktemp("state")) as served:
        yield served
    assert served.process.returncode == 0


@pytest.fixture(scope="session")
def depot(tmp_path_factory):
    """Starts replicas over the tables of `tests.clients.depot`."""
    folder = tmp_path_factory.mktemp("replicas")
    write_depot(folder / "depot")
    return Replicas(folder / "depot", folder / "state")


@pytest.fixture(scope="session")
def replica(depot):
    with depot.start() as served:
        yield served


@pytest.fixture
def doomed(depot):
    """A second replica, which is killed part way through its first large stream."""
    with depot.start() as served, killed_in_mid_stream(served) as relay:
        yield relay


@pytest.fixture
def connection(gateway):
    with gateway.connect() as opened:
        yield opened


@pytest.fixture
def other_connection(gateway):
    with gateway.connect() as opened:
        yield opened


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Runs `flightgate serve` with the given arguments until the module ends.

    Each call returns a connection to a gateway of its own.
    """
    with ExitStack() as started:

        def start(*args):
            state = tmp_path_factory.mktemp("state")
            served = started.enter_context(running("serve", *args, state=state))
            return started.enter_context(served.connect())

        yield start


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local Spark in UTC. A test that changes a setting puts it back."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -XX:TieredStopAtLevel=1",
        "spark.local.dir": str(folder),
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    # One task at a time, and two attempts for each.
    with SparkSession.builder.master("local[1,2]").config(map=settings).getOrCreate() as session:
        yield session

"""The Ray Data datasource on a real Ray."""

import os
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

import flightgate
from tests.clients.depot import EVERY_TYPE, FAILS_LATE, LARGE
from tests.clients.lake import EVENTS
from tests.clients.manual import run_recipe


@pytest.fixture(scope="module", autouse=True)
def ray():
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with
        # usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("PYTHONPATH", str(Path(flightgate.__file__).parents[1]), prepend=os.pathsep)
        import ray

        ray.init(
            "local",
            num_cpus=2,
            object_store_memory=256 << 20,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
            _temp_dir=home,
        )
        yield ray
        ray.shutdown()


def collect(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def test_every_type(replica):
    assert collect(flightgate.ray.read(replica.url, table="every_type")).equals(EVERY_TYPE)


def test_zoned_nanoseconds_are_exact(replica):
    query = "SELECT TIMESTAMPTZ_NS '1970-01-01 00:00:01.000000001+00' AS z"
    column = collect(flightgate.ray.read(replica.url, query=query))["z"]
    assert column.type == pa.timestamp("ns", "UTC")
    assert column.cast(pa.int64()).to_pylist() == [1_000_000_001]


def test_one_task_per_endpoint(replica):
    source = flightgate.ray.FlightgateDatasource(replica.url, table="events")
    assert len(source.get_read_tasks(100)) == 4


def test_an_empty_result_has_its_columns(replica):
    dataset = flightgate.ray.read(replica.url, query="FROM events WHERE id < 0")
    assert dataset.count() == 0
    assert dataset.schema().base_schema == EVENTS.schema


def test_a_failed_partition_fails_the_dataset(replica):
    with pytest.raises(flightgate.Error, match="too late"):
        collect(flightgate.ray.read(replica.url, query=FAILS_LATE))


def test_a_task_moves_to_the_other_replica(replica, doomed):
    rows = collect(flightgate.ray.read([doomed.url, replica.url], table="large"))
    assert doomed.killed
    assert rows.sort_by("id").equals(LARGE)


def test_recipe(replica):
    dataset = run_recipe("Ray Data", replica.url)["dataset"]
    assert collect(dataset).sort_by("id").equals(EVENTS.slice(1000))

"""The `flightgate` package's own client."""

import ast
import pickle
import subprocess
import sys
from graphlib import TopologicalSorter

import polars as pl
import pyarrow as pa
import pytest
from pyarrow import flight

import flightgate
from tests.harness import ROOT

from .cancelling import await_load, cancelled
from .depot import COMPUTED, COMPUTED_SQL, ENDLESS, EVERY_TYPE, FAILS_LATE, LARGE, TABLES
from .lake import EVENTS
from .manual import run_recipe

IN_ORDER = LARGE.sort_by([("region", "ascending"), ("id", "ascending")])


@pytest.fixture
def client(replica):
    with flightgate.connect(replica.url) as opened:
        yield opened


def test_every_type(client):
    assert client.read_table("FROM every_type").equals(EVERY_TYPE)
    assert client.reader(COMPUTED_SQL, spool=True).read_all().equals(COMPUTED)
    assert client.schema("FROM every_type") == EVERY_TYPE.schema
    assert sorted(client.read_table("SHOW TABLES")["name"].to_pylist()) == TABLES


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_rows_keep_their_order(client, threads):
    plan = client.plan("FROM large")
    assert len(plan.partitions) == 4
    assert plan.read_table(threads=threads).equals(IN_ORDER)
    assert plan.reader(threads=threads).read_all().equals(IN_ORDER)
    ordered = client.read_table("FROM large ORDER BY id DESC", threads=threads)
    assert ordered.equals(LARGE.sort_by([("id", "descending")]))


def test_an_empty_result_has_its_schema(client):
    plan = client.plan("FROM events WHERE region = 'nowhere'")
    for rows in plan.read_table(), plan.reader().read_all(), plan.reader(spool=True).read_all():
        assert rows.equals(EVENTS.schema.empty_table())


def test_a_partition_can_be_pickled(client):
    copies = pickle.loads(pickle.dumps(client.plan("FROM large").partitions))
    assert pa.concat_tables(copy.read_table() for copy in copies).equals(IN_ORDER)


def test_a_reader_is_an_arrow_stream(client):
    assert pl.DataFrame(client.reader("FROM events"))["id"].sum() == sum(range(80_000))


@pytest.mark.parametrize(
    "value", [None, 1.5, "' OR 1=1 --\0?", b"\xff", "x" * 70_000, [1, 2]], ids=type
)
def test_parameters_stay_values(client, value):
    assert client.read_table("SELECT ? AS v", [value])["v"].to_pylist() == [value]


def test_settings_and_token(replica):
    sql = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') AS h"
    rows = flightgate.read_table(replica.url, sql, settings={"timezone": "Asia/Tokyo"})
    assert rows.to_pylist() == [{"h": 9}]
    client = flightgate.connect(replica.url, token="s3cret", settings={"endpoints": 2})
    plan = client.plan("FROM events")
    assert len(plan.partitions) == 2
    assert "s3cret" not in repr(plan)


def test_the_token_is_sent_as_a_bearer():
    seen = []

    class Listener(flight.ServerMiddlewareFactory):
        def start_call(self, info, headers):
            seen.extend(headers["authorization"])

    server = flight.FlightServerBase("grpc://127.0.0.1:0", middleware={"listener": Listener()})
    with server, pytest.raises(flightgate.Error):
        flightgate.read_table(f"grpc://127.0.0.1:{server.port}", "SELECT 1", token="s3cret")
    assert seen == ["Bearer s3cret"]


def test_progress(client, capsys):
    client.read_table("FROM events", progress=True)
    shown = capsys.readouterr().err
    assert "4/4" in shown
    assert "80,000 rows" in shown


def test_bad_arguments(client, replica):
    with pytest.raises(ValueError, match="grpc://HOST:PORT"):
        flightgate.connect("127.0.0.1:32010")
    with pytest.raises(ValueError, match="printable ASCII"):
        flightgate.connect(replica.url, settings={"catalog": "a\nb"})
    with pytest.raises(ValueError, match="threads"):
        client.read_table("SELECT 1", threads=0)
    with pytest.raises(TypeError, match="list or tuple"):
        client.read_table("SELECT ?", "a")
    with pytest.raises(flightgate.Error, match="parameter"):
        client.read_table("SELECT ?", [1, 2])


def test_errors_are_the_servers_words(client):
    with pytest.raises(flightgate.Error, match=r'^table "nobody" does not exist; [^.]*$'):
        client.read_table("FROM nobody")


def test_a_failed_reader_never_ends_cleanly(client):
    reader = client.reader(FAILS_LATE, threads=1)
    for _ in range(2):
        with pytest.raises(flightgate.Error, match="too late"):
            list(reader)


def test_closing_a_reader_cancels_its_query(client, replica):
    reader = client.reader(ENDLESS)
    assert "closed before the last row" in cancelled(replica, reader.read_all, reader.close)


def test_dropping_a_reader_cancels_its_query(client, replica):
    reader = client.reader(ENDLESS)
    await_load(replica, busy=True)
    del reader
    await_load(replica, busy=False)


def test_timeout(replica):
    with pytest.raises(flightgate.Error, match=r"timeout after 0\.5 s"):
        flightgate.read_table(replica.url, ENDLESS, timeout=0.5)


@pytest.mark.parametrize("spool", [False, True])
def test_another_replica_takes_over(replica, doomed, spool):
    client = flightgate.connect([doomed.url, replica.url])
    plan = client.plan("FROM large")
    rows = plan.reader(spool=True).read_all() if spool else plan.read_table()
    assert doomed.killed
    assert rows.equals(IN_ORDER)
    assert client.reader("FROM large").read_all().equals(IN_ORDER)


def test_a_stream_that_lost_its_replica_is_an_error(replica, doomed):
    with pytest.raises(flightgate.UnavailableError, match=doomed.url):
        flightgate.connect([doomed.url, replica.url]).reader("FROM large").read_all()
    with pytest.raises(flightgate.UnavailableError, match="no replica"):
        flightgate.read_table([doomed.url, doomed.url], "SELECT 1")


def test_locations_are_empty_unless_configured(depot, replica):
    def locations(url):
        with flight.connect(url) as plain:
            info = plain.get_flight_info(flight.FlightDescriptor.for_command("FROM large"))
        return [location.uri.decode() for location in info.endpoints[0].locations]

    assert locations(replica.url) == []
    with depot.start("--advertise", replica.url) as planner:
        assert replica.url in locations(planner.url)
        plan = flightgate.connect(planner.url).plan("FROM large")
    assert plan.read_table().equals(IN_ORDER)


def test_it_installs_with_pip(tmp_path, replica, monkeypatch):
    monkeypatch.setenv("FLIGHTGATE_WHEEL_BINARY", "none")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path, ROOT / "python"], check=True)
    for name in "py.typed", "spark/DefaultSource.java":
        assert (tmp_path / "flightgate" / name).exists()
    code = f"import flightgate; print(len(flightgate.read_table({replica.url!r}, 'FROM people')))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"3\n"


def test_recipe(replica):
    found = run_recipe("The flightgate package", replica.url)
    assert found["table"]["id"].to_pylist() == list(range(0, 80_000, 4))
    assert found["rows"] == 80_000


def test_the_modules_import_one_way():
    """Counts the imports that only a type checker runs, too."""
    imports = {
        file.stem: [
            node.module
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level == 1
        ]
        for file in (ROOT / "python" / "flightgate").glob("*.py")
    }
    order = list(TopologicalSorter(imports).static_order())  # which fails on a cycle
    assert order.index("_batches") < order.index("_client")

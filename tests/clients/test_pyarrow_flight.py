import pyarrow as pa
import pytest
from pyarrow import flight

from .cancelling import cancelled
from .depot import COMPUTED, COMPUTED_SQL, ENDLESS, EVERY_TYPE
from .lake import EVENTS, PEOPLE
from .manual import run_recipe


@pytest.fixture
def client(gateway):
    with flight.connect(gateway.url) as connected:
        yield connected


def plan(client, sql, *headers):
    options = flight.FlightCallOptions(headers=list(headers))
    return client.get_flight_info(flight.FlightDescriptor.for_command(sql), options)


def test_plain_sql_gets_every_row_from_the_first_endpoint(client):
    info = plan(client, "SELECT * FROM events")
    [endpoint] = info.endpoints
    assert info.schema == EVENTS.schema
    assert client.do_get(endpoint.ticket).read_all().sort_by("id").equals(EVENTS)


def test_a_header_asks_for_many_endpoints(client):
    info = plan(client, "SELECT * FROM events", (b"flightgate-endpoints", b"auto"))
    parts = [client.do_get(endpoint.ticket).read_all() for endpoint in info.endpoints]
    assert len(parts) == 4
    assert pa.concat_tables(parts).sort_by("id").equals(EVENTS)


def test_an_unknown_table_is_named(client):
    with pytest.raises(KeyError, match="nobody"):
        plan(client, "SELECT * FROM nobody")


def test_a_damaged_ticket_is_refused(client):
    ticket = bytearray(plan(client, "SELECT * FROM people").endpoints[0].ticket.ticket)
    ticket[-1] ^= 1
    with pytest.raises((pa.ArrowException, flight.FlightError), match="ticket"):
        client.do_get(flight.Ticket(bytes(ticket))).read_all()


def test_plain_sql_as_a_ticket(replica):
    with flight.connect(replica.url) as client:
        assert client.do_get(flight.Ticket("FROM every_type")).read_all().equals(EVERY_TYPE)
        assert client.do_get(flight.Ticket(COMPUTED_SQL)).read_all().equals(COMPUTED)
        assert client.do_get(flight.Ticket("FROM events")).read_all().sort_by("id").equals(EVENTS)
        with pytest.raises(KeyError, match="nobody"):
            client.do_get(flight.Ticket("FROM nobody")).read_all()


@pytest.mark.parametrize("path", [["people"], ["lake", "people"], ["lake", "main", "people"]])
def test_a_path_names_a_table(client, path):
    descriptor = flight.FlightDescriptor.for_path(*path)
    assert client.get_schema(descriptor).schema == PEOPLE.schema
    [endpoint] = client.get_flight_info(descriptor).endpoints
    assert client.do_get(endpoint.ticket).read_all().equals(PEOPLE)


def test_a_path_is_never_sql(client):
    with pytest.raises(KeyError, match="does not exist"):
        client.get_flight_info(flight.FlightDescriptor.for_path('people" WHERE "id" = 1 --'))


def test_listed_flights_can_be_read(client):
    listed = {b".".join(info.descriptor.path).decode(): info for info in client.list_flights()}
    assert sorted(listed) == [
        "archive.main.people",
        "archive.main.torn",
        "lake.main.events",
        "lake.main.people",
    ]
    assert listed["lake.main.events"].schema == EVENTS.schema
    [endpoint] = client.get_flight_info(listed["lake.main.events"].descriptor).endpoints
    assert client.do_get(endpoint.ticket).read_all().sort_by("id").equals(EVENTS)


@pytest.mark.parametrize("codec", [b"lz4", b"zstd"])
def test_compressed_batches(replica, codec):
    options = flight.FlightCallOptions(headers=[(b"flightgate-compression", codec)])
    with flight.connect(replica.url) as client:
        rows = client.do_get(flight.Ticket("FROM every_type"), options).read_all()
    assert rows.equals(EVERY_TYPE)


def test_cancelling_stops_the_query(replica):
    with flight.connect(replica.url) as client:
        stream = client.do_get(flight.Ticket(ENDLESS))
        # read_all would answer the cancel by interrupting the main thread.
        assert "cancel" in cancelled(replica, lambda: list(stream), stream.cancel).lower()


def test_recipe(replica):
    found = run_recipe("pyarrow.flight", replica.url)
    assert found["counts"].to_pylist() == [{"n": 80_000}]
    assert len(found["info"].endpoints) == 4
    assert found["table"].sort_by("id").equals(EVENTS)
    assert [b"depot", b"main", b"events"] in found["paths"]

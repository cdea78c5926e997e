import pyarrow as pa
import pytest
from pyarrow import flight

from .lake import EVENTS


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

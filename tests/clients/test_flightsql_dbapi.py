"""flightsql-dbapi reads only the first endpoint."""

import flightsql
import flightsql.sqlalchemy
import pytest
import sqlalchemy as sa

from .depot import EVERY_TYPE, TABLES
from .manual import run_recipe


@pytest.fixture(params=["off", "on"])
def engine(replica, request):
    url = replica.url.replace("grpc:", "datafusion+flightsql:")
    prepared = f"feature-sqlalchemy-prepared-statements={request.param}"
    return sa.create_engine(f"{url}?insecure=true&{prepared}")


@pytest.fixture
def cursor(replica):
    port = int(replica.url.rpartition(":")[2])
    client = flightsql.FlightSQLClient(host="127.0.0.1", port=port, insecure=True)
    with flightsql.connect(client) as connection:
        yield connection.cursor()


def test_a_partitioned_table_arrives_whole(cursor):
    assert sorted(cursor.execute("SELECT id FROM events")) == [[i] for i in range(80_000)]
    assert len(cursor.execute("SELECT id FROM events WHERE id >= ?", [10]).fetchall()) == 79_990


def test_every_type(cursor):
    # The client passes rows through pandas.
    expected = EVERY_TYPE.to_pandas(date_as_object=False, integer_object_nulls=True)
    assert repr(cursor.execute("FROM every_type").fetchall()) == repr(expected.to_numpy().tolist())


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("int8", 7),
        ("double", 1e300),
        ("text", "O'Neil ünï 😀"),
        ("blob", b"\x00\xff"),
        ("boolean", True),
    ],
)
def test_parameters(cursor, column, value):
    sql = f'SELECT id FROM every_type WHERE "{column}" = ?'
    assert cursor.execute(sql, [value]).fetchall() == [[2]]


def test_an_error_names_its_cause(cursor):
    with pytest.raises(KeyError, match="nobody"):
        cursor.execute("FROM nobody")


def test_reflection(engine):
    inspector = sa.inspect(engine)
    assert "main" in inspector.get_schema_names()
    assert sorted(inspector.get_table_names()) == TABLES
    assert [c["name"] for c in inspector.get_columns("every_type")] == EVERY_TYPE.column_names
    people = sa.Table("people", sa.MetaData(), autoload_with=engine)
    assert [str(column.type) for column in people.c] == ["INTEGER", "TEXT", "DECIMAL", "DATE"]
    with engine.connect() as connection:
        found = connection.execute(sa.select(people.c.id).where(people.c.name == "O'Neil"))
        assert found.all() == [(2,)]


def test_recipe(replica):
    rows = run_recipe("SQLAlchemy", replica.url)["rows"]
    assert sorted(row.id for row in rows) == list(range(80_000))

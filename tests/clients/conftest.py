import duckdb
import pytest

from .lake import EVENTS, PEOPLE


@pytest.fixture(scope="session")
def native():
    """The lake's rows in native DuckDB tables."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.from_arrow(PEOPLE).create("people")
        database.from_arrow(EVENTS).create("events")
        yield database

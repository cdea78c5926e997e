import duckdb
import pytest
from adbc_driver_flightsql import dbapi

from .lake import EVENTS, PEOPLE, write_archive, write_lake
from .process import running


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


@pytest.fixture
def connection(gateway):
    with dbapi.connect(gateway.url, autocommit=True) as opened:
        yield opened


@pytest.fixture
def other_connection(gateway):
    with dbapi.connect(gateway.url, autocommit=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def native():
    """The lake's rows in native DuckDB tables."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.from_arrow(PEOPLE).create("people")
        database.from_arrow(EVENTS).create("events")
        yield database
